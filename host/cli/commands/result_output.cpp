#include "cli/commands/result_output.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "cli/commands/shared.hpp"
#include "cli/frame/interrupt.hpp"

namespace vs::cli {

ResultOutput::ResultOutput(const ResultOptions& options, uint64_t expected_queries,
                           const vecstore::Collection* payloads)
    : json_(options.json),
      payloads_(payloads),
      table_({">query", ">rank", ">id", ">score", payloads != nullptr ? "payload" : ""}) {
  const uint64_t rows = expected_queries == kUnknownCount ? 0 : expected_queries;
  if (!options.ids_path.empty()) ids_file_.emplace(options.ids_path, kInt64, options.k, rows);
  if (!options.scores_path.empty()) {
    scores_file_.emplace(options.scores_path, kFloat32, options.k, rows);
  }
}

void ResultOutput::add(const vecstore::Results& results) {
  if (ids_file_) ids_file_->append(std::as_bytes(std::span(results.ids)));
  if (scores_file_) scores_file_->append(std::as_bytes(std::span(results.scores)));
  if (!ids_file_ && !scores_file_) print_results(results);
  query_count_ += results.ids.size() / results.k;
  vectors_read_ += results.vectors_read;
  requests_ += results.requests;
  bytes_read_ += results.bytes_read;
}

void ResultOutput::finish(std::string_view backend, vs_direct direct) {
  if (!ids_file_ && !scores_file_) return;
  const double seconds = stopwatch_.seconds();
  if (ids_file_) ids_file_->flush();
  if (scores_file_) scores_file_->flush();
  if (ids_file_) ids_file_->commit();
  if (scores_file_) scores_file_->commit();
  Summary()
      .backend(backend, direct)
      .count("queries", query_count_)
      .seconds(seconds)
      .count("vectors_read", vectors_read_)
      .count("requests", requests_)
      .bytes("bytes_read", bytes_read_)
      .print(json_);
}

void ResultOutput::print_results(const vecstore::Results& results) {
  constexpr size_t kRowsPerPrint = 4096;
  std::string lines;
  size_t rows = 0;
  const size_t count = results.ids.size() / results.k;
  for (size_t i = 0; i < count; ++i) {
    const std::vector<vecstore::Hit> hits = results.hits(i);
    if (json_) {
      lines += as_json_line(query_count_ + i, hits);
    } else {
      add_to_table(query_count_ + i, hits);
    }
    rows += hits.size();
    if (rows >= kRowsPerPrint || i + 1 == count) {
      print(json_ ? std::exchange(lines, {}) : table_.take_text());
      rows = 0;
      check_interrupt();
    }
  }
}

std::vector<std::string> ResultOutput::payloads_of(const std::vector<vecstore::Hit>& hits) const {
  if (payloads_ == nullptr) return std::vector<std::string>(hits.size());
  std::vector<int64_t> ids;
  ids.reserve(hits.size());
  for (const vecstore::Hit& hit : hits) ids.push_back(hit.id);
  return payloads_->payloads(ids);
}

std::string ResultOutput::as_json_line(uint64_t query,
                                       const std::vector<vecstore::Hit>& hits) const {
  Json ids = Json::array();
  Json scores = Json::array();
  for (const auto& [id, score] : hits) {
    ids.push(id);
    scores.push(score);
  }
  Json line = Json::object({{"query", query}, {"ids", ids}, {"scores", scores}});
  if (payloads_ == nullptr) return line.text() + '\n';

  const std::vector<std::string> payloads = payloads_of(hits);
  Json texts = Json::array();
  for (const std::string& payload : payloads) texts.push(payload);
  line.set("payloads", texts);
  if (!std::all_of(payloads.begin(), payloads.end(), is_utf8)) {
    Json encoded = Json::array();
    for (const std::string& payload : payloads) encoded.push(base64_unless_text(payload));
    line.set("payloads_base64", encoded);
  }
  return line.text() + '\n';
}

void ResultOutput::add_to_table(uint64_t query, const std::vector<vecstore::Hit>& hits) {
  const std::vector<std::string> payloads = payloads_of(hits);
  for (size_t i = 0; i < hits.size(); ++i) {
    table_.add_row({cat(query), cat(i + 1), cat(hits[i].id), cat(double{hits[i].score}),
                    printable(payloads[i])});
  }
}

}  // namespace vs::cli
