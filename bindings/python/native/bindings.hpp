// vecstore._core: the C functions, one for one. The Python files check the arguments, and allocate
// every output at the size that these functions rely on. A handle closes with its last reference,
// so one that is in use on another thread outlives close().
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <unistd.h>
#include <vecstore/vecstore.h>

#include <memory>

#include "call.hpp"
#include "scan.hpp"

namespace vs::python {

template <class... Traits>
using Array = nb::ndarray<Traits..., nb::c_contig, nb::device::cpu>;
using Ids = Array<const int64_t>;
using Queries = Array<const float>;

template <class T>
struct Handle {
  std::shared_ptr<T> pointer;
  T* get() const { return pointer.get(); }
};
using Host = Handle<vs_host>;
using Reader = Handle<vs_reader>;

// A searcher is opened from the host of what it searches.
template <class T>
struct Searchable : Handle<T> {
  Host host;
};
using File = Searchable<vs_file>;
using Collection = Searchable<vs_collection>;

template <class T>
nb::class_<T> bind_searchable(nb::module_& module, const char* name) {
  return nb::class_<T>(module, name)
      .def("host", [](const T& self) { return self.host; })
      .def("host_address",
           [](const T& self) { return reinterpret_cast<uintptr_t>(self.host.get()); });
}

// For what belongs to the process that made it: a forked child must not clean up its copy.
template <class T, class Close>
std::shared_ptr<T> process_bound(T* object, Close close) {
  return {object, [close, owner = getpid()](T* doomed) {
            if (getpid() == owner) close(doomed);
          }};
}

template <class T>
T defaults(void (*init)(T*, uint32_t)) {
  T value;
  init(&value, sizeof(T));
  return value;
}

template <class T, class Info>
Info describe(vs_status (*function)(T*, Info*, vs_error*), const Handle<T>& handle) {
  Info info{.size = sizeof(Info)};
  Call().run(function, handle.get(), &info);
  return info;
}

template <class T, vs_status (*kEvict)(T*, uint64_t*, vs_error*)>
uint64_t evict(const Searchable<T>& handle) {
  uint64_t cached_bytes = 0;
  Call().run(kEvict, handle.get(), &cached_bytes);
  return cached_bytes;
}

inline Handle<Scan> start_scan(Scan::Source source, size_t row_bytes) {
  return {process_bound(new Scan(std::move(source), row_bytes), std::default_delete<Scan>())};
}

void bind_collection(nb::module_& module);
void bind_operations(nb::module_& module);
void bind_search(nb::module_& module);
void bind_writer(nb::module_& module);

}  // namespace vs::python
