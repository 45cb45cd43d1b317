#include "capi/boundary.hpp"

#include <cerrno>
#include <new>
#include <string_view>
#include <system_error>

namespace vs {
namespace {

// Allocates nothing, since memory may be what ran out.
vs_status report(vs_error* error, vs_status status, std::string_view message, int os_errno = 0,
                 int64_t position = -1) {
  if (error != nullptr) {
    error->status = status;
    error->os_errno = os_errno;
    error->position = position;
    error->message[message.copy(error->message, sizeof error->message - 1)] = '\0';
  }
  return status;
}

}  // namespace

vs_status report_current_exception(vs_error* error) noexcept {
  constexpr std::string_view kNoMemory = "out of memory; free some, or pass less in one call";
  try {
    throw;
  } catch (const Error& caught) {
    return report(error, caught.status(), caught.what(), caught.os_errno(), caught.position());
  } catch (const std::bad_alloc&) {
    return report(error, VS_NO_MEMORY, kNoMemory, ENOMEM);
  } catch (const std::length_error&) {
    return report(error, VS_NO_MEMORY, kNoMemory, ENOMEM);
  } catch (const std::system_error& caught) {
    return report(error, VS_IO_ERROR, caught.what(), caught.code().value());
  } catch (const std::exception& caught) {
    return report(error, VS_INTERNAL, caught.what());
  } catch (...) {
    return report(error, VS_INTERNAL, "a callback threw an exception; callbacks must not throw");
  }
}

vs_query_batch default_query_batch() {
  vs_query_batch batch{};
  batch.size = sizeof batch;
  batch.query_count = 1;
  batch.k = 10;
  batch.threads = 1;
  return batch;
}

}  // namespace vs
