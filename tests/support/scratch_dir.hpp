#pragma once

#include <string>

namespace vs::test {

// A fresh directory that is removed with all it holds. It lies in the build tree, because /tmp is
// often a tmpfs without real direct I/O; VECSTORE_TEST_DIR names another place.
class ScratchDir {
 public:
  ScratchDir();
  ScratchDir(const ScratchDir&) = delete;
  ScratchDir& operator=(const ScratchDir&) = delete;
  ~ScratchDir();

  const std::string& path() const { return path_; }
  std::string operator/(const std::string& name) const { return path_ + "/" + name; }

 private:
  std::string path_;
};

}  // namespace vs::test
