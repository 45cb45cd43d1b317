#include "collection/disk.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdarg>
#include <filesystem>
#include <memory>
#include <utility>

namespace vs::test {
namespace {

namespace fs = std::filesystem;

struct Inode {
  std::string written;
  std::string synced;
};
using Names = std::map<std::string, std::shared_ptr<Inode>>;

// One atomic change to the directory. Either name may be empty.
struct Change {
  std::string removed;
  std::string added;
  std::shared_ptr<Inode> inode;

  void apply(Names& names) const {
    names.erase(removed);
    if (!added.empty()) names[added] = inode;
  }
};

// A model of one directory, which knows what has been synced.
class Journal {
 public:
  explicit Journal(std::string directory) : directory_(std::move(directory)) {
    for (const auto& [name, bytes] : read_files(directory_)) {
      names_[name] = std::make_shared<Inode>(Inode{bytes, bytes});
    }
    synced_names_ = names_;
  }

  void opened(const fs::path& path, int flags) {
    const std::string name = path.filename();
    if (!names_.contains(name)) change({"", name, std::make_shared<Inode>()});
    if ((flags & O_TRUNC) != 0) names_[name]->written.clear();
  }

  void wrote(int descriptor, std::string_view bytes, size_t offset) {
    const auto file = names_.find(path_of(descriptor).filename());
    if (file == names_.end()) return;  // it has no name, so no crash leaves it
    std::string& written = file->second->written;
    written.resize(std::max(written.size(), offset + bytes.size()));
    written.replace(offset, bytes.size(), bytes);
  }

  void synced(int descriptor) {
    const fs::path path = path_of(descriptor);
    if (fs::equivalent(path, directory_)) {
      synced_names_ = names_;
      changes_.clear();
    } else if (const auto file = names_.find(path.filename()); file != names_.end()) {
      file->second->synced = file->second->written;
    }
  }

  void renamed(const fs::path& from, const fs::path& to) {
    change({from.filename(), to.filename(), names_.at(from.filename())});
  }
  void removed(const fs::path& path) { change({path.filename(), "", nullptr}); }

  void add_states(std::set<Files>& states) const {
    // With `odd` beyond the changes, this gives all of them and none.
    for (size_t odd = 0; odd <= changes_.size(); ++odd) {
      if (is_removal(odd - 1) && is_removal(odd) && is_removal(odd + 1))
        continue;  // more of the same
      for (const bool keep_odd : {false, true}) {
        Names names = synced_names_;
        for (size_t i = 0; i < changes_.size(); ++i) {
          if ((i == odd) == keep_odd) changes_[i].apply(names);
        }
        for (const size_t halves : {0, 1, 2}) states.insert(contents(names, halves));
      }
    }
  }

 private:
  bool is_removal(size_t i) const { return i < changes_.size() && changes_[i].added.empty(); }

  static fs::path path_of(int descriptor) {
    return fs::read_symlink("/proc/self/fd/" + std::to_string(descriptor));
  }

  static Files contents(const Names& names, size_t halves_written) {
    Files files;
    for (const auto& [name, inode] : names) {
      const auto& [written, synced] = *inode;
      const size_t safe = written.starts_with(synced) ? synced.size() : 0;
      files[name] = halves_written == 0
                        ? synced
                        : written.substr(0, safe + (written.size() - safe) * halves_written / 2);
    }
    return files;
  }

  void change(Change next) {
    next.apply(names_);
    changes_.push_back(std::move(next));
  }

  std::string directory_;
  Names names_;
  Names synced_names_;
  std::vector<Change> changes_;
};

std::function<int(DiskCall)>* g_decide = nullptr;
Journal* g_journal = nullptr;
bool g_refuses_links = false;
std::function<void(std::string_view path)>* g_before_opening = nullptr;

// Makes a system call unless it is to fail, and tells the journal if it succeeded.
template <class Call, class Note>
long intercept(DiskCall kind, Call call, Note note) {
  if (const int fault = g_decide != nullptr ? (*g_decide)(kind) : 0; fault != 0) {
    errno = fault;
    return -1;
  }
  const long result = call();
  if (result >= 0 && g_journal != nullptr) note(*g_journal);
  return result;
}

}  // namespace

DiskFaults::DiskFaults(std::function<int(DiskCall)> decide) {
  g_decide = new std::function(std::move(decide));
}
DiskFaults::~DiskFaults() { delete std::exchange(g_decide, nullptr); }

LinksRefused::LinksRefused() { g_refuses_links = true; }
LinksRefused::~LinksRefused() { g_refuses_links = false; }

bool interrupt_opening(const std::string& directory, int skipped,
                       const std::function<void()>& interruption,
                       const std::function<void()>& work) {
  std::function before = [&](std::string_view path) {
    if (path.starts_with(directory) && skipped-- == 0) interruption();
  };
  g_before_opening = &before;
  EXPECT_NO_THROW(work());
  g_before_opening = nullptr;
  return skipped < 0;
}

CrashStates crash_states(const std::string& directory, const std::function<void()>& work) {
  CrashStates states;
  Journal journal(directory);
  const DiskFaults watch([&](DiskCall) {
    journal.add_states(states.during);
    return 0;
  });
  g_journal = &journal;
  EXPECT_NO_THROW(work());
  g_journal = nullptr;
  journal.add_states(states.after);
  return states;
}

std::set<Files> crash_states_now() {
  std::set<Files> states;
  g_journal->add_states(states);
  return states;
}

}  // namespace vs::test

using vs::test::DiskCall;
using vs::test::g_before_opening;
using vs::test::intercept;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved.
extern "C" {

VS_API int open(const char* path, int flags, ...) {
  va_list arguments;
  va_start(arguments, flags);
  const int mode = (flags & O_CREAT) != 0 ? va_arg(arguments, int) : 0;
  va_end(arguments);
  const auto call = [&] { return syscall(SYS_openat, AT_FDCWD, path, flags, mode); };
  if (g_before_opening != nullptr) (*g_before_opening)(path);
  if ((flags & O_CREAT) == 0) return call();
  return intercept(DiskCall::kCreate, call, [&](auto& journal) { journal.opened(path, flags); });
}

VS_API ssize_t pwrite(int descriptor, const void* data, size_t size, off_t offset) {
  return intercept(
      DiskCall::kWrite, [&] { return syscall(SYS_pwrite64, descriptor, data, size, offset); },
      [&](auto& journal) {
        journal.wrote(descriptor, {static_cast<const char*>(data), size}, offset);
      });
}

VS_API int fsync(int descriptor) {
  return intercept(
      DiskCall::kSync, [] { return 0; }, [&](auto& journal) { journal.synced(descriptor); });
}

VS_API int sync_file_range(int, off_t, off_t, unsigned) { return 0; }

VS_API int rename(const char* from, const char* to) noexcept {
  return intercept(
      DiskCall::kRename, [&] { return renameat(AT_FDCWD, from, AT_FDCWD, to); },
      [&](auto& journal) { journal.renamed(from, to); });
}

VS_API int link(const char* from, const char* to) noexcept {
  if (!vs::test::g_refuses_links) return linkat(AT_FDCWD, from, AT_FDCWD, to, 0);
  errno = EXDEV;
  return -1;
}

VS_API int unlink(const char* path) noexcept {
  return intercept(
      DiskCall::kRemove, [&] { return unlinkat(AT_FDCWD, path, 0); },
      [&](auto& journal) { journal.removed(path); });
}

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
