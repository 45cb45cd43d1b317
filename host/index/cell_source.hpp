#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "index/candidates.hpp"
#include "index/cell_index.hpp"
#include "index/query_table.hpp"
#include "index/ranking.hpp"
#include "index/router.hpp"
#include "index/scratch.hpp"
#include "store/spans.hpp"

namespace vs {

// Finds candidates by scanning cells. It chooses a few, scans them, and so learns a limit by which
// to choose more. The result is the same whether the codes are in memory or on disk.
// For one query at a time, on one thread.
class CellSource {
 public:
  CellSource() = default;
  CellSource(const CellSource&) = delete;
  CellSource& operator=(const CellSource&) = delete;

  // `any` is one of the job's indexes. The job and the candidates must stay until the query is
  // done.
  void start(const SearchJob& job, const CellIndex& any, const ShortlistSize& size,
             const float* query, std::vector<Candidate>& candidates);

  // Returns true once it has appended its candidates: admitted rows, each once, and at least k if
  // there are so many within the job's limit. Else it needs codes from the disk. It has listed
  // their blocks in `wanted`, and each must be received before the next call.
  bool advance(std::vector<RowRef>& wanted);
  void receive(uint64_t tag, const std::byte* block);
  // Once done: the k-th distance as the codes have bounded it, beyond which rows were passed over.
  float limit() const;

 private:
  // The eligible rows of a chosen cell within one block.
  struct Piece {
    uint32_t block;
    uint32_t rows;  // a bit for each
    uint32_t cell;  // in cells_
    const std::byte* codes;
  };
  // A row whose signs leave it a chance.
  struct Survivor {
    Estimate estimate;
    float scale;
    uint32_t piece;
    uint32_t row;  // in its block
  };

  // What has the size of a rotated query.
  struct Rotated {
    explicit Rotated(uint32_t query_width) : width(query_width), query(width), table(width) {}

    uint32_t width;
    Scratch<float> query;
    QueryTable table;
  };

  bool choose_cells();
  void start_segment();
  double eligible_share() const;
  bool is_nearest_cell_filtered_out();
  void choose_eligible_cells();
  void probe();
  uint32_t eligible_rows(uint32_t block) const;
  std::optional<uint32_t> first_eligible(RowRange rows) const;
  void cut_into_pieces();
  bool find_codes(std::vector<RowRef>& wanted);
  void scan(std::span<const Piece> pieces);
  void keep_survivors(std::span<const Piece> pieces);
  Estimate tighten(const Survivor& survivor, const CentroidView& view) const;
  void offer(NthSmallest& bounds, const Estimate& estimate, const CentroidView& view);
  void finish();

  CodeKernels kernels_ = code_kernels();

  // Of the query.
  const SearchJob* job_ = nullptr;
  float deviations_ = 0;       // between an estimate and its lower bound
  float luck_deviations_ = 0;  // and its upper bound
  float extra_effort_ = 0;
  std::optional<Rotated> rotated_;
  NthSmallest sign_bounds_;     // the least upper bounds, going by the signs
  NthSmallest refined_bounds_;  // and by wider codes
  float limit_ = kInfinity;     // the least of those, and of the job's own limit
  float least_limit_ = 0;
  std::vector<Candidate>* candidates_ = nullptr;
  size_t first_candidate_ = 0;
  uint32_t next_position_ = 0;

  // Of the segment.
  const SegmentView* segment_ = nullptr;
  const CellIndex* index_ = nullptr;
  // The router keeps a reference to this.
  struct HasEligibleRows {
    bool operator()(RowRange cells) const {
      return source->first_eligible(source->index_->codes_of(cells)).has_value();
    }
    const CellSource* source;
  } has_eligible_rows_ = {this};
  Router::Wanted wanted_cells_ = has_eligible_rows_;
  Router router_;
  bool is_probing_ = false;  // whether the router may be asked for more
  float effort_ = 0;
  size_t round_cells_ = 0;
  uint64_t rows_before_ = 0;
  uint32_t inner_count_ = 0;

  // Of the round.
  std::vector<RoutedCell> cells_;
  std::vector<Piece> pieces_;  // only ever grows
  std::span<Piece> ready_;     // those of them to scan next
  std::span<Piece> rest_;      // and later
  std::vector<Survivor> survivors_;
  std::vector<std::byte> fetched_;  // the codes of ready_, if they are on disk
};

}  // namespace vs
