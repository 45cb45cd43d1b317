#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/file.hpp"
#include "collection/manifest.hpp"
#include "collection/write_lock.hpp"

namespace vs::collection {

// A collection's directory, locked for writing. All that makes a commit atomic and durable, and all
// that removes files, is here.
class Directory {
 public:
  // Creates the directory and its parents if need be, and takes the lock.
  explicit Directory(const std::string& path);
  // Takes back what `claim` and the constructor made, if no commit came of it.
  ~Directory();

  const std::string& path() const { return path_; }
  // False in a forked child, which must leave the directory alone.
  bool is_ours() const { return lock_.is_held(); }

  // Marks a directory without a manifest as a collection in the making, so that what a crash leaves
  // in it can be told from somebody's data. Refuses one that holds such data.
  void claim();

  // A file that has no name, and so goes with its descriptor.
  File create_spool() const;

  // Syncs `new_files`, then replaces the manifest. If this throws, nothing has been published.
  void publish(const Manifest& manifest, std::span<const File> new_files);
  // Makes the last `publish` durable.
  void sync() const;

  // Removes the files of ours that `manifest`, which is the latest, does not list.
  void clear_debris(const Manifest& manifest) const;

 private:
  // Directories that did not exist. They are removed again if they end up empty.
  class Created {
   public:
    explicit Created(const std::string& path);
    Created(const Created&) = delete;
    Created& operator=(const Created&) = delete;

    void remove() const;

   private:
    std::vector<std::string> innermost_first_;
  };

  std::string path_of(std::string_view name) const;

  std::string path_;
  Created created_;
  WriteLock lock_;
  bool is_claimed_ = false;
};

}  // namespace vs::collection
