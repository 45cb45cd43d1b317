#include "cli/input/id_reader.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "cli/frame/console.hpp"
#include "cli/input/column_names.hpp"
#include "cli/input/table_sample.hpp"
#include "cli/input/text_numbers.hpp"

namespace vs::cli {
namespace {

bool is_separator(char letter) {
  return std::string_view(", ;\t|[]\"").find(letter) != std::string_view::npos;
}

// Takes the next word off the front; empty at the end.
std::string_view take_word(std::string_view& text) {
  const auto begin = std::find_if_not(text.begin(), text.end(), is_separator);
  const auto end = std::find_if(begin, text.end(), is_separator);
  text = {end, text.end()};
  return trim({begin, end});
}

// A float counts only where its type holds every whole number.
template <class Number>
std::optional<int64_t> to_id(Number number) {
  if constexpr (std::is_floating_point_v<Number>) {
    const bool is_exact = std::fabs(number) < (int64_t{1} << std::numeric_limits<Number>::digits);
    if (!is_exact || number != std::trunc(number)) return std::nullopt;
  } else if (!std::in_range<int64_t>(number)) {
    return std::nullopt;
  }
  return static_cast<int64_t>(number);
}

}  // namespace

IdReader::IdReader(File file, Shape shape, int64_t least)
    : stream_(std::move(file)), shape_(shape), least_(least) {
  if (const std::optional<FileLayout> layout = parse_layout(stream_.head())) {
    open_binary(*layout);
  } else {
    require_text(stream_);
    lines_.emplace(stream_);
  }
}

void IdReader::open_binary(FileLayout layout) {
  if (!layout.number.is_integer() && layout.number.bytes == 2) {
    fail(VS_BAD_FORMAT, path(), ": holds ", layout.number.name(), ", not ids; save them as int64");
  }
  count_ = layout.row_count;
  if (shape_ == kList && count_ != kUnknownCount) count_ *= layout.dimension;
  if (shape_ == kList && !layout.prefixed && !layout.column_major) {
    layout.row_count = count_;  // so that a long list is never in memory as one row
    layout.dimension = 1;
    layout.stride_bytes = layout.number.bytes;
  }
  if (layout.dimension > kMaxCandidates) {
    fail(VS_BAD_FORMAT, path(), ": has rows of ", layout.dimension, " ids, and the limit is ",
         kMaxCandidates, "; save the array with one row for each query");
  }
  binary_.emplace(stream_, layout);
}

std::string IdReader::place() const {
  return binary_ ? cat("row ", binary_->rows_read() - 1) : cat("line ", lines_->number());
}

bool IdReader::append_row(std::vector<int64_t>& ids) {
  return binary_ ? append_binary_row(*binary_, ids) : append_text_row(*lines_, ids);
}

bool IdReader::append_binary_row(BinaryRows& rows, std::vector<int64_t>& ids) const {
  const std::byte* row = rows.next();
  if (row == nullptr) return false;
  with_type(rows.layout().number, [&](auto zero) {
    for (size_t i = 0; i < rows.layout().dimension; ++i) {
      const auto number = load<decltype(zero)>(row, i);
      const std::optional<int64_t> id = to_id(number);
      if (!id || *id < least_) {
        fail(VS_BAD_FORMAT, path(), ": row ", rows.rows_read() - 1, ": the id ", +number,
             " is not an exact whole number from ", least_, " to ", INT64_MAX, "; correct it");
      }
      ids.push_back(*id);
    }
  });
  return true;
}

bool IdReader::append_text_row(LineReader& lines, std::vector<int64_t>& ids) {
  while (lines.next()) {
    std::string_view rest = trim(lines.line());
    if (is_comment(rest) || (text_rows_ == 0 && is_heading(lines))) continue;
    const bool is_empty_row = shape_ == kRows && rest == "[]";
    const size_t before = ids.size();
    for (std::string_view word = take_word(rest); !word.empty() || !rest.empty();
         word = take_word(rest)) {
      if (word.empty()) continue;
      if (ids.size() - before == kMaxCandidates) {
        lines.refuse("has more ids than the limit of ", kMaxCandidates, "; split the line");
      }
      ids.push_back(parse_id(lines, word, least_, "correct it"));
    }
    if (ids.size() == before && !is_empty_row) continue;
    if (text_rows_++ == 0) accept_heading(lines);
    has_long_row_ |= ids.size() - before > 1;
    if (shape_ == kList && text_rows_ > 1 && has_long_row_) {
      lines.refuse("the list has several lines and several columns; keep only the column of ids,",
                   " without separators between thousands");
    }
    return true;
  }
  if (text_rows_ == 0 && !heading_.empty() && !suggests_ids(heading_)) {
    fail_line(path(), heading_line_, excerpt(heading_), " is not an id; ids are whole numbers");
  }
  return false;
}

// A title or a header, if it comes before the first ids.
bool IdReader::is_heading(const LineReader& lines) {
  std::string_view rest = trim(lines.line());
  const std::string_view word = take_word(rest);
  if (word.empty() || word.find_first_of("+-.0123456789") == 0) return false;
  heading_ = word;
  heading_line_ = lines.number();
  heading_has_columns_ = !take_word(rest).empty();
  return true;
}

// Judges the line right above the first ids.
void IdReader::accept_heading(const LineReader& lines) const {
  if (heading_.empty()) return;
  if (!suggests_ids(heading_)) {
    print_message(cat(path(), ": skipped the heading above line ", lines.number()));
  } else if (heading_has_columns_) {
    fail_line(path(), heading_line_, "has the column ", excerpt(heading_),
              " and others; keep only ",
              shape_ == kList ? "the ids" : "the candidates, in one row for each query");
  }
}

void IdReader::read(size_t count, std::vector<int64_t>& ids) {
  ids.clear();
  while (ids.size() < count) {
    if (pending_taken_ == pending_.size()) {
      pending_.clear();
      pending_taken_ = 0;
      if (!append_row(pending_)) return;
    }
    const size_t length = std::min(count - ids.size(), pending_.size() - pending_taken_);
    ids.insert(ids.end(), &pending_[pending_taken_], &pending_[pending_taken_] + length);
    pending_taken_ += length;
  }
}

std::vector<int64_t> read_id_list(const std::string& path) {
  std::vector<int64_t> ids;
  IdReader(open_input(path), IdReader::kList, -1).read(SIZE_MAX, ids);
  std::erase(ids, -1);
  return ids;
}

}  // namespace vs::cli
