// vecstore for C++20: handles that close themselves, spans, and exceptions.
//
//   vecstore::Host host;
//   vecstore::Writer writer(host, "my-collection", {.dimension = 128, .metric = VS_COSINE});
//   writer.add({vectors, 128});
//   writer.commit();
//
//   vecstore::Collection collection(host, "my-collection");
//   for (auto [id, score] : collection.search(query, 10).hits()) use(id, score);
//
// vecstore.h says what each call does and which threads may make it. Here a failure throws Error.
// An exception from a callback stops the call, and comes out of it unchanged.
#ifndef VECSTORE_VECSTORE_HPP
#define VECSTORE_VECSTORE_HPP

#include <vecstore/vecstore.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace vecstore {

inline std::string_view version() { return vs_version(); }

class Error : public std::runtime_error {
 public:
  explicit Error(const vs_error& error)
      : Error(error.status, error.message, error.os_errno, error.position) {}
  Error(vs_status status, const std::string& message, int os_errno = 0, int64_t position = -1)
      : std::runtime_error(message), status_(status), os_errno_(os_errno), position_(position) {}

  vs_status status() const noexcept { return status_; }
  // 0 if no system call failed.
  int os_errno() const noexcept { return os_errno_; }
  // Which of the call's vectors, queries or ids is at fault; else -1.
  int64_t position() const noexcept { return position_; }

 private:
  vs_status status_;
  int os_errno_;
  int64_t position_;
};

namespace detail {

inline void require(bool condition, const char* message) {
  if (!condition) throw Error(VS_BAD_ARGUMENT, message);
}

template <class Function, class... Arguments>
void call(Function function, Arguments... arguments) {
  vs_error error;
  if (function(arguments..., &error) != VS_OK) throw Error(error);
}

// Carries the first exception of some callbacks, from any thread, around the C code between them
// and their caller.
class Relay {
 public:
  // Returns what a C callback returns: 0 to go on.
  template <class Body>
  int32_t run(Body body) noexcept {
    if (failed_) return 1;
    try {
      body();
      return 0;
    } catch (...) {
      if (!failed_.exchange(true)) exception_ = std::current_exception();
      return 1;
    }
  }

  template <class Function, class... Arguments>
  void call(Function function, Arguments... arguments) {
    vs_error error;
    const vs_status status = function(arguments..., &error);
    if (failed_.exchange(false)) std::rethrow_exception(std::exchange(exception_, nullptr));
    if (status != VS_OK) throw Error(error);
  }

 private:
  std::atomic<bool> failed_ = false;
  std::exception_ptr exception_;
};

// The context of a C callback; `thunk` is the callback.
template <class Callable>
struct Callback : Relay {
  explicit Callback(Callable given) : callable(std::move(given)) {}

  template <class... Arguments>
  static int32_t thunk(void* context, Arguments... arguments) noexcept {
    auto& self = *static_cast<Callback*>(context);
    return self.run([&] { self.callable(arguments...); });
  }

  Callable callable;
};

template <class T, void (*Close)(T*)>
class Handle {
 public:
  // For calls to vecstore.h. It stays owned by this object.
  T* handle() const noexcept { return handle_.get(); }

 protected:
  // Opens the handle. `callbacks` are kept alive until it has been closed.
  template <class Function, class... Arguments>
  void open(std::shared_ptr<void> callbacks, Function function, Arguments... arguments) {
    T* opened = nullptr;
    call(function, arguments..., &opened);
    handle_ = std::unique_ptr<T, Closer>(opened, Closer{std::move(callbacks)});
  }

  template <class Other, void (*CloseOther)(Other*)>
  static std::shared_ptr<void> callbacks_of(const Handle<Other, CloseOther>& other) {
    return other.handle_.get_deleter().callbacks;
  }

 private:
  template <class Other, void (*CloseOther)(Other*)>
  friend class Handle;

