#pragma once

#include <string>

#include "cli/frame/command.hpp"

namespace vs::cli {

struct ParsedCall {
  Command* command = nullptr;  // null if the call asked for help or the version
  std::string reply;           // which is then this
};

// Stores the arguments in `common` and in the command that they name. Throws UsageError.
ParsedCall parse_call(const CommandEntry& root, CommonOptions& common, const std::string& version,
                      int argc, const char* const* argv);

}  // namespace vs::cli
