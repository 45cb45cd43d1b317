#include "support/scratch_dir.hpp"

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <system_error>

namespace vs::test {

ScratchDir::ScratchDir() {
  const char* chosen = std::getenv("VECSTORE_TEST_DIR");
  path_ = std::string(chosen != nullptr ? chosen : VECSTORE_BUILD_DIR) + "/scratch-XXXXXX";
  if (mkdtemp(path_.data()) == nullptr) {
    throw std::system_error(errno, std::generic_category(), path_);
  }
}

ScratchDir::~ScratchDir() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace vs::test
