#include <ptrkind/hint_text.h>

#include "fuzz/properties.hpp"
#include "fuzz/text_model.hpp"

namespace properties {
namespace {

// At most one letter changed, added or dropped, or two neighbours swapped: by trying every edit.
bool one_edit_apart(const std::string &a, const std::string &b) {
  if (a.size() > b.size() + 1 || b.size() > a.size() + 1) return false;
  const auto without = [](std::string word, size_t i) { return word.erase(i, 1); };
  for (size_t i = 0; i <= std::min(a.size(), b.size()); ++i) {
    if (without(a, i) == b || a == without(b, i) || without(a, i) == without(b, i)) return true;
    std::string swapped = a;
    if (i + 1 < a.size()) std::swap(swapped[i], swapped[i + 1]);
    if (swapped == b) return true;
  }
  return false;
}

std::string model_suggestion(const std::string &text) {
  const std::string word = trimmed_lower(text.substr(0, 64));
  for (const char *name : {"none", "auto", "cuda", "cuda-managed", "rocm", "ze-device"}) {
    if (one_edit_apart(word, name)) return name;
  }
  if (word == "hip") return "rocm";
  if (one_edit_apart(word, "managed")) return "cuda-managed";
  return word == "ze" || one_edit_apart(word, "level-zero") ? "ze-device" : "";
}

}  // namespace

const char *check_hint_message(const std::string &text) {
  const auto write = [&](char *buffer, size_t capacity) {
    return ptrkind_hint_message(text.c_str(), PTRKIND_ERROR_BAD_HINT, buffer, capacity);
  };
  char buffer[256];
  if (write(buffer, sizeof buffer) >= sizeof buffer) return "256 bytes suffice";
  const std::string message = buffer;
  if (!std::all_of(message.begin(), message.end(), [](char c) { return c >= ' ' && c <= '~'; })) {
    return "the message is printable ASCII";
  }
  const std::string accepted = "; accepted: none, auto, cuda, cuda-managed, rocm, ze-device";
  const size_t list = message.rfind(accepted);
  if (list == std::string::npos) return "the accepted values are listed";
  const std::string suggestion = model_suggestion(text);
  if (message.substr(list + accepted.size()) !=
      (suggestion.empty() ? "" : "; did you mean \"" + suggestion + "\"?")) {
    return "the suggestion is the model's";
  }
  return truncates_like_snprintf(message, text.size() * 7 % 256, write)
             ? nullptr
             : "the message truncates safely";
}

}  // namespace properties
