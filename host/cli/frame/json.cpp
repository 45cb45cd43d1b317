// The only file that includes nlohmann-json, which is slow to compile.
#include "cli/frame/json.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>

namespace vs::cli {
namespace {

template <class Real>
std::string format_real(Real value) {
  if (!std::isfinite(value)) return "null";
  std::array<char, 32> digits;
  return {digits.begin(), std::to_chars(digits.begin(), digits.end(), value).ptr};
}

bool needs_no_escape(std::string_view bytes) {
  return std::all_of(bytes.begin(), bytes.end(), [](char byte) {
    return byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\';
  });
}

std::string quote(std::string_view bytes, nlohmann::json::error_handler_t on_bad_bytes) {
  if (needs_no_escape(bytes)) return '"' + std::string(bytes) + '"';
  return nlohmann::json(bytes).dump(-1, ' ', false, on_bad_bytes);
}

}  // namespace

Json::Json(float value) : text_(format_real(value)) {}
Json::Json(double value) : text_(format_real(value)) {}
Json::Json(std::string_view value)
    : text_(quote(value, nlohmann::json::error_handler_t::replace)) {}

Json Json::object(std::initializer_list<std::pair<std::string_view, Json>> fields) {
  Json result;
  result.text_ = "{}";
  for (const auto& [key, value] : fields) result.set(key, value);
  return result;
}

Json Json::array() {
  Json result;
  result.text_ = "[]";
  return result;
}

Json& Json::set(std::string_view key, const Json& value) {
  append(Json(key).text_ + ':', value.text_);
  return *this;
}

Json& Json::push(const Json& value) {
  append("", value.text_);
  return *this;
}

void Json::append(std::string_view key_text, std::string_view value_text) {
  const char closer = text_.back();
  text_.pop_back();
  if (text_.size() > 1) text_ += ',';
  text_.append(key_text).append(value_text).push_back(closer);
}

bool is_utf8(std::string_view bytes) {
  using Handler = nlohmann::json::error_handler_t;
  return needs_no_escape(bytes) || quote(bytes, Handler::replace) == quote(bytes, Handler::ignore);
}

std::optional<std::string> find_json_error(std::string_view text) {
  if (nlohmann::json::accept(text)) return std::nullopt;
  try {
    return nlohmann::json::parse(text).type_name();
  } catch (const nlohmann::json::exception& error) {
    // Keeps the cause, without the library's own code and position or its copy of the input.
    std::string_view cause = error.what();
    cause = cause.substr(0, cause.find("; last read"));
    const size_t dash = cause.find(" - ");
    cause.remove_prefix(dash != std::string_view::npos ? dash + 3 : cause.find("] ") + 2);
    return std::string(cause.substr(0, 200));
  }
}

}  // namespace vs::cli
