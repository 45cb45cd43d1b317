// The host against a backend that does exactly what a test says: the builtin one, with faults.
#include <dlfcn.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <map>

#include "backend/builtin.hpp"
#include "support/guest.hpp"
#include "support/sample_file.hpp"
#include "support/scratch_dir.hpp"

namespace vs::test {
namespace {

constexpr const char* kDirectory = VECSTORE_BUILD_DIR "/tests/backend";

enum class Fault { kFail, kAcceptNone, kLoseAll, kRepeat, kInventTag, kReadError, kNoData };

struct ScriptedQueue {
  std::span<std::byte> arena;
  uint32_t in_flight = 0;
  bool failed = false;
};

struct Script {
  vs_plugin plugin;
  vs_vector_store calls;
  Fault fault = Fault::kFail;
  int faulty_call = 0;  // of submit and reap, from 1
  int call_count = 0;
  bool fired = false;
  uint32_t most_accepted = UINT32_MAX;
  int destroy_status = 0;
  std::string label;
  std::map<vs_store_queue*, ScriptedQueue> queues;
  std::vector<ScriptedQueue> destroyed;

  bool fires(std::initializer_list<Fault> possible) {
    if (fired || faulty_call == 0 || call_count < faulty_call) return false;
    return fired = std::ranges::count(possible, fault) > 0;
  }
};

Script* script;

ScriptedQueue& enter(vs_store_queue* handle) {
  ++script->call_count;
  ScriptedQueue& queue = script->queues.at(handle);
  EXPECT_FALSE(queue.failed) << "a queue is used after it has failed";
  return queue;
}

int32_t submit(vs_store_queue* handle, const vs_store_request* requests, uint32_t count,
               uint32_t stride, uint32_t* accepted) {
  ScriptedQueue& queue = enter(handle);
  queue.failed = script->fires({Fault::kFail});
  if (queue.failed) return EIO;
  if (script->fires({Fault::kAcceptNone})) count = 0;
  builtin_backend().submit(handle, requests, std::min(count, script->most_accepted), stride,
                           accepted);
  queue.in_flight += *accepted;
  return 0;
}

// Gives no more than it must, so that a batch is always partly in flight.
int32_t reap(vs_store_queue* handle, uint32_t least, int64_t timeout_us,
             vs_store_completion* completions, uint32_t capacity, uint32_t stride,
             uint32_t* count) {
  ScriptedQueue& queue = enter(handle);
  EXPECT_LE(least, std::min(capacity, queue.in_flight));
  queue.failed = script->fires({Fault::kFail});
  if (queue.failed) return EIO;
  builtin_backend().reap(handle, least, timeout_us, completions, capacity, stride, count);
  queue.in_flight -= *count;
  std::reverse(completions, completions + *count);
  vs_store_completion& last = completions[*count - 1];
  if (*count > 1 && script->fires({Fault::kRepeat})) last = completions[0];
  if (script->fires({Fault::kInventTag})) last.tag = 1'000'000;
  if (script->fires({Fault::kNoData})) last.data = nullptr;
  if (script->fires({Fault::kLoseAll})) *count = 0;
  if (script->fires({Fault::kReadError})) {
    std::memset(const_cast<void*>(last.data), 0, 64);
    last.status = EIO;
  }
  return 0;
}

class Scripted : public testing::Test {
 protected:
  Scripted() {
    script = &script_;
    rewrite({});
    void* object = dlopen((kDirectory + std::string("/libvecstore_scripted.so")).c_str(), RTLD_NOW);
    *static_cast<const vs_plugin**>(dlsym(object, "scripted_plugin")) = &script_.plugin;
  }

