// Fails each allocation of opening, searching, committing and merging in turn. The calls are to the
// C functions, so that every allocation is the library's.
#include <array>
#include <cerrno>
#include <filesystem>

#include "collection/fixture.hpp"
#include "support/allocation.hpp"

namespace vs::test {
namespace {

size_t count_descriptors() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
}

// The parameter says whether memory stays exhausted after the first failure.
class AllocationSweep : public CollectionTest, public testing::WithParamInterface<bool> {
 protected:
  AllocationSweep() {
    // Without threads, and so with every allocation on this one.
    host_ = Host({.overrides = {"backend.order=builtin", "backend.direct=off"},
                  .executor = [](const std::function<void()>& task) { task(); }});
    commit_rows(host_, path_, make_rows(0, 6));
    commit_rows(host_, path_, make_rows(6, 6));
  }

  // `check` is told whether `body` succeeded.
  void sweep(const std::function<vs_status()>& body, const std::function<void(bool)>& check) {
    const size_t descriptor_count = count_descriptors();
    uint64_t failing = 0;
    for (bool has_failed = true; has_failed;) {
      fail_allocations(++failing, GetParam());
      const vs_status status = body();
      allow_allocations();
      has_failed = allocation_count() >= failing;
      SCOPED_TRACE(testing::Message() << "allocation " << failing << ": " << error_.message);
      ASSERT_TRUE(status == VS_OK ||
                  (has_failed && (status == VS_NO_MEMORY || error_.os_errno == ENOMEM)));
      check(status == VS_OK);
      ASSERT_EQ(count_descriptors(), descriptor_count);
      ASSERT_FALSE(HasFailure());
    }
    EXPECT_GT(failing, 10);
  }

  vs_query_batch ask() {
    found_.fill(-1);
    return {.size = sizeof(vs_query_batch),
            .dimension = kDimension,
            .queries = row_.vector.data(),
            .query_count = 1,
            .k = 3,
            .threads = 1,
            .ids = found_.data()};
  }

  vs_status search_on(vs_searcher* searcher, vs_collection* collection,
                      const vs_search_options* options) {
    vs_query_batch batch = ask();
    vs_status status = vs_searcher_search(searcher, collection, options, &batch, 0, -1, &error_);
    vs_completion ended{};
    for (uint32_t count = 0; status == VS_OK && count == 0;) {
      status = vs_searcher_poll(searcher, -1, &ended, 1, &count, &error_);
    }
    return ended.error == nullptr ? status : (error_ = *ended.error).status;
  }

  vs_status search(vs_collection* collection, const vs_search_options* options = nullptr) {
    vs_query_batch batch = ask();
    const vs_status status = vs_collection_search(collection, options, &batch, &error_);
    const auto ignore = [](void*, uint64_t, const void*, uint64_t) { return 0; };
    if (status != VS_OK) return status;
    return vs_collection_payloads(collection, found_.data(), 3, ignore, nullptr, &error_);
  }

  void expect_found() const {
    const std::vector<vecstore::Hit> best = nearest(make_rows(0, 12), row_.vector, 3);
    EXPECT_EQ(found_, (std::array{best[0].id, best[1].id, best[2].id}));
  }

  void sweep_change(vs_status (*publish)(vs_writer*, vs_error*)) {
    const Files original = read_files(path_);
    Rows changed = make_rows(0, 12);
    changed[3] = row_;
    bool is_published = false;
    const auto change = [&] {
      const int64_t id = 3;
      const void* payload = row_.payload.data();
      const uint64_t payload_bytes = row_.payload.size();
      vs_add_batch batch{sizeof batch, kDimension,    1, row_.vector.data(), VS_F32, 0, &id,
                         &payload,     &payload_bytes};
      const vs_writer_options options{.size = sizeof options, .threads = 1};
      vs_writer* writer = nullptr;
      is_published = false;
      vs_status status = vs_writer_open(host_.handle(), path_.c_str(), &options, &writer, &error_);
      if (status == VS_OK) status = vs_writer_add(writer, &batch, &error_);
      if (status == VS_OK) {
        status = publish(writer, &error_);
        is_published = vs_writer_has_changes(writer) == 0;
      }
      vs_writer_close(writer);
      return status;
    };
    sweep(change, [&](bool has_succeeded) {
      EXPECT_TRUE(is_published || !has_succeeded);
      if (read_files(path_) == original) {
        EXPECT_FALSE(is_published);
        return;
      }
      EXPECT_TRUE(read_all(open()) == (is_published ? changed : make_rows(0, 12)));
      write();
      EXPECT_TRUE(has_no_debris(host_, path_));
      restore_files(path_, original);
    });
  }

