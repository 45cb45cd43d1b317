// Snapshots, salvage, metrics and estimates.
#include "bindings.hpp"

namespace vs::python {
namespace {

using namespace nb::literals;

// The one context of a callback that calls Python, and of the progress beside it.
struct Relay {
  Call call;
  nb::handle callback;

  static int32_t on_progress(void* context, const char* stage, uint64_t done, uint64_t total) {
    return Call::on_progress(&static_cast<Relay*>(context)->call, stage, done, total);
  }

  static int32_t on_output(void* context, const void* data, uint64_t bytes) {
    Relay& self = *static_cast<Relay*>(context);
    return self.call.with_gil(
        [&] { self.callback(nb::bytes(static_cast<const char*>(data), bytes)); });
  }
};

nb::tuple fields_of(const vs_snapshot_report& r) {
  return nb::make_tuple(r.generation, r.row_count, r.copied_bytes, r.linked_bytes, r.kept_bytes);
}

nb::tuple snapshot(const Host& host, const nb::bytes& path, const nb::bytes& target,
                   nb::handle progress) {
  vs_snapshot_report report{.size = sizeof report};
  Call call(progress);
  call.run(vs_snapshot, host.get(), path.c_str(), target.c_str(), Call::on_progress, &call,
           &report);
  return fields_of(report);
}

nb::tuple snapshot_tar(const Host& host, const nb::bytes& path, nb::handle write,
                       nb::handle progress) {
  vs_snapshot_report report{.size = sizeof report};
  Relay relay{Call(progress), write};
  relay.call.run(vs_snapshot_tar, host.get(), path.c_str(), Relay::on_output, Relay::on_progress,
                 &relay, &report);
  return fields_of(report);
}

// Calls lost(the bytes of the ids, their count), with no bytes if the ids are not known.
void salvage(const Host& host, const nb::bytes& path, const nb::bytes& target, nb::handle lost,
             nb::handle progress) {
  Relay relay{Call(progress), lost};
  const vs_lost_fn report = [](void* context, const int64_t* ids, uint64_t count) {
    Relay& self = *static_cast<Relay*>(context);
    return self.call.with_gil([&] {
      const size_t bytes = ids == nullptr ? 0 : count * sizeof *ids;
      self.callback(nb::bytes(reinterpret_cast<const char*>(ids), bytes), count);
    });
  };
  relay.call.run(vs_salvage, host.get(), path.c_str(), target.c_str(), report, Relay::on_progress,
                 &relay);
}

nb::tuple fields_of(const vs_histogram& histogram) {
  nb::list buckets;
  for (const uint64_t count : histogram.buckets) buckets.append(count);
  return nb::make_tuple(histogram.count, histogram.sum_ns, nb::tuple(buckets));
}

// Calls visit(the directory, the other fields) for each collection.
void metrics(const Host& host, nb::handle visit) {
  Relay relay{Call(), visit};
  const vs_metrics_fn report = [](void* context, const vs_metrics* m) {
    Relay& self = *static_cast<Relay*>(context);
    return self.call.with_gil([&] {
      self.callback(
          nb::bytes(m->directory),
          nb::make_tuple(fields_of(m->searches), fields_of(m->commits), fields_of(m->merges),
                         m->queries, m->search_failures, m->commit_failures, m->merge_failures,
                         m->commit_bytes, m->merge_bytes, m->write_delays, m->write_delay_ns,
                         m->running_merges, m->segment_count, m->row_count, m->deleted_count,
                         m->memory_bytes, m->disk_bytes));
    });
  };
  relay.call.run(vs_host_metrics, host.get(), report, &relay);
}

void metrics_text(const Host& host, nb::handle write) {
  Relay relay{Call(), write};
  relay.call.run(vs_host_metrics_text, host.get(), Relay::on_output, &relay);
}

nb::tuple estimate(const Host& host, uint64_t row_count, uint32_t dimension, vs_dtype dtype) {
  vs_collection_info info{.size = sizeof info};
  Call().run(vs_host_estimate, host.get(), row_count, dimension, dtype, &info);
  return nb::make_tuple(info.vector_bytes + info.index_bytes, info.resident_bytes);
}

}  // namespace

void bind_operations(nb::module_& module) {
  const auto progress = "progress"_a.none();
  module.def("snapshot", snapshot, "host"_a, "path"_a, "target"_a, progress)
      .def("snapshot_tar", snapshot_tar, "host"_a, "path"_a, "write"_a, progress)
      .def("salvage", salvage, "host"_a, "path"_a, "target"_a, "lost"_a, progress)
      .def("metrics", metrics)
      .def("metrics_text", metrics_text)
      .def("estimate", estimate);
}

}  // namespace vs::python
