#include "io_uring/ring.hpp"

#include <dlfcn.h>
#include <link.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <utility>

#ifdef __SANITIZE_THREAD__
extern "C" void AnnotateBenignRaceSized(const char* file, int line, const volatile void* memory,
                                        size_t bytes, const char* description);
#endif

namespace vs::plugin {
namespace {

constexpr uint32_t kPollerIdleMs = 10;

const char* hint_for_setup(int os_errno) {
  switch (os_errno) {
    case EPERM:
    case EACCES:
      return "a seccomp filter (such as Docker's default profile) or kernel.io_uring_disabled "
             "forbids it: allow io_uring_setup, io_uring_enter and io_uring_register, or use "
             "libaio";
    case ENOSYS:
      return "this kernel or sandbox has no io_uring: use another backend";
    case ENOMEM:
      return "rings count as locked memory: raise ulimit -l, or lower queue_depth";
    case EMFILE:
    case ENFILE:
      return "each ring takes a descriptor: raise ulimit -n";
    default:
      return "lower queue_depth, or use another backend";
  }
}

using VersionText = std::array<char, 32>;

// Empty if it cannot be told.
VersionText version_of(void* library) {
  VersionText text{};
  using Number = int (*)();
  // These arrived in 2.4. Before that, only the file's name tells: liburing.so.2.3.
  const auto major = reinterpret_cast<Number>(dlsym(library, "io_uring_major_version"));
  const auto minor = reinterpret_cast<Number>(dlsym(library, "io_uring_minor_version"));
  link_map* map = nullptr;
  std::array<char, PATH_MAX> path{};
  if (major != nullptr && minor != nullptr) {
    std::snprintf(text.data(), text.size(), "%d.%d", major(), minor());
  } else if (dlinfo(library, RTLD_DI_LINKMAP, &map) == 0 &&
             realpath(map->l_name, path.data()) != nullptr) {
    if (const char* suffix = std::strstr(std::strrchr(path.data(), '/'), ".so.2.")) {
      std::snprintf(text.data(), text.size(), "%s", suffix + std::strlen(".so."));
    }
  }
  return text;
}

}  // namespace

Ring::Ring(Counters& counters, uint32_t depth) : counters_(counters) {
  // From Linux 5.19: completions do not preempt a thread that is running.
  io_uring_params parameters{.flags = IORING_SETUP_SUBMIT_ALL | IORING_SETUP_COOP_TASKRUN |
                                      IORING_SETUP_TASKRUN_FLAG};
  int result = io_uring_queue_init_params(depth, &ring_, &parameters);
  if (result == -EINVAL) {
    parameters = {};
    result = io_uring_queue_init_params(depth, &ring_, &parameters);
  }
  check_setup(result);
}

Ring::Ring(Counters& counters, uint32_t depth, Bound) : counters_(counters) {
  io_uring_params parameters{.flags = IORING_SETUP_SUBMIT_ALL | IORING_SETUP_SINGLE_ISSUER |
                                      IORING_SETUP_DEFER_TASKRUN | IORING_SETUP_TASKRUN_FLAG};
  check_setup(io_uring_queue_init_params(depth, &ring_, &parameters));
}

Ring::Ring(Counters& counters, uint32_t depth, Polled polled) : counters_(counters) {
  io_uring_params parameters{.flags = IORING_SETUP_SQPOLL, .sq_thread_idle = kPollerIdleMs};
  if (polled.with != nullptr) {
    parameters.flags |= IORING_SETUP_ATTACH_WQ;
    parameters.wq_fd = static_cast<uint32_t>(polled.with->ring_.ring_fd);
  }
  // The polling thread may complete a batch before it gives back that batch's entries.
  int result = io_uring_queue_init_params(2 * depth, &ring_, &parameters);
  if (result == 0 && (parameters.features & IORING_FEAT_SQPOLL_NONFIXED) == 0) {
    io_uring_queue_exit(&ring_);  // before Linux 5.11 it reads registered files only
    result = -EOPNOTSUPP;
  }
  check_setup(result);
}

Ring::~Ring() {
  io_uring_queue_exit(&ring_);
  --counters_.live_descriptors;
}

bool Ring::signal(const Event& event) {
  if (event_serial_ != event.serial) {
    if (std::exchange(event_serial_, 0) != 0) io_uring_unregister_eventfd(&ring_);
    if (io_uring_register_eventfd(&ring_, event.descriptor) != 0) return false;
    event_serial_ = event.serial;
  }
  io_uring_cq_eventfd_toggle(&ring_, true);
  return true;
}

void Ring::check_setup(int result) {
  if (result < 0) throw Refusal(-result, "io_uring_setup", hint_for_setup(-result));
  ++counters_.live_descriptors;
#ifdef __SANITIZE_THREAD__
  // liburing maps these by raw system calls, so the sanitizer takes them for what lay there before.
  AnnotateBenignRaceSized(__FILE__, __LINE__, ring_.sq.ring_ptr, ring_.sq.ring_sz, "ring");
  AnnotateBenignRaceSized(__FILE__, __LINE__, ring_.cq.ring_ptr, ring_.cq.ring_sz, "ring");
  AnnotateBenignRaceSized(__FILE__, __LINE__, ring_.sq.sqes,
                          ring_.sq.ring_entries * sizeof(io_uring_sqe), "ring");
#endif
}

const char* loaded_liburing_version() {
  static const VersionText version = [] {
    // Not by its name, which is another in a wheel.
    Dl_info linked{};
    if (dladdr(reinterpret_cast<void*>(io_uring_free_probe), &linked) == 0) return VersionText{};
    void* library = dlopen(linked.dli_fname, RTLD_NOW | RTLD_NOLOAD);
    if (library == nullptr) return VersionText{};
    const VersionText text = version_of(library);
    dlclose(library);
    return text;
  }();
  return version[0] != '\0' ? version.data() : nullptr;
}

}  // namespace vs::plugin
