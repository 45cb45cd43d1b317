#include "collection/live_rows.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/pages.hpp"

namespace vs::collection {
namespace {

size_t word_count(uint32_t row_count) { return divide_up(row_count, 64); }

// The bits of a word that stand for rows.
uint64_t rows_in_word(size_t word, uint32_t row_count) {
  return word < row_count / 64 ? ~uint64_t{0} : (uint64_t{1} << (row_count % 64)) - 1;
}

bool is_list(uint32_t row_count, uint32_t deleted_count) { return deleted_count <= row_count / 32; }

template <class T>
T element(Bytes array, size_t index) {
  T value;
  std::memcpy(&value, &array[index * sizeof value], sizeof value);
  return value;
}

}  // namespace

LiveRows::LiveRows(uint32_t row_count, uint32_t deleted_count, Bytes encoded)
    : row_count_(row_count) {
  if (is_list(row_count, deleted_count)) {
    for (size_t i = 0; i < deleted_count; ++i) erase(element<uint32_t>(encoded, i));
    return;
  }
  deleted_count_ = deleted_count;
  words_.reset(new uint64_t[word_count(row_count)]);
  std::memcpy(words_.get(), encoded.data(), encoded.size());
}

std::span<const uint64_t> LiveRows::words() const {
  return {words_.get(), words_ ? word_count(row_count_) : 0};
}

size_t LiveRows::encoded_bytes(uint32_t row_count, uint32_t deleted_count) {
  return is_list(row_count, deleted_count) ? deleted_count * sizeof(uint32_t)
                                           : word_count(row_count) * sizeof(uint64_t);
}

bool LiveRows::is_valid(uint32_t row_count, uint32_t deleted_count, Bytes encoded) {
  if (is_list(row_count, deleted_count)) {
    uint32_t least = 0;
    for (size_t i = 0; i < deleted_count; ++i) {
      const auto row = element<uint32_t>(encoded, i);
      if (row < least || row >= row_count) return false;
      least = row + 1;
    }
    return true;
  }
  uint64_t live_count = 0;
  for (size_t i = 0; i < word_count(row_count); ++i) {
    const auto word = element<uint64_t>(encoded, i);
    if ((word & ~rows_in_word(i, row_count)) != 0) return false;
    live_count += std::popcount(word);
  }
  return live_count == row_count - deleted_count;
}

std::vector<std::byte> LiveRows::encode() const {
  Bytes bytes = std::as_bytes(words());
  std::vector<uint32_t> deleted;
  if (is_list(row_count_, deleted_count_)) {
    for_each_deleted_since(LiveRows(row_count_), [&](uint32_t row) { deleted.push_back(row); });
    bytes = std::as_bytes(std::span(deleted));
  }
  return {bytes.begin(), bytes.end()};
}

std::vector<uint32_t> LiveRows::list() const {
  std::vector<uint32_t> rows;
  rows.reserve(count());
  for (uint32_t row = 0; row < row_count_; ++row) {
    if (contains(row)) rows.push_back(row);
  }
  return rows;
}

void LiveRows::for_each_deleted_since(const LiveRows& earlier,
                                      FunctionRef<void(uint32_t)> visit) const {
  const std::span<const uint64_t> now = words(), then = earlier.words();
  for (size_t i = 0; i < now.size(); ++i) {
    const uint64_t before = then.empty() ? rows_in_word(i, row_count_) : then[i];
    for (uint64_t bits = before & ~now[i]; bits != 0; bits &= bits - 1) {
      visit(i * 64 + std::countr_zero(bits));
    }
  }
}

void LiveRows::erase(uint32_t row) {
  if (words_.use_count() != 1) {
    const size_t count = word_count(row_count_);
    std::shared_ptr<uint64_t[]> own(new uint64_t[count]);
    if (words_) {
      std::copy_n(words_.get(), count, own.get());
    } else {
      std::fill_n(own.get(), count, ~uint64_t{0});
      own.get()[count - 1] = rows_in_word(count - 1, row_count_);
    }
    words_ = std::move(own);
  }
  words_[row / 64] &= ~(uint64_t{1} << (row % 64));
  ++deleted_count_;
}

}  // namespace vs::collection
