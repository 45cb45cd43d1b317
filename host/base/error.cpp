#include "base/error.hpp"

#include <array>
#include <cerrno>
#include <charconv>
#include <system_error>

namespace vs {
namespace {

vs_status status_for(int os_errno) {
  switch (os_errno) {
    case ENOENT:
      return VS_NOT_FOUND;
    case ENOMEM:
      return VS_NO_MEMORY;
    default:
      return VS_IO_ERROR;
  }
}

std::string_view hint_for(int os_errno) {
  switch (os_errno) {
    case ENOENT:
    case ENOTDIR:
    case EISDIR:
      return "; check the path";
    case EACCES:
    case EPERM:
      return "; check its permissions and those of its directory";
    case EROFS:
      return "; use a writable file system";
    case ENOSPC:
    case EDQUOT:
      return "; free some space and try again";
    case EFBIG:
      return "; raise `ulimit -f`";
    case EMFILE:
    case ENFILE:
      return "; close other files or raise `ulimit -n`";
    case ENOMEM:
      return "; free some memory or raise `ulimit -v`";
    case ESTALE:
      return "; another machine has removed it, as a merge does: open or refresh it again";
    case EIO:
      return "; check the device and the kernel's log";
    default:
      return "";
  }
}

}  // namespace

void detail::append(std::string& text, double part) {
  std::array<char, 32> digits{};
  const auto end = std::to_chars(digits.begin(), digits.end(), part, std::chars_format::general, 7);
  text.append(digits.begin(), end.ptr);
}

std::string describe_errno(int os_errno) { return std::generic_category().message(os_errno); }

void fail_errno(int os_errno, std::string_view action, std::string_view path) {
  throw Error(status_for(os_errno),
              cat(path, ": cannot ", action, ": ", describe_errno(os_errno), hint_for(os_errno)),
              os_errno);
}

}  // namespace vs