  struct Closer {
    void operator()(T* handle) const noexcept { Close(handle); }
    std::shared_ptr<void> callbacks;
  };
  std::unique_ptr<T, Closer> handle_;
};

template <class Struct, class Function, class T>
Struct describe(Function function, T* handle) {
  Struct result{};
  result.size = sizeof result;
  call(function, handle, &result);
  return result;
}

template <class Struct>
Struct defaults(void (*init)(Struct*, uint32_t)) {
  Struct result;
  init(&result, sizeof result);
  return result;
}

constexpr vs_dtype dtype_of(const float*) { return VS_F32; }
constexpr vs_dtype dtype_of(const int8_t*) { return VS_I8; }
constexpr vs_dtype dtype_of(const uint8_t*) { return VS_U8; }
constexpr vs_dtype dtype_of(const int32_t*) { return VS_I32; }

template <class Range>
concept Elements = requires(const Range& range) {
  dtype_of(std::data(range));
};

}  // namespace detail

// ---- Arguments and results. Vectors, Ids and Buffer are views: they own nothing. ----

// `query` is one vector, and `{queries, dimension}` is many, back to back. Either is a contiguous
// range of float, int8_t, uint8_t or int32_t; other types are given by pointer.
struct Vectors {
  template <detail::Elements Range>
  Vectors(const Range& one) : Vectors(one, std::size(one)) {}
  template <detail::Elements Range>
  Vectors(const Range& many, size_t length)
      : Vectors(detail::dtype_of(std::data(many)), std::data(many),
                length == 0 ? 0 : std::size(many) / length, length) {
    detail::require(count * length == std::size(many),
                    "the number of elements is not a multiple of the dimension");
  }
  Vectors(vs_dtype type, const void* elements, size_t vector_count, size_t length)
      : dtype(type), data(elements), count(vector_count), dimension(static_cast<uint32_t>(length)) {
    detail::require(dimension == length, "the dimension is above VS_MAX_DIMENSION");
  }

  vs_dtype dtype;
  const void* data;
  size_t count;
  uint32_t dimension;
};

// Ids or row numbers: a contiguous range of int64_t, or a list in braces.
struct Ids : std::span<const int64_t> {
  using std::span<const int64_t>::span;
  Ids(std::span<const int64_t> ids) : span(ids) {}
  Ids(std::initializer_list<int64_t> ids) : span(ids.begin(), ids.size()) {}
};

// Any writable contiguous range. Its size in bytes must be exactly that of the result.
class Buffer {
 public:
  template <class Range>
  requires requires(Range& range) { std::as_writable_bytes(std::span(range)); }
  // NOLINTNEXTLINE(bugprone-forwarding-reference-overload): the constraint rules out copies.
  Buffer(Range&& range) : bytes_(std::as_writable_bytes(std::span(range))) {}

  void* holding(size_t count, size_t bytes_each) const {
    detail::require(
        bytes_each != 0 && bytes_.size() % bytes_each == 0 && bytes_.size() / bytes_each == count,
        "the buffer's size is not that of the result; check its length and its type");
    return bytes_.data();
  }

 private:
  std::span<std::byte> bytes_;
};

inline void convert(Vectors source, vs_dtype to, Buffer target) {
  const size_t count = source.count * source.dimension;
  detail::call(vs_convert, source.dtype, source.data, to, target.holding(count, vs_dtype_bytes(to)),
               count);
}

inline std::vector<float> to_floats(Vectors source) {
  std::vector<float> floats(source.count * source.dimension);
  convert(source, VS_F32, floats);
  return floats;
}

// Consecutive rows of a scan, as stored. They need not be aligned.
struct Rows {
  std::span<const int64_t> ids;
  const std::byte* data;
  size_t stride_bytes;
  size_t row_bytes;

  size_t size() const { return ids.size(); }
  std::span<const std::byte> operator[](size_t row) const {
    return {data + row * stride_bytes, row_bytes};
  }
};

struct Hit {
  int64_t id;
  float score;
  bool operator==(const Hit&) const = default;
};

struct Results {
  uint32_t k = 0;
  std::vector<int64_t> ids;  // k for each query, best first, padded with -1
  std::vector<float> scores;
  uint64_t vectors_read = 0;
  uint64_t requests = 0;
  uint64_t bytes_read = 0;

  // What one of the queries found, without the padding.
  std::vector<Hit> hits(size_t query = 0) const {
    std::vector<Hit> found;
    for (size_t i = query * k; i < (query + 1) * k && ids.at(i) >= 0; ++i) {
      found.push_back({ids[i], scores[i]});
    }
    return found;
  }
};

