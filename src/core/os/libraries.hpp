// The shared libraries that are already in the process.
#pragma once

#include <dlfcn.h>

#include "os/elf.hpp"

namespace ptrkind::os {

struct LoadedLibrary {
  const char *path;
  const char *name;      // the soname, else the file's name
  const void *identity;  // its dynamic section
  bool other_namespace;  // loaded by dlmopen
};

// Visits each, under the loader's list lock: the strings last only that long, the visitor must not
// call the loader, and a library may not be ready to run yet.
void for_each_library(void (*visit)(const LoadedLibrary &, void *), void *context);

// "<stem>.so*", or "<stem>-<hash>.so*" as Python wheels rename what they bundle.
bool has_stem(const char *name, const char *stem);

const char *file_name(const char *path);

// dlopen and dlsym discard the thread's pending dlerror. This puts one back that quotes it.
class KeepDlerror {
 public:
  KeepDlerror();
  KeepDlerror(const KeepDlerror &) = delete;
  KeepDlerror &operator=(const KeepDlerror &) = delete;
  ~KeepDlerror();

 private:
  char *message_ = nullptr;
};

// Takes a reference, so that dlclose cannot pull the code from under a query. Loads nothing, and
// gives null if the library has gone.
void *hold_library(const char *path, const void *identity);

}  // namespace ptrkind::os
