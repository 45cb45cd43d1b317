// The C functions of a reader.
#include "store/reader.hpp"

#include "capi/boundary.hpp"
#include "capi/handles.hpp"
#include "store/row_stream.hpp"

struct vs_reader : vs::Reader {
  using Reader::Reader;
};

namespace {

const vs::ShardSet& rows_for(const vs_reader* reader, const vs_file* file) {
  const vs::Host& host = vs::required(reader, "reader").host();
  if (vs::required(file, "file").host.get() != &host) {
    vs::fail(VS_BAD_ARGUMENT, file->rows->name(),
             ": was opened from another host than the reader; open both from the same");
  }
  return *file->rows;
}

void store_if_wanted(uint64_t* target, uint64_t value) {
  if (target != nullptr) *target = value;
}

}  // namespace

vs_status vs_reader_open(vs_host* host, vs_reader** reader, vs_error* error) {
  return vs::guarded(error, [&] {
    vs::required(reader, "reader") = nullptr;
    *reader = new vs_reader(vs::required(host, "host").host);
  });
}

void vs_reader_close(vs_reader* reader) { vs::close_handle(reader); }

vs_status vs_reader_prefetch(vs_reader* reader, vs_file* file, int64_t first_row, uint64_t count,
                             uint64_t* started, vs_error* error) {
  return vs::guarded(error, [&] {
    const auto& source = rows_for(reader, file);
    store_if_wanted(started, reader->prefetch(source, first_row, count));
  });
}

vs_status vs_reader_prefetch_rows(vs_reader* reader, vs_file* file, const int64_t* rows,
                                  uint64_t count, uint64_t* started, vs_error* error) {
  return vs::guarded(error, [&] {
    const auto& source = rows_for(reader, file);
    vs::require_array(rows, count, "rows");
    store_if_wanted(started, reader->prefetch(source, {rows, count}));
  });
}

vs_status vs_reader_read(vs_reader* reader, vs_file* file, int64_t first_row, uint64_t count,
                         void* vectors, vs_error* error) {
  return vs::guarded(error, [&] {
    const auto& source = rows_for(reader, file);
    vs::require_array(vectors, count, "vectors");
    auto* target = static_cast<std::byte*>(vectors);
    source.split(first_row, count, [&](const auto& shard, int64_t first, uint64_t part) {
      reader->read(shard.file, first, part, target);
      target += part * shard.file->layout().row_bytes();
    });
  });
}

vs_status vs_reader_visit(vs_reader* reader, vs_file* const* files, const int64_t* rows,
                          uint64_t count, vs_row_fn callback, void* context, vs_error* error) {
  return vs::guarded(error, [&] {
    vs::require_array(files, count, "files");
    vs::require_array(rows, count, "rows");
    vs::required(callback, "callback");
    // On a stream of its own, so that the callback may use the reader.
    vs::visit_rows(
        vs::required(reader, "reader").host(), count,
        [&](uint64_t position) {
          return rows_for(reader, files[position]).locate(rows[position], position);
        },
        [&](uint64_t position, const std::byte* data) {
          vs::cancel_if_nonzero(callback(context, position, data));
        });
  });
}