  Row row_ = make_row(100);
  std::array<int64_t, 3> found_{};
  vs_error error_{};
};

TEST_P(AllocationSweep, ASearcherFailsCleanly) {
  const Collection collection = open();
  search(collection.handle());  // opens what the host keeps
  auto options = vecstore::detail::defaults(vs_search_options_init);
  const auto open_and_search = [&] {
    vs_searcher* searcher = nullptr;
    vs_status status = vs_searcher_open(host_.handle(), 2, &searcher, &error_);
    for (options.exact = 0; options.exact < 2 && status == VS_OK; ++options.exact) {
      status = search_on(searcher, collection.handle(), &options);
    }
    vs_searcher_close(searcher);
    return status;
  };
  sweep(open_and_search, [&](bool has_succeeded) {
    if (has_succeeded) expect_found();
  });
}

using SteadyState = AllocationSweep;

TEST_F(SteadyState, AQueryAllocatesNothing) {
  commit_rows(host_, path_, with_columns(make_rows(100, 3000)));
  const std::string_view sql = "_id <> 5";
  const vs_filter where = {sizeof where, 0, {sql.data(), sql.size()}, nullptr};
  auto options = vecstore::detail::defaults(vs_search_options_init);
  for (const std::string resident : {"codes", "router"}) {
    const Host host({.overrides = {"index.resident=" + resident}});
    const Collection collection(host, path_);
    const vecstore::Searcher searcher(host);
    const auto allocations_of_both = [&] {
      const uint64_t before = allocation_count();
      vs_query_batch batch = ask();
      EXPECT_EQ(vs_collection_search(collection.handle(), &options, &batch, &error_), VS_OK);
      EXPECT_EQ(search_on(searcher.handle(), collection.handle(), &options), VS_OK);
      return allocation_count() - before;
    };
    for (const vs_filter* filter : {static_cast<const vs_filter*>(nullptr), &where}) {
      options.where = filter;
      EXPECT_GT(allocations_of_both() + allocations_of_both(), 0U);
      EXPECT_EQ(allocations_of_both(), 0U) << resident << (filter != nullptr ? ", filtered" : "");
    }
  }
}

TEST_P(AllocationSweep, OpeningFailsCleanly) {
  const auto open_and_search = [&] {
    vs_collection* collection = nullptr;
    vs_status status = vs_collection_open(host_.handle(), path_.c_str(), &collection, &error_);
    if (status == VS_OK) status = search(collection);
    vs_collection_close(collection);
    return status;
  };
  sweep(open_and_search, [&](bool has_succeeded) {
    if (has_succeeded) expect_found();
  });
}

TEST_P(AllocationSweep, ACollectionOutlivesASearchThatFails) {
  const Collection collection = open();
  ASSERT_EQ(search(collection.handle()), VS_OK);
  auto options = vecstore::detail::defaults(vs_search_options_init);
  options.exact = 1;  // or it would allocate nothing
  sweep([&] { return search(collection.handle(), &options); },
        [&](bool has_succeeded) {
          ASSERT_TRUE(has_succeeded || search(collection.handle()) == VS_OK);
          expect_found();
        });
}

TEST_P(AllocationSweep, ACommitHappensWholeOrNotAtAllAndSaysWhich) {
  sweep_change(vs_writer_commit);
}

TEST_P(AllocationSweep, AMergeLosesNothing) { sweep_change(vs_writer_merge); }

TEST_P(AllocationSweep, AMergeThatACommitStartsLosesNothing) {
  {
    // With the one in the sweep, enough segments for closing to merge them.
    Writer writer(Host({.overrides = {"merge.mode=manual"}}), path_);
    Rows rows = make_rows(7, kFanIn / 2 - 3);
    commit_singly(writer, rows);
  }
  sweep_change(vs_writer_commit);
}

INSTANTIATE_TEST_SUITE_P(OnceOrForGood, AllocationSweep, testing::Bool());

}  // namespace
}  // namespace vs::test
