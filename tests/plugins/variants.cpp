#include "plugins/variants.hpp"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <fstream>

namespace vs::test {
namespace {

// Asks the kernel and not the backend, so that a broken backend is not taken for a forbidden one.
bool forbidden(long setup_call) {
  return syscall(setup_call, 0, nullptr) < 0 && (errno == EPERM || errno == ENOSYS);
}

bool has_direct_io(const std::string& path) {
  return static_cast<bool>(File(open(path.c_str(), O_CREAT | O_RDWR | O_DIRECT, 0600), path));
}

}  // namespace

std::vector<Variant> overlapping_variants() {
  return {{"io_uring", true}, {"io_uring", false}, {"io_uring", true, "sqpoll", "true"},
          {"libaio", true},   {"libaio", false},   {"pread", true},
          {"pread", false}};
}

std::vector<Variant> all_variants() {
  std::vector<Variant> variants = overlapping_variants();
  variants.insert(variants.end(), {{"mmap"}, {"mmap", false, "threads", "4"}});
  return variants;
}

std::string variant_name(const testing::TestParamInfo<Variant>& info) {
  const Variant& variant = info.param;
  return variant.backend + (variant.direct ? "_direct" : "_buffered") +
         (variant.option.empty() ? "" : "_" + variant.option);
}

void BackendTest::choose(const Variant& variant) {
  subject_ = {
      .object_path = VECSTORE_BUILD_DIR "/lib/vecstore/libvecstore_" + variant.backend + ".so",
      .name = variant.backend,
      .directory = scratch_.path(),
      .direct = variant.direct,
      .patience = std::chrono::seconds(60)};
  if (!variant.option.empty()) subject_.options = {{variant.option, variant.value}};

  if (!std::filesystem::exists(subject_.object_path)) GTEST_SKIP() << "the backend was not built";
  if (variant.asynchronous() &&
      forbidden(variant.backend == "libaio" ? SYS_io_setup : SYS_io_uring_setup)) {
    GTEST_SKIP() << "this machine does not allow " << variant.backend;
  }
  if (variant.direct && !has_direct_io(scratch_ / "direct")) {
    GTEST_SKIP() << scratch_.path() << " has no direct I/O";
  }
}

Resources Resources::now() {
  using Listing = std::filesystem::directory_iterator;
  Resources resources;
  resources.descriptors = static_cast<int>(std::distance(Listing("/proc/self/fd"), Listing()));
  for (const auto& task : Listing("/proc/self/task")) {
    std::string name;
    std::ifstream(task.path() / "comm") >> name;
    // The kernel keeps its io_uring workers for as long as it likes.
    resources.threads += name == "vecstore" || name.starts_with("iou-sqp");
  }
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    resources.ring_mappings += line.find("[io_uring]") != std::string::npos;
    resources.aio_contexts += line.find("/[aio]") != std::string::npos;
  }
  return resources;
}

Resources Resources::settled(const Resources& expected) {
  for (int tries = 0; tries < 1000 && now() != expected; ++tries) usleep(5000);
  return now();
}

std::ostream& operator<<(std::ostream& stream, const Resources& resources) {
  return stream << resources.descriptors << " descriptors, " << resources.threads << " threads, "
                << resources.ring_mappings << " mappings of rings, " << resources.aio_contexts
                << " AIO contexts";
}

}  // namespace vs::test
