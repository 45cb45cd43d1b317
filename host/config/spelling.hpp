#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

namespace vs {

// The insertions, deletions, changes and swaps that turn one word into the other, ignoring case.
size_t edit_distance(std::string_view from, std::string_view to);

// The one of `known`, which is not empty, that is closest to `word`.
const std::string& nearest_spelling(std::string_view word, std::span<const std::string> known);

// "a, b, c".
std::string join(std::span<const std::string> words, std::string_view separator = ", ");

// In ASCII, whatever the locale.
std::string lower_case(std::string_view text);

// Without the blanks at either end.
std::string_view trim(std::string_view text);

}  // namespace vs