  void rewrite(Script fresh) {
    script_ = std::move(fresh);
    script_.plugin = {sizeof(vs_plugin), VS_PLUGIN_ABI, "scripted", nullptr,
                      [](const char*, uint32_t) -> const void* { return &script->calls; }};
    script_.calls = builtin_backend();
    script_.calls.submit = submit;
    script_.calls.reap = reap;
    script_.calls.create = [](const vs_store_setup* setup, vs_store** store, auto* error) {
      if (setup->option_count == 1) script->label = setup->option_values[0];
      return builtin_backend().create(setup, store, error);
    };
    script_.calls.queue_create = [](vs_store* store, uint32_t depth, void* arena, uint64_t bytes,
                                    vs_store_queue** queue, vs_plugin_error* error) {
      const int32_t status =
          builtin_backend().queue_create(store, depth, arena, bytes, queue, error);
      script->queues[*queue] = {{static_cast<std::byte*>(arena), bytes}};
      return status;
    };
    script_.calls.queue_destroy = [](vs_store_queue* queue) {
      script->destroyed.push_back(script->queues.extract(queue).mapped());
      builtin_backend().queue_destroy(queue);
      return script->destroy_status;
    };
  }

  static vecstore::Host make_host(Strings overrides = {}) {
    overrides.insert(
        overrides.begin(),
        {std::string("backend.plugin_dirs=") + kDirectory, "backend.order=scripted",
         "backend.direct=off", "backend.scripted.queue_depth=16", "scan.readahead=512KiB"});
    return host_with(overrides);
  }

  void expect_refused(const std::string& reason) {
    const vecstore::Host host = make_host();
    EXPECT_STREQ(sample_.open(host).info().backend, "builtin");
    EXPECT_HAS(report_of(host, "scripted").reason, reason);
  }

  // A batch, a reader with prefetches and readahead, and a scan.
  void read_in_every_way(const vecstore::Host& host, const vecstore::File& file) const {
    EXPECT_TRUE(sample_.reads_right(file, every(3, 40)));
    vecstore::Reader reader(host);
    reader.prefetch(file, every(9, 12));
    for (const int64_t row : every(9, 12)) EXPECT_TRUE(sample_.reads_right(reader, file, row));
    for (int64_t row = 0; row < 12; ++row) EXPECT_TRUE(sample_.reads_right(reader, file, row));
    EXPECT_TRUE(sample_.scans_right(file, 0, 120));
  }

