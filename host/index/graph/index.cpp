#include "index/graph/index.hpp"

#include "index/graph/walker.hpp"

namespace vs::graph {
namespace {

template <class T>
const T* at(const std::byte* image, size_t offset_bytes) {
  return reinterpret_cast<const T*>(image + offset_bytes);
}

}  // namespace

Index::Index(std::span<const std::byte> image, std::string_view path)
    : Index(image.data(), read_header(image, path)) {}

Index::Index(const std::byte* image, const GraphHeader& header, const IndexSections& sections)
    : header_(header),
      rotation_(shape().dimension, header.width, shape().metric,
                at<uint8_t>(image, sections.signs)),
      codes_{.records = at<uint8_t>(image, sections.records),
             .centroids = at<float>(image, sections.centroids),
             .width = header.width,
             .count = shape().row_count,
             .cell_count = header.cell_count},
      centroids_(codes_.centroids, header.cell_count, header.width),
      cell_starts_(at<uint32_t>(image, sections.cell_starts),
                   at<uint32_t>(image, sections.cell_starts) + header.cell_count + 1),
      graph_(at<uint32_t>(image, sections.links), shape().row_count, header.degree,
             header.level_count) {}

Index::~Index() = default;

std::unique_ptr<Walker> Index::borrow_walker() const {
  if (std::unique_ptr<Walker> walker = idle_walkers_.take()) return walker;
  return std::make_unique<Walker>(*this, shape().metric);
}

void Index::give_back(std::unique_ptr<Walker> walker) const {
  idle_walkers_.put(std::move(walker));
}

}  // namespace vs::graph
