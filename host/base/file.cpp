#include "base/file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "base/error.hpp"

namespace vs {

File File::open(const std::string& path, int flags) {
  File file(-1, path);  // copies the path first, so that a failed allocation leaks no descriptor
  file.descriptor_ = TEMP_FAILURE_RETRY(::open(path.c_str(), flags | O_CLOEXEC, 0666));
  if (!file) fail_errno(errno, (flags & O_CREAT) != 0 ? "create it" : "open it", path);
  return file;
}

File::~File() {
  if (descriptor_ >= 0) close(descriptor_);
}

uint64_t File::size_bytes() const {
  struct stat status {};
  if (fstat(descriptor_, &status) != 0) fail_errno(errno, "find its size", path_);
  return static_cast<uint64_t>(status.st_size);
}

void File::read_at(uint64_t offset_bytes, std::span<std::byte> target) const {
  while (!target.empty()) {
    const ssize_t done = TEMP_FAILURE_RETRY(
        pread(descriptor_, target.data(), target.size(), static_cast<off_t>(offset_bytes)));
    if (done < 0) fail_errno(errno, "read it", path_);
    if (done == 0) {
      fail(VS_CORRUPT, path_, ": is cut short: it ends before byte ", offset_bytes + target.size(),
           "; restore it from a copy");
    }
    offset_bytes += static_cast<uint64_t>(done);
    target = target.subspan(static_cast<size_t>(done));
  }
}

void File::write_at(uint64_t offset_bytes, std::span<const std::byte> source) const {
  while (!source.empty()) {
    const ssize_t done = TEMP_FAILURE_RETRY(
        pwrite(descriptor_, source.data(), source.size(), static_cast<off_t>(offset_bytes)));
    if (done <= 0) fail_errno(done < 0 ? errno : ENOSPC, "write it", path_);
    offset_bytes += static_cast<uint64_t>(done);
    source = source.subspan(static_cast<size_t>(done));
  }
}

void File::sync() const {
  if (TEMP_FAILURE_RETRY(fsync(descriptor_)) != 0) fail_errno(errno, "sync it", path_);
}

}  // namespace vs
