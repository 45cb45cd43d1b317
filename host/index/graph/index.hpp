#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "base/pool.hpp"
#include "index/graph/codes.hpp"
#include "index/graph/format.hpp"
#include "index/graph/links.hpp"
#include "index/graph/router.hpp"
#include "index/rotation.hpp"

namespace vs::graph {

class Walker;

// The codes and the graph of one segment of release 1.0: a view of its image. Safe to share between
// threads.
class Index {
 public:
  // The image is aligned to 64 bytes and outlives the index. Whatever it holds, searching is safe,
  // or this throws VS_CORRUPT naming `path`.
  Index(std::span<const std::byte> image, std::string_view path);
  Index(const Index&) = delete;
  Index& operator=(const Index&) = delete;
  ~Index();

  const IndexShape& shape() const { return header_.shape; }
  const Rotation& rotation() const { return rotation_; }
  const Codes& codes() const { return codes_; }
  const CentroidCodes& centroids() const { return centroids_; }
  const Graph& graph() const { return graph_; }

  // Whether rows are stored cell by cell, so that rows_of means something.
  bool is_grouped() const { return header_.grouped != 0; }
  RowRange rows_of(uint32_t cell) const { return {cell_starts_[cell], cell_starts_[cell + 1]}; }

  // A walker's memory grows with the index, so walkers are kept between searches.
  std::unique_ptr<Walker> borrow_walker() const;
  void give_back(std::unique_ptr<Walker> walker) const;

 private:
  Index(const std::byte* image, const GraphHeader& header, const IndexSections& sections);
  Index(const std::byte* image, const GraphHeader& header)
      : Index(image, header, IndexSections(header)) {}

  GraphHeader header_;
  Rotation rotation_;
  Codes codes_;
  CentroidCodes centroids_;
  std::vector<uint32_t> cell_starts_;
  Graph graph_;
  mutable Pool<Walker> idle_walkers_;
};

}  // namespace vs::graph
