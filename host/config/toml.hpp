// TOML as a flat list of keys, so that only one source file sees the parser.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace vs {

struct TomlEntry {
  struct EmptyTable {};
  struct Other {};  // a date, a time, or a list of anything but strings
  using Strings = std::vector<std::string>;
  using Value = std::variant<Other, EmptyTable, bool, int64_t, double, std::string, Strings>;

  std::string key;  // with its tables: "backend.io_uring.sqpoll"
  Value value;
  std::string origin;  // "app.toml:7"

  template <class T>
  const T* get() const {
    return std::get_if<T>(&value);
  }
};

// In the order of their lines. `name` stands for the text in origins and in VS_BAD_CONFIG errors.
std::vector<TomlEntry> parse_toml(std::string_view bytes, const std::string& name);
std::vector<TomlEntry> read_toml(const std::string& path);

}  // namespace vs