// Throw from it to cancel the work.
using Progress = std::function<void(std::string_view stage, uint64_t done, uint64_t total)>;

struct RerankOptions {
  vs_metric metric = VS_L2;
  uint32_t threads = 1;  // 0 for every core
  Progress progress{};
};

// For ef, epsilon and oversample, -1 takes the value from the configuration.
struct SearchOptions {
  bool exact = false;
  int32_t ef = -1;
  float epsilon = -1;
  float oversample = -1;
  std::optional<std::span<const int64_t>> allowed_ids{};
  std::function<bool(int64_t id)> filter{};  // called from every thread of the search
  uint32_t threads = 1;                      // 0 for every core
  Progress progress{};
};

namespace detail {

inline auto optional_progress(const Progress& progress) {
  return [&progress](const char* stage, uint64_t done, uint64_t total) {
    if (progress) progress(stage, done, total);
  };
}

// Has `run` answer a batch that reports to `relay`, a Callback for progress.
template <class ProgressCallback, class Run>
Results answer(Vectors queries, uint32_t k, uint32_t threads, ProgressCallback& relay, Run run) {
  require(k >= 1 && k <= VS_MAX_K, "k must be from 1 to VS_MAX_K");
  std::vector<float> widened;
  if (queries.dtype != VS_F32) widened = to_floats(queries);
  Results results{k, std::vector<int64_t>(queries.count * k),
                  std::vector<float>(queries.count * k)};
  auto batch = defaults(vs_query_batch_init);
  batch.dimension = queries.dimension;
  batch.queries = widened.empty() ? static_cast<const float*>(queries.data) : widened.data();
  batch.query_count = queries.count;
  batch.k = k;
  batch.threads = threads;
  batch.ids = results.ids.data();
  batch.scores = results.scores.data();
  batch.progress = ProgressCallback::thunk;
  batch.progress_context = &relay;
  run(&batch);
  results.vectors_read = batch.vectors_read;
  results.requests = batch.requests;
  results.bytes_read = batch.bytes_read;
  return results;
}

template <class Visit, class Function, class... Arguments>
void scan(size_t row_bytes, Visit& visit, Function function, Arguments... arguments) {
  Callback callback([&](const vs_rows* rows) {
    visit(Rows{{rows->ids, rows->count},
               static_cast<const std::byte*>(rows->data),
               rows->stride_bytes,
               row_bytes});
  });
  callback.call(function, arguments..., vs_rows_fn{decltype(callback)::thunk}, &callback);
}

}  // namespace detail

// ---- The host ----

struct HostOptions {
  bool use_environment = false;  // VECSTORE_CONFIG stands in for an empty config_file
  std::string config_file{};
  std::string config_text{};
  std::vector<std::string> overrides{};  // each like "backend.direct=off"
  // Has the task run exactly once, on any thread; or throws, and the caller does the work.
  std::function<void(std::function<void()> task)> executor{};
  uint32_t executor_concurrency = 0;
  // Called from any thread. What it throws is dropped.
  std::function<void(int32_t level, std::string_view message)> log{};
};

struct BackendReport {
  std::string name;
  int32_t state = VS_BACKEND_UNTRIED;
  std::string reason;
  std::string library_version;
  vs_direct direct = VS_DIRECT_OFF;
  uint32_t direct_alignment = 0;
};

class Host : public detail::Handle<vs_host, vs_host_close> {
 public:
  Host() : Host(HostOptions{}) {}
  explicit Host(HostOptions options) {
    const auto kept = std::make_shared<HostOptions>(std::move(options));
    std::vector<const char*> overrides;
    overrides.reserve(kept->overrides.size());
    for (const std::string& text : kept->overrides) overrides.push_back(text.c_str());
    auto given = detail::defaults(vs_host_options_init);
    given.use_environment = kept->use_environment ? 1 : 0;
    if (!kept->config_file.empty()) given.config_file = kept->config_file.c_str();
    if (!kept->config_text.empty()) given.config_text = kept->config_text.c_str();
    given.overrides = overrides.data();
    given.override_count = static_cast<uint32_t>(overrides.size());
    if (kept->executor) given.executor = execute;
    given.executor_concurrency = kept->executor_concurrency;
    if (kept->log) given.log = log;
    given.executor_context = given.log_context = kept.get();
    open(kept, vs_host_open, &given);
  }

