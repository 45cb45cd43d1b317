#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "base/function_ref.hpp"
#include "store/row_file.hpp"

namespace vs {

struct RowRef {
  const RowFile* file;
  uint64_t row;
  uint64_t tag;  // comes back with the row
};

struct ReadStats {
  uint64_t vectors_read = 0;
  uint64_t requests = 0;
  uint64_t bytes_read = 0;
};

// Background work leaves queries their queues and their cached pages.
enum class Priority { kQuery, kBackground };

// Gets a row, checked against its checksum if it has one. `data` need not be aligned, and is valid
// during the call. It may throw, and may read through other streams, but not use this one.
using RowVisitor = FunctionRef<void(uint64_t tag, const std::byte* data)>;

// Reads scattered rows of any files of a host, for one thread, while that thread does other work.
// Cheap to make. If a backend fails, the next takes over unnoticed. After an exception the stream
// can only be destroyed, which waits for the reads in flight.
class RowStream {
 public:
  explicit RowStream(Host& host, Priority priority = Priority::kQuery);
  RowStream(const RowStream&) = delete;
  RowStream& operator=(const RowStream&) = delete;
  ~RowStream();

  // Joins neighbours among `rows` into requests, and starts as many as there is room for, after
  // those of earlier calls. Never waits. The files must outlive their delivery.
  void push(std::span<const RowRef> rows);

  // Reaps, refills the queue, then delivers the rows that have come, in any order. With `wait` it
  // delivers at least one, unless none is pending.
  void poll(bool wait, RowVisitor visit);

  // Rows pushed and not yet delivered.
  size_t pending() const;
  const ReadStats& stats() const;
};

}  // namespace vs
