#include "json.hpp"

#include <array>
#include <cstdio>

#include "table.hpp"

namespace ptrkind::cli {
namespace {

constexpr char32_t kReplacement = 0xfffd;

// Removes one character from the front, or one byte if that is not valid UTF-8.
char32_t take_character(std::string_view &bytes) {
  const auto lead = static_cast<unsigned char>(bytes.front());
  bytes.remove_prefix(1);
  if (lead < 0x80) return lead;
  if (lead < 0xc0 || lead >= 0xf8) return kReplacement;
  const std::size_t tail = lead < 0xe0 ? 1 : lead < 0xf0 ? 2 : 3;
  if (bytes.size() < tail) return kReplacement;
  char32_t character = lead & (0x3fU >> tail);
  for (const char byte : bytes.substr(0, tail)) {
    if ((byte & 0xc0) != 0x80) return kReplacement;
    character = character << 6 | static_cast<char32_t>(byte & 0x3f);
  }
  constexpr std::array<char32_t, 4> kLeast = {0, 0x80, 0x800, 0x10000};
  const bool surrogate = character >= 0xd800 && character <= 0xdfff;
  if (character < kLeast[tail] || character > 0x10ffff || surrogate) return kReplacement;
  bytes.remove_prefix(tail);
  return character;
}

std::string escape(char32_t unit) {
  std::array<char, 12> text{};
  std::snprintf(text.data(), text.size(), "\\u%04x", static_cast<unsigned>(unit));
  return text.data();
}

}  // namespace

Json Json::decimal(double value) { return Json(one_decimal(value)); }

Json Json::string(std::string_view bytes) {
  std::string text = "\"";
  while (!bytes.empty()) {
    const char32_t character = take_character(bytes);
    if (character == '"' || character == '\\') text += '\\';
    if (character >= ' ' && character <= '~') {
      text += static_cast<char>(character);
    } else if (character < 0x10000) {
      text += escape(character);
    } else {
      text += escape(0xd800 + ((character - 0x10000) >> 10)) + escape(0xdc00 + (character & 0x3ff));
    }
  }
  return Json(text + '"');
}

Json &Json::push(const Json &element) {
  members_.push_back(element.text());
  return *this;
}

Json &Json::set(std::string_view key, const Json &value) {
  members_.push_back(string(key).text() + ": " + value.text());
  return *this;
}

std::string Json::text() const {
  if (members_.empty()) return token_;
  std::string text(1, token_.front());
  for (const std::string &member : members_) {
    text += text.size() == 1 ? "\n  " : ",\n  ";
    for (const char character : member) {
      text += character;
      if (character == '\n') text += "  ";
    }
  }
  return text + '\n' + token_.back();
}

}  // namespace ptrkind::cli
