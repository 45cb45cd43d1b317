// One call from Python into the library: without the GIL, interruptible, and raising what fails.
#pragma once

#include <nanobind/nanobind.h>
#include <unistd.h>
#include <vecstore/vecstore.h>

#include <atomic>
#include <chrono>
#include <cstring>
#include <exception>
#include <forward_list>
#include <memory>
#include <string>
#include <utility>

namespace vs::python {

namespace nb = nanobind;

// Messages hold file names, which need not be UTF-8.
inline nb::object decode(const char* text) {
  PyObject* decoded =
      PyUnicode_DecodeUTF8(text, static_cast<Py_ssize_t>(std::strlen(text)), "backslashreplace");
  if (decoded == nullptr) throw nb::python_error();
  return nb::steal(decoded);
}

// For a catch-all handler. While Python exits, it ends a daemon thread that asks for the GIL by an
// unwinding that is no C++ exception, and would abort the process. Such a thread sleeps instead.
inline void sleep_if_python_exits() {
  while (std::current_exception() == nullptr) pause();
}

// `body` must not throw.
template <class Body>
void without_gil(Body body) {
  PyThreadState* const thread = PyEval_SaveThread();
  body();
  try {
    PyEval_RestoreThread(thread);
  } catch (...) {
    sleep_if_python_exits();
    throw;
  }
}

// Log messages wait here until a call returns. The library logs from any thread and must not be
// called back, while a Python handler can do anything. No lock, so a fork finds none held.
class Log {
 public:
  static void post(void* /*context*/, int32_t level, const char* message) noexcept {
    try {
      auto* entry = new Entry{level, message, newest_.load()};
      while (!newest_.compare_exchange_weak(entry->older, entry)) {
      }
    } catch (const std::bad_alloc&) {
      return;
    }
  }

  static void deliver() {
    if (newest_.load(std::memory_order_relaxed) == nullptr) return;
    std::forward_list<std::unique_ptr<Entry>> oldest_first;
    for (Entry* entry = newest_.exchange(nullptr); entry != nullptr; entry = entry->older) {
      oldest_first.emplace_front(entry);
    }
    const nb::object log = nb::module_::import_("vecstore._errors").attr("log");
    for (const auto& entry : oldest_first) log(entry->level, decode(entry->message.c_str()));
  }

 private:
  struct Entry {
    int32_t level;
    std::string message;
    Entry* older;
  };

  static inline std::atomic<Entry*> newest_ = nullptr;
};

class Call {
 public:
  explicit Call(nb::handle progress = nb::handle(Py_None)) : progress_(progress) {}

  // Runs function(arguments..., &error). It must not throw. A callback's exception wins over its
  // status.
  template <class Function, class... Arguments>
  void run(Function function, Arguments... arguments) {
    vs_error error;
    vs_status status = VS_OK;
    without_gil([&] { status = function(arguments..., &error); });
    try {
      Log::deliver();
    } catch (...) {
      sleep_if_python_exits();
      throw;
    }
    if (failed_) std::rethrow_exception(failure_);
    if (status != VS_OK) raise(error);
  }

  // For work that has succeeded although a callback raised an exception. Needs the GIL no sooner
  // than the destructor.
  void forgive() noexcept { failed_ = false; }

  // For callbacks, on any thread. They keep the first exception, and return 1 once there is one.
  template <class Body>
  int32_t guarded(Body body) noexcept {
    try {
      if (!failed_) body();
    } catch (...) {
      sleep_if_python_exits();
      if (!failed_.exchange(true)) failure_ = std::current_exception();
    }
    return failed_ ? 1 : 0;
  }

  template <class Body>
  int32_t with_gil(Body body) noexcept {
    return guarded([&] {
      const PyGILState_STATE state = PyGILState_Ensure();
      guarded(body);
      PyGILState_Release(state);
    });
  }

  // Runs Python's signal handlers now and then, so that Ctrl-C ends the call.
  int32_t poll() noexcept { return due() ? with_gil(check_signals) : (failed_ ? 1 : 0); }

  // A vs_progress_fn. Python hears of the end of each stage, and of the rest as time passes.
  static int32_t on_progress(void* context, const char* stage, uint64_t done, uint64_t total) {
    Call& call = *static_cast<Call*>(context);
    if (call.progress_.is_none()) return call.poll();
    if (!call.due() && done != total) return call.failed_ ? 1 : 0;
    return call.with_gil([&] {
      check_signals();
      call.progress_(stage, done, total);
    });
  }

  static nb::object exception_for(const vs_error& error) {
    return nb::module_::import_("vecstore._errors")
        .attr("exception")(error.status, error.os_errno, error.position, decode(error.message));
  }

  [[noreturn]] static void raise(const vs_error& error) {
    const nb::object exception = exception_for(error);
    PyErr_SetObject(exception.type().ptr(), exception.ptr());
    throw nb::python_error();
  }

 private:
  using Clock = std::chrono::steady_clock;

  // Taking the GIL from a busy thread costs 5 ms, so this bounds the loss at a twentieth.
  static constexpr auto kPollInterval = std::chrono::milliseconds(100);

  static void check_signals() {
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  }

  bool due() {
    const Clock::time_point now = Clock::now();
    if (now - last_poll_ < kPollInterval) return false;
    last_poll_ = now;
    return true;
  }

  nb::handle progress_;
  Clock::time_point last_poll_ = Clock::now();
  std::atomic<bool> failed_ = false;
  std::exception_ptr failure_;
};

}  // namespace vs::python
