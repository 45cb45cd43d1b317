// What a command is, and the flags that all of them share.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cli/frame/arguments.hpp"

namespace vecstore {
class Host;
struct HostOptions;
}  // namespace vecstore

namespace vs::cli {

constexpr int kExitSuccess = 0;
constexpr int kExitFailure = 1;
constexpr int kExitUsage = 2;

struct CommonOptions {
  std::string config_file;
  std::vector<std::string> settings;  // each --set
  std::string backend;                // empty if not given
  std::string direct;                 // empty if not given
  std::optional<uint32_t> threads;    // 0 for every core
  bool json = false;

  void declare(Arguments& arguments);

  // Applies the flags in their documented order, and sends warnings to standard error.
  vecstore::HostOptions host_options() const;
  // A setting that the flags got wrong is a UsageError.
  vecstore::Host open_host() const;
};

class Command {
 public:
  virtual ~Command() = default;
  virtual void declare(Arguments& arguments) = 0;
  // Returns the exit status. An exception is printed, and makes it 2 if a UsageError, else 1.
  virtual int run(const CommonOptions& common) = 0;
};

// A word of the command line: a command, or a group of further words.
struct CommandEntry {
  std::string name;
  std::string summary;
  std::shared_ptr<Command> command;
  std::vector<CommandEntry> subcommands;
};

}  // namespace vs::cli