  vs_counters counters() const { return detail::describe<vs_counters>(vs_host_counters, handle()); }

  std::vector<BackendReport> backends() const { return reports(vs_host_backends); }

  BackendReport probe(const std::string& backend, const std::string& path) const {
    return reports(vs_host_probe, backend.c_str(), path.c_str()).at(0);
  }

 private:
  static int32_t execute(void* context, void (*task)(void*), void* argument) noexcept {
    return detail::Relay().run(
        [&] { static_cast<HostOptions*>(context)->executor([=] { task(argument); }); });
  }

  static void log(void* context, int32_t level, const char* message) noexcept {
    detail::Relay().run([&] { static_cast<HostOptions*>(context)->log(level, message); });
  }

  template <class Function, class... Arguments>
  std::vector<BackendReport> reports(Function function, Arguments... arguments) const {
    std::vector<BackendReport> found;
    detail::Callback callback([&](const vs_backend_report* report) {
      found.push_back({report->name, report->state, report->reason, report->library_version,
                       report->direct, report->direct_alignment});
    });
    callback.call(function, handle(), arguments..., vs_backend_fn{decltype(callback)::thunk},
                  &callback);
    return found;
  }
};

// ---- A vector file, read in place ----

// With dimension 0 the layout comes from the file. Otherwise this describes raw rows.
struct FileOptions {
  uint32_t dimension = 0;
  vs_dtype dtype = VS_F32;
  uint64_t offset_bytes = 0;
  uint64_t stride_bytes = 0;  // 0 if rows lie back to back
  int64_t row_count = -1;     // -1 for all up to the end of the file
};

class File : public detail::Handle<vs_file, vs_file_close> {
 public:
  File(const Host& host, const std::string& path, const FileOptions& options = {}) {
    auto given = detail::defaults(vs_file_options_init);
    given.dimension = options.dimension;
    given.dtype = options.dtype;
    given.offset_bytes = options.offset_bytes;
    given.stride_bytes = options.stride_bytes;
    given.row_count = options.row_count;
    open(callbacks_of(host), vs_file_open, host.handle(), path.c_str(), &given);
    const vs_file_info opened = info();
    row_bytes_ = size_t{opened.dimension} * vs_dtype_bytes(opened.dtype);
  }

  vs_file_info info() const { return detail::describe<vs_file_info>(vs_file_describe, handle()); }
  size_t row_bytes() const noexcept { return row_bytes_; }

  // As stored.
  void read(Ids rows, Buffer vectors) const {
    detail::call(vs_file_read, handle(), rows.data(), rows.size(),
                 vectors.holding(rows.size(), row_bytes_));
  }

  // As floats, whatever is stored.
  std::vector<float> read(Ids rows) const {
    std::vector<std::byte> stored(rows.size() * row_bytes_);
    read(rows, stored);
    const vs_file_info shape = info();
    return to_floats({shape.dtype, stored.data(), rows.size(), shape.dimension});
  }

  // Calls visit(const Rows&).
  template <class Visit>
  void scan(int64_t first_row, uint64_t count, Visit&& visit) const {
    detail::scan(row_bytes_, visit, vs_file_scan, handle(), first_row, count);
  }

  // `candidates` holds the same number of rows for each query.
  Results rerank(Vectors queries, Ids candidates, uint32_t k,
                 const RerankOptions& options = {}) const {
    const size_t each = queries.count == 0 ? 0 : candidates.size() / queries.count;
    detail::require(each * queries.count == candidates.size(),
                    "each query needs the same number of candidates; pad with -1");
    detail::Callback relay(detail::optional_progress(options.progress));
    return detail::answer(queries, k, options.threads, relay, [&](vs_query_batch* batch) {
      relay.call(vs_file_rerank, handle(), options.metric, candidates.data(), each, batch);
    });
  }

  // Returns how many bytes stayed in the page cache.
  uint64_t evict() const {
    uint64_t cached_bytes = 0;
    detail::call(vs_file_evict, handle(), &cached_bytes);
    return cached_bytes;
  }

 private:
  size_t row_bytes_ = 0;
};

class Reader : public detail::Handle<vs_reader, vs_reader_close> {
 public:
  explicit Reader(const Host& host) { open(callbacks_of(host), vs_reader_open, host.handle()); }

