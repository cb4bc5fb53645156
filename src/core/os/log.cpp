#include "os/log.hpp"

#include <unistd.h>

#include <atomic>
#include <cstdarg>
#include <cstdio>

#include "os/base.hpp"

namespace ptrkind::os {

void warn(const char *format, ...) {
  const DelayCancellation delay_cancellation;
  char line[512] = "ptrkind: ";
  size_t length = sizeof "ptrkind: " - 1;
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(line + length, sizeof line - length, format, arguments);
  va_end(arguments);
  for (; line[length] != '\0'; ++length) {
    if (line[length] < ' ' || line[length] > '~') line[length] = '?';
  }
  line[length] = '\n';
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, line, length + 1);
}

bool may_log() {
  constexpr uint64_t kLinesInABurst = 32;
  constexpr uint64_t kNanosecondsPerLine = 1000000000;
  static std::atomic<uint64_t> paid_until{0};
  static std::atomic<uint64_t> dropped{0};
  const uint64_t now = nanoseconds();
  for (uint64_t paid = paid_until;;) {
    const uint64_t next = (paid > now ? paid : now) + kNanosecondsPerLine;
    if (next - now > kLinesInABurst * kNanosecondsPerLine) {
      if (dropped++ == 0) warn("too many messages; dropping some");
      return false;
    }
    if (paid_until.compare_exchange_weak(paid, next)) return true;
  }
}

}  // namespace ptrkind::os
