#pragma once

#include <vecstore/vecstore.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/progress.hpp"
#include "collection/directory.hpp"
#include "collection/manifest.hpp"
#include "collection/payload_writer.hpp"
#include "collection/pending_ids.hpp"
#include "collection/segment.hpp"
#include "collection/segment_builder.hpp"
#include "collection/spool.hpp"
#include "store/host.hpp"

namespace vs::collection {

// The one writer of a collection. A call that throws VS_BAD_ARGUMENT has changed nothing; after any
// other exception the writer can only be destroyed.
class Writer {
 public:
  Writer(std::shared_ptr<Host> host, const std::string& directory,
         const vs_writer_options& options);
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;
  ~Writer();

  const Directory& directory() const { return directory_; }
  // True after a commit that failed, whatever its error.
  bool has_lost_changes() const { return has_lost_changes_; }
  // The last commit.
  vs_collection_info describe() const { return collection::describe(committed_, segments_); }

  // Returns the id of the first row.
  int64_t add(const vs_add_batch& batch);
  // Returns how many rows there were.
  uint64_t erase(std::span<const int64_t> ids);
  void commit();
  void merge();

 private:
  // The rows added since the last commit, on their way to a segment of their own.
  struct Pending {
    SegmentJob job;
    Spool spool;
    PayloadWriter payloads;
    PendingIds ids;
  };

  void check_batch(const vs_add_batch& batch) const;
  bool erase_one(int64_t id);

  SegmentJob new_job();
  PayloadWriter new_payload_writer(const SegmentJob& job) const;
  std::optional<BuiltSegment> build_pending();
  BuiltSegment build_merged(std::span<const size_t> chosen);

  void commit_changes();
  void merge_by_policy();
  void publish(std::span<const size_t> replaced, std::optional<BuiltSegment> built);
  void clear_debris() noexcept;

  std::shared_ptr<Host> host_;
  Workers workers_;
  Progress progress_;
  Directory directory_;
  Manifest committed_;
  Segment::Opening opening_;

  // The next commit.
  std::vector<LiveSegment> segments_;
  std::unique_ptr<Pending> pending_;
  int64_t highest_id_ = -1;
  uint64_t next_segment_ = 1;
  bool has_changes_ = false;
  bool has_lost_changes_ = false;
};

}  // namespace vs::collection
