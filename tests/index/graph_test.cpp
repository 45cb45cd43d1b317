// The reader of release 1.0's index, on the graph in the sample that it stored.
#include <gtest/gtest.h>

#include <fstream>
#include <iterator>

#include "images.hpp"
#include "index/graph/format.hpp"
#include "index/graph/source.hpp"

namespace vs::test {
namespace {

class Graph : public testing::Test {
 protected:
  void SetUp() override {
    std::ifstream file(VECSTORE_SOURCE_DIR "/tests/collection/format-1/00000001.index");
    const std::string text(std::istreambuf_iterator<char>(file), {});
    const auto start = std::as_bytes(std::span(text)).subspan(text.find(kImageMagic.data()));
    image_.bytes.assign(start.begin(), start.end());
    header_ = image_.at<graph::GraphHeader>();
    image_.bytes.resize(graph::IndexSections(header_).end);
    ASSERT_GT(header_.level_count, 1U);
  }

  MemoryImage image_;
  graph::GraphHeader header_;
};

TEST_F(Graph, RefusesAnImageThatIsCutOrForeign) {
  EXPECT_EQ(image_.status_of_opening(header_.shape), VS_OK);
  EXPECT_EQ(image_.status_of_opening({header_.shape.dimension, VS_IP, 4600}), VS_CORRUPT);
  image_.at<graph::GraphHeader>().degree = 1000;
  EXPECT_EQ(image_.status_of_opening(header_.shape), VS_CORRUPT);
  image_.at<graph::GraphHeader>() = header_;
  image_.bytes.resize(image_.bytes.size() - 64);
  EXPECT_EQ(image_.status_of_opening(header_.shape), VS_CORRUPT);
}

TEST_F(Graph, YieldsOnlyRealRowsWhateverTheImageHolds) {
  const graph::IndexSections sections(header_);
  const std::vector<float> query(header_.shape.dimension, 100);
  const auto find = [&](const WholeSegment& segment, std::vector<Candidate>& candidates) {
    graph::Source().find(segment.job, {5, 0}, query.data(), candidates);
  };
  for (const auto& [begin, end] : {std::pair{sections.signs, sections.cell_starts},
                                   {sections.records, sections.links},
                                   {sections.links, sections.end}}) {
    EXPECT_GT(expect_only_real_rows(image_, header_.shape, begin, end, find), 0U);
  }
}

}  // namespace
}  // namespace vs::test