  Script script_;
  ScratchDir scratch_;
  SampleFile sample_{scratch_ / "rows", 120};
};

TEST_F(Scripted, EveryCallFailsInEveryWayAndTheBytesAreStillRight) {
  for (const Fault fault : {Fault::kFail, Fault::kAcceptNone, Fault::kLoseAll, Fault::kRepeat,
                            Fault::kInventTag, Fault::kReadError, Fault::kNoData}) {
    int call = 0;
    do {
      SCOPED_TRACE(testing::Message() << "fault " << int(fault) << " at call " << ++call);
      rewrite({.fault = fault, .faulty_call = call});
      {
        const vecstore::Host host = make_host();
        read_in_every_way(host, sample_.open(host));
        EXPECT_EQ(host.counters().live_descriptors, 0U);
        for (const auto& [handle, queue] : script_.queues) {
          EXPECT_TRUE(queue.in_flight == 0 && !queue.failed) << "a dirty queue is in the pool";
        }
      }
      ASSERT_TRUE(script_.queues.empty());
    } while (script_.fired && !HasFailure());
    EXPECT_GT(call, 5);
  }
}

TEST_F(Scripted, AFailureHandsTheFileOverAndIsLogged) {
  for (const Fault fault : {Fault::kFail, Fault::kReadError}) {
    rewrite({.fault = fault, .faulty_call = 4});
    std::string log;
    const vecstore::Host host(
        {.overrides = {std::string("backend.plugin_dirs=") + kDirectory, "backend.order=scripted"},
         .log = [&](int32_t level, std::string_view text) {
           if (level == VS_LOG_WARNING) log += text;
         }});
    const vecstore::File file = sample_.open(host);
    read_in_every_way(host, file);
    EXPECT_STREQ(file.info().backend, "builtin");
    EXPECT_EQ(host.counters().fallbacks, 1U);
    EXPECT_HAS(log, "Input/output error");
    EXPECT_HAS(log, "builtin takes over from scripted");
  }
}

TEST_F(Scripted, WithFallbackOffAFailureIsAnErrorAndTheNextCallWorks) {
  for (const Fault fault : {Fault::kFail, Fault::kReadError}) {
    rewrite({.fault = fault, .faulty_call = 4});
    const vecstore::Host host = make_host({"backend.fallback=false"});
    const vecstore::File file = sample_.open(host);
    const vecstore::Error error = error_of([&] { sample_.reads_right(file, every(3, 40)); });
    EXPECT_EQ(error.os_errno(), EIO);
    EXPECT_HAS(error.what(), sample_.path());
    read_in_every_way(host, file);
    EXPECT_STREQ(file.info().backend, "scripted");
  }
}

TEST_F(Scripted, AnArenaThatMayStillBeWrittenIsNeverFreedOrReused) {
  rewrite({.faulty_call = 4, .destroy_status = ETIMEDOUT});
  const vecstore::Host host = make_host({"backend.fallback=false"});
  const vecstore::File file = sample_.open(host);
  error_of([&] { sample_.reads_right(file, every(3, 40)); });
  ASSERT_EQ(script_.destroyed.size(), 1U);
  const ScriptedQueue aborted = script_.destroyed[0];
  EXPECT_GT(aborted.in_flight, 0U);

  ASSERT_EQ(msync(aborted.arena.data(), aborted.arena.size(), MS_ASYNC), 0) << "it is unmapped";
  constexpr std::byte kCanary{0xC5};
  std::ranges::fill(aborted.arena, kCanary);  // as the late reads would
  read_in_every_way(host, file);
  EXPECT_EQ(std::ranges::count(aborted.arena, kCanary), std::ssize(aborted.arena));
}

TEST_F(Scripted, ACancelledBatchIsDrainedBeforeTheCallReturns) {
  const vecstore::Host host = make_host();
  const vecstore::File file = sample_.open(host);
  const auto cancel = [&](size_t, auto) {
    EXPECT_GT(script_.queues.begin()->second.in_flight, 0U);
    throw 1;
  };
  EXPECT_THROW(vecstore::Reader(host).visit(std::vector(40, &file), every(3, 40), cancel), int);
  ASSERT_EQ(script_.queues.size(), 1U);
  EXPECT_EQ(script_.queues.begin()->second.in_flight, 0U);
}

TEST_F(Scripted, RequestsThatAreNotAcceptedAreOfferedAgain) {
  rewrite({.most_accepted = 1});
  const vecstore::Host host = make_host({"backend.fallback=false", "backend.scripted.label=hi"});
  read_in_every_way(host, sample_.open(host));
  EXPECT_EQ(script_.label, "hi");
}

TEST_F(Scripted, ScansLeaveQueriesTheirQueues) {
  const vecstore::Host host = make_host({"backend.scripted.queues=2"});
  const vecstore::File file = sample_.open(host);
  file.scan(0, 100, [&](const vecstore::Rows&) {
    file.scan(0, 100, [&](const vecstore::Rows&) {
      EXPECT_EQ(vecstore::Reader(host).prefetch(file, 0, 1), 1U);
    });
  });
}

TEST_F(Scripted, AnIncompleteOrLyingPluginIsRefused) {
  script_.plugin.abi = VS_PLUGIN_ABI + 1;
  expect_refused("upgrade vecstore");
  rewrite({});
  script_.plugin.capability = [](const char*, uint32_t) -> const void* { return nullptr; };
  expect_refused("lacks revision 1");
  rewrite({});
  script_.calls.reap = nullptr;
  expect_refused("lacks revision 1");
  rewrite({});
  script_.calls.probe = [](vs_store*, const vs_store_request*, void*, vs_plugin_error*) {
    return 0;
  };
  expect_refused("read wrong bytes");
  rewrite({});
  script_.calls.queue_create = [](vs_store*, uint32_t, void*, uint64_t, vs_store_queue**,
                                  vs_plugin_error* error) {
    std::memset(error->message, 'x', sizeof error->message);  // and no NUL
    return ENOMEM;
  };
  expect_refused("xxx");
}

}  // namespace
}  // namespace vs::test