  // Both return how many rows from the front are now on their way.
  uint64_t prefetch(const File& file, int64_t first_row, uint64_t count) {
    uint64_t started = 0;
    detail::call(vs_reader_prefetch, handle(), file.handle(), first_row, count, &started);
    return started;
  }
  uint64_t prefetch(const File& file, Ids rows) {
    uint64_t started = 0;
    detail::call(vs_reader_prefetch_rows, handle(), file.handle(), rows.data(), rows.size(),
                 &started);
    return started;
  }

  void read(const File& file, int64_t first_row, uint64_t count, Buffer vectors) {
    detail::call(vs_reader_read, handle(), file.handle(), first_row, count,
                 vectors.holding(count, file.row_bytes()));
  }

  // Calls visit(size_t i, std::span<const std::byte> vector) for row rows[i] of files[i].
  template <class Visit>
  void visit(std::span<const File* const> files, Ids rows, Visit&& visit) {
    detail::require(files.size() == rows.size(), "each row needs its file");
    std::vector<vs_file*> handles;
    handles.reserve(files.size());
    for (const File* file : files) handles.push_back(file->handle());
    detail::Callback callback([&](uint64_t position, const void* vector) {
      visit(size_t{position},
            std::span(static_cast<const std::byte*>(vector), files[position]->row_bytes()));
    });
    callback.call(vs_reader_visit, handle(), handles.data(), rows.data(), rows.size(),
                  vs_row_fn{decltype(callback)::thunk}, &callback);
  }
};

// ---- A collection ----

class Collection : public detail::Handle<vs_collection, vs_collection_close> {
 public:
  Collection(const Host& host, const std::string& directory) {
    open(callbacks_of(host), vs_collection_open, host.handle(), directory.c_str());
  }

  // The latest commit. This object keeps its own.
  [[nodiscard]] Collection latest() const {
    Collection result;
    result.open(callbacks_of(*this), vs_collection_refresh, handle());
    return result;
  }

  vs_collection_info info() const {
    return detail::describe<vs_collection_info>(vs_collection_describe, handle());
  }
  size_t row_bytes() const {
    const vs_collection_info shape = info();
    return size_t{shape.dimension} * vs_dtype_bytes(shape.dtype);
  }

  Results search(Vectors queries, uint32_t k, const SearchOptions& options = {}) const {
    // A filter cannot stop the search, so the next report of progress does it after an exception.
    detail::Callback relay(detail::optional_progress(options.progress));
    Filter filter{relay, options.filter};
    auto given = detail::defaults(vs_search_options_init);
    given.exact = options.exact ? 1 : 0;
    given.ef = options.ef;
    given.epsilon = options.epsilon;
    given.oversample = options.oversample;
    if (options.allowed_ids) {
      given.allowed_ids = options.allowed_ids->data();
      given.allowed_count = static_cast<int64_t>(options.allowed_ids->size());
    }
    if (options.filter) given.filter = Filter::thunk;
    given.filter_context = &filter;
    return detail::answer(queries, k, options.threads, relay, [&](vs_query_batch* batch) {
      relay.call(vs_collection_search, handle(), &given, batch);
    });
  }

  // As stored.
  void get(Ids ids, Buffer vectors) const {
    detail::call(vs_collection_get, handle(), ids.data(), ids.size(),
                 vectors.holding(ids.size(), row_bytes()));
  }

  // As floats, whatever is stored.
  std::vector<float> get(Ids ids) const {
    std::vector<std::byte> stored(ids.size() * row_bytes());
    get(ids, stored);
    const vs_collection_info shape = info();
    return to_floats({shape.dtype, stored.data(), ids.size(), shape.dimension});
  }

  // One for each id; empty for -1 and where none was stored.
  std::vector<std::string> payloads(Ids ids) const {
    std::vector<std::string> found(ids.size());
    detail::Callback callback([&](uint64_t position, const void* data, uint64_t bytes) {
      if (bytes > 0) found[position].assign(static_cast<const char*>(data), bytes);
    });
    callback.call(vs_collection_payloads, handle(), ids.data(), ids.size(),
                  vs_payload_fn{decltype(callback)::thunk}, &callback);
    return found;
  }

