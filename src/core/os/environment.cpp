#include "os/environment.hpp"

#include <pthread.h>
#include <unistd.h>

#include <cstdarg>
#include <cstdio>
#include <cstdlib>

#include <ptrkind/detail/text.h>

#include "os/base.hpp"
#include "os/variables.hpp"

namespace ptrkind::os {
namespace {

using Text = ptrkind_detail_text;

struct Word {
  const char *text;
  unsigned value;
};

constexpr unsigned kCuda = 1U << PTRKIND_BACKEND_CUDA;
constexpr unsigned kHip = 1U << PTRKIND_BACKEND_HIP;
constexpr unsigned kZe = 1U << PTRKIND_BACKEND_ZE;
constexpr unsigned kAll = kCuda | kHip | kZe;

constexpr Word kVendors[] = {{"cuda", kCuda},     {"hip", kHip},       {"rocm", kHip}, {"ze", kZe},
                             {"level_zero", kZe}, {"level-zero", kZe}, {"all", kAll},  {"host", 0}};
constexpr Word kBooleans[] = {{"0", 0}, {"off", 0}, {"no", 0},  {"false", 0},
                              {"1", 1}, {"on", 1},  {"yes", 1}, {"true", 1}};
constexpr Word kUnifiedModes[] = {{"auto", PTRKIND_UNIFIED_AUTO},
                                  {"map", PTRKIND_UNIFIED_MAP},
                                  {"zero-copy", PTRKIND_UNIFIED_ZERO_COPY},
                                  {"zero_copy", PTRKIND_UNIFIED_ZERO_COPY}};

template <size_t Count>
bool parse_word(Text text, const Word (&words)[Count], unsigned &out) {
  for (const Word &word : words) {
    if (!ptrkind_detail_is_word(text, word.text)) continue;
    out = word.value;
    return true;
  }
  return false;
}

bool parse_backends(Text text, unsigned &out) {
  out = 0;
  if (ptrkind_detail_is_word(text, "none")) return true;
  bool named_any = false;
  while (text.begin != text.end) {
    Text item{text.begin, text.begin};
    while (item.end != text.end && *item.end != ',' && !ptrkind_detail_is_space(*item.end)) {
      ++item.end;
    }
    text.begin = item.end == text.end ? item.end : item.end + 1;
    if (item.begin == item.end) continue;
    unsigned vendor = 0;
    if (!parse_word(item, kVendors, vendor)) return false;
    out |= vendor;
    named_any = true;
  }
  return named_any;
}

// A blank variable is unset. A bad one is reported and has no effect.
unsigned read_variable(const char *name, bool (*parse)(Text, unsigned &), unsigned fallback,
                       const char *advice) {
  const char *typed = variable(name);
  const Text text = ptrkind_detail_trim(ptrkind_detail_text_of(typed, SIZE_MAX));
  unsigned value = 0;
  if (text.begin == text.end) return fallback;
  if (parse(text, value)) return value;
  char quoted[64];
  ptrkind_detail_writer writer = ptrkind_detail_writer_on(quoted, sizeof quoted);
  ptrkind_detail_write_quoted(&writer, typed);
  warn("ignoring %s=%s; accepted: %s", name, quoted, advice);
  return fallback;
}

Settings current;
pthread_once_t read_once = PTHREAD_ONCE_INIT;

void read_settings() {
  current.backends = read_variable(
      "PTRKIND_BACKENDS", parse_backends, kAll,
      "none, all, or a list of cuda, hip (or rocm), ze (or level_zero). All backends stay on");
  current.audit = read_variable(
                      "PTRKIND_AUDIT",
                      [](Text text, unsigned &out) { return parse_word(text, kBooleans, out); }, 0,
                      "0, 1") != 0;
  current.unified = static_cast<ptrkind_unified_mode>(read_variable(
      "PTRKIND_UNIFIED_MEMORY",
      [](Text text, unsigned &out) { return parse_word(text, kUnifiedModes, out); },
      PTRKIND_UNIFIED_AUTO, "auto, map, zero-copy"));
}

}  // namespace

const Settings &settings() {
  pthread_once(&read_once, read_settings);
  return current;
}

void warn(const char *format, ...) {
  const KeepErrno keep_errno;
  char line[400] = "ptrkind: ";
  size_t length = sizeof "ptrkind: " - 1;
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(line + length, sizeof line - length, format, arguments);
  va_end(arguments);
  while (line[length] != '\0') ++length;
  line[length] = '\n';
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, line, length + 1);
}

}  // namespace ptrkind::os
