// Reads files under /proc line by line, with little stack. It makes the system calls itself, since
// tools that hook open and read allocate, and a caller may hold the write lock.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cstddef>

#include "os/base.hpp"

namespace ptrkind::os {

// Calls visit(line) until it returns false. A line is cut at MaxLine - 1 bytes.
template <size_t MaxLine, char Separator = '\n', class Visit>
void for_each_line(const char *path, Visit visit) {
  const KeepErrno keep_errno;
  const long fd = syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
  if (fd < 0) return;
  char line[MaxLine];
  size_t length = 0;
  for (bool more = true; more;) {
    char chunk[1024] = {};
    const ssize_t count = syscall(SYS_read, fd, chunk, sizeof chunk);
    more = count > 0 || (count < 0 && errno == EINTR);
    for (ssize_t i = 0; more && i < count; ++i) {
      if (chunk[i] == Separator) {
        line[length] = '\0';
        length = 0;
        more = visit(static_cast<const char *>(line));
      } else if (length < MaxLine - 1) {
        line[length++] = chunk[i];
      }
    }
  }
  syscall(SYS_close, fd);
}

}  // namespace ptrkind::os
