// Plain string helpers for the models, which share no code with the parsers.
#pragma once

#include <algorithm>
#include <cctype>
#include <cstring>
#include <string>
#include <vector>

namespace properties {

inline std::string trimmed(const std::string &text) {
  const char *spaces = " \t\n\v\f\r";
  const size_t first = text.find_first_not_of(spaces);
  if (first == std::string::npos) return "";
  return text.substr(first, text.find_last_not_of(spaces) - first + 1);
}

inline std::string trimmed_lower(const std::string &text) {
  std::string word = trimmed(text);
  for (char &c : word) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return word;
}

// Whether `write(buffer, capacity)` cuts `whole` short as snprintf would. The buffer has the exact
// size, so that a sanitizer sees an overrun.
template <class Write>
bool truncates_like_snprintf(const std::string &whole, size_t capacity, Write write) {
  std::vector<char> buffer(capacity, '#');
  if (write(buffer.data(), capacity) != whole.size()) return false;
  const size_t kept = std::min(whole.size() + 1, capacity);
  return capacity == 0 ||
         (buffer[kept - 1] == '\0' && std::memcmp(buffer.data(), whole.data(), kept - 1) == 0);
}

}  // namespace properties
