#include <sys/wait.h>

#include <array>
#include <cstdio>
#include <filesystem>

#include "plugins/variants.hpp"

namespace vs::test {
namespace {

const std::string kFaultyDir = VECSTORE_BUILD_DIR "/tests/plugins/";

struct Checked {
  int status;
  std::string output;  // both streams
};

Checked check_plugin(const std::string& file, const std::string& flags = "") {
  const ScratchDir scratch;
  const std::string command = "'" VECSTORE_BUILD_DIR "/bin/vecstore' check-plugin '" + file +
                              "' --dir '" + scratch.path() + "' " + flags + " 2>&1";
  FILE* pipe = popen(command.c_str(), "r");
  std::string output;
  std::array<char, 4096> part{};
  while (const size_t bytes = fread(part.data(), 1, part.size(), pipe)) {
    output.append(part.data(), bytes);
  }
  const int status = pclose(pipe);
  EXPECT_TRUE(std::filesystem::is_empty(scratch.path()));
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, output};
}

using CheckPluginAccepts = VariantTest;

TEST_P(CheckPluginAccepts, Ours) {
  const Variant& variant = GetParam();
  std::string flags = variant.direct ? "--json --direct on" : "--json --direct off";
  if (!variant.option.empty()) {
    flags += cat(" --set backend.", variant.backend, '.', variant.option, '=', variant.value);
  }
  const Checked checked = check_plugin(subject_.object_path, flags + " --timeout 60");
  EXPECT_EQ(checked.status, 0) << checked.output;
  EXPECT_MENTIONS(checked.output, R"("name":"manifest","reads":"","result":"passed")");
  EXPECT_MENTIONS(checked.output,
                  cat(R"("name":"random batches","reads":")",
                      variant.direct ? "direct" : "buffered", R"(","result":"passed")"));
}

INSTANTIATE_TEST_SUITE_P(Backends, CheckPluginAccepts, testing::ValuesIn(all_variants()),
                         variant_name);

struct Defect {
  const char* name;
  const char* verdict;
};

using CheckPluginRejects = testing::TestWithParam<Defect>;

TEST_P(CheckPluginRejects, ABackendThat) {
  const std::string defect = GetParam().name;
  const bool is_slow = defect == "hangs" || defect == "never_signals" || defect == "loses";
  const Checked checked =
      check_plugin(kFaultyDir + "faulty.toml",
                   "--set backend.faulty.defect=" + defect + (is_slow ? " --timeout 1" : ""));
  EXPECT_EQ(checked.status, 1);
  EXPECT_MENTIONS(checked.output, GetParam().verdict);
}

INSTANTIATE_TEST_SUITE_P(
    Defects, CheckPluginRejects,
    testing::Values(Defect{"wrong_bytes", "wrong bytes"}, Defect{"loses", "completion was lost"},
                    Defect{"repeats", "completed twice"}, Defect{"overruns", "past its place"},
                    Defect{"hides_the_end", "not ENODATA"},
                    Defect{"ignores_stride", "ignores the stride"},
                    Defect{"leaks", "still open after destroy"}, Defect{"prints", "hello"},
                    Defect{"crashes", "killed by signal"}, Defect{"exits", "exited"},
                    Defect{"hangs", "did not finish"},
                    Defect{"never_signals", "signal that did not come"}),
    [](const auto& each) { return std::string(each.param.name); });

TEST(CheckPlugin, AcceptsTheFaultyBackendWithoutADefect) {
  const Checked checked = check_plugin(kFaultyDir + "libvecstore_faulty.so");
  EXPECT_EQ(checked.status, 0) << checked.output;
}

TEST(CheckPlugin, ExplainsWhatIsNoBackend) {
  for (const auto& [file, reason] :
       {std::pair{VECSTORE_BUILD_DIR "/lib/libvecstore.so", "does not export vs_plugin_entry"},
        {VECSTORE_SOURCE_DIR "/CMakeLists.txt", "cannot be loaded"},
        {VECSTORE_BUILD_DIR "/missing.so", "No such file"}}) {
    const Checked checked = check_plugin(file);
    EXPECT_EQ(checked.status, 1);
    EXPECT_MENTIONS(checked.output, reason);
  }
}

}  // namespace
}  // namespace vs::test
