#include "config/spelling.hpp"

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

namespace vs {

size_t edit_distance(std::string_view from, std::string_view to) {
  constexpr size_t kLongestCompared = 128;
  const std::string a = lower_case(from.substr(0, kLongestCompared));
  const std::string b = lower_case(to.substr(0, kLongestCompared));
  std::vector<size_t> older(b.size() + 1);
  std::vector<size_t> old(b.size() + 1);
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (size_t i = 1; i <= a.size(); ++i) {
    older.swap(old);
    old.swap(row);
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({old[j] + 1, row[j - 1] + 1, old[j - 1] + (a[i - 1] != b[j - 1] ? 1 : 0)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], older[j - 2] + 1);
      }
    }
  }
  return row.back();
}

const std::string& nearest_spelling(std::string_view word, std::span<const std::string> known) {
  return *std::ranges::min_element(known, {}, [&](const std::string& candidate) {
    return std::pair(edit_distance(word, candidate), !candidate.starts_with(word));
  });
}

std::string join(std::span<const std::string> words, std::string_view separator) {
  std::string text;
  for (const std::string& word : words) {
    if (&word != words.data()) text += separator;
    text += word;
  }
  return text;
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return lower;
}

std::string_view trim(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t") + 1);
}

}  // namespace vs