  // The live ids, ascending.
  std::vector<int64_t> ids() const {
    std::vector<int64_t> live(info().row_count);
    detail::call(vs_collection_ids, handle(), live.data(), live.size());
    return live;
  }

  // Calls visit(const Rows&).
  template <class Visit>
  void scan(Visit&& visit) const {
    detail::scan(row_bytes(), visit, vs_collection_scan, handle());
  }

  void verify(const Progress& progress = {}) const {
    detail::Callback relay(detail::optional_progress(progress));
    relay.call(vs_collection_verify, handle(), vs_progress_fn{decltype(relay)::thunk}, &relay);
  }

  // Returns how many bytes stayed in the page cache.
  uint64_t evict() const {
    uint64_t cached_bytes = 0;
    detail::call(vs_collection_evict, handle(), &cached_bytes);
    return cached_bytes;
  }

 private:
  struct Filter {
    static int32_t thunk(void* context, int64_t id) noexcept {
      auto& self = *static_cast<Filter*>(context);
      bool allowed = false;
      self.relay.run([&] { allowed = self.allows(id); });
      return allowed ? 1 : 0;
    }

    detail::Relay& relay;
    const std::function<bool(int64_t)>& allows;
  };

  Collection() = default;
};

// 0 takes a value from the collection. A new one needs a dimension, and defaults to VS_F32 and
// VS_L2.
struct WriterOptions {
  uint32_t dimension = 0;
  vs_dtype dtype = 0;
  vs_metric metric = 0;
  uint32_t threads = 0;  // 0 for every core
  Progress progress{};
};

// Destroying it discards what was not committed.
class Writer : public detail::Handle<vs_writer, vs_writer_close> {
 public:
  Writer(const Host& host, const std::string& directory, const WriterOptions& options = {}) {
    const auto kept = std::make_shared<Kept>(callbacks_of(host), options.progress);
    relay_ = &kept->progress;
    auto given = detail::defaults(vs_writer_options_init);
    given.dimension = options.dimension;
    given.dtype = options.dtype;
    given.metric = options.metric;
    given.threads = options.threads;
    if (options.progress) given.progress = detail::Callback<Progress>::thunk;
    given.progress_context = &kept->progress;
    open(kept, vs_writer_open, host.handle(), directory.c_str(), &given);
  }

  // Returns the id of the first vector. Without ids, rows are numbered on from the highest id ever
  // used. `payloads` is a range of strings or string views.
  template <class Payloads = std::initializer_list<std::string_view>>
  int64_t add(Vectors vectors, Ids ids = {}, const Payloads& payloads = {}) {
    std::vector<const void*> payload_data;
    std::vector<uint64_t> payload_bytes;
    for (const std::string_view payload : payloads) {
      payload_data.push_back(payload.data());
      payload_bytes.push_back(payload.size());
    }
    detail::require(ids.empty() || ids.size() == vectors.count, "give one id for each vector");
    detail::require(payload_data.empty() || payload_data.size() == vectors.count,
                    "give one payload for each vector");
    vs_add_batch batch{};
    batch.size = sizeof batch;
    batch.dimension = vectors.dimension;
    batch.count = vectors.count;
    batch.vectors = vectors.data;
    batch.dtype = vectors.dtype;
    if (!ids.empty()) batch.ids = ids.data();
    if (!payload_data.empty()) batch.payloads = payload_data.data();
    batch.payload_bytes = payload_bytes.data();
    relay_->call(vs_writer_add, handle(), &batch);
    return batch.first_id;
  }

  // Returns how many of the ids were there.
  uint64_t remove(Ids ids) {
    uint64_t deleted = 0;
    relay_->call(vs_writer_delete, handle(), ids.data(), ids.size(), &deleted);
    return deleted;
  }

  void commit() { relay_->call(vs_writer_commit, handle()); }
  void merge() { relay_->call(vs_writer_merge, handle()); }

 private:
  struct Kept {
    Kept(std::shared_ptr<void> of_host, Progress report)
        : host_callbacks(std::move(of_host)), progress(std::move(report)) {}

    std::shared_ptr<void> host_callbacks;
    detail::Callback<Progress> progress;
  };

  detail::Relay* relay_;
};

}  // namespace vecstore

#endif  // VECSTORE_VECSTORE_HPP
