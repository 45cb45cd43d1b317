#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "config/settings.hpp"

namespace vs {

// Applied over the defaults in this order.
struct SettingsSources {
  std::optional<std::string> file;
  std::optional<std::string> text;
  std::vector<std::string> overrides;  // each "key=value"; a string needs no quotes
};

// An unknown key or a bad value is VS_BAD_CONFIG, with its origin and the nearest valid spelling.
Settings load_settings(const SettingsSources& sources);

// Every key but those of the plugins' tables.
std::vector<std::string> setting_keys();

// Letters, digits, '_' and '-', so that a name is safe in a path and in a dotted key.
bool is_backend_name(std::string_view name);

}  // namespace vs
