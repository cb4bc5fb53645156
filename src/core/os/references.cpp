#include "os/references.hpp"

#include <dlfcn.h>

#include <atomic>

#include "os/libraries.hpp"

namespace ptrkind::os {
namespace {

std::atomic<bool> holds_itself{false};

}  // namespace

KeepDlerror::KeepDlerror() {
  const char *pending = dlerror();
  if (pending == nullptr) return;
  // Each quoting adds to the front of the message, so its end is what must be kept.
  const size_t length = strlen(pending);
  const size_t kept = length < sizeof message_ ? length : sizeof message_ - 1;
  memcpy(message_, pending + length - kept, kept);
}

KeepDlerror::~KeepDlerror() {
  dlerror();  // discards our own
  if (message_[0] != '\0') (void)dlsym(RTLD_DEFAULT, message_);
}

bool hold(Library library, const char *path, [[maybe_unused]] unsigned space) {
  if (is_list_stuck()) return false;
  const KeepDlerror keep_dlerror;
#ifdef __GLIBC__
  void *handle = dlmopen(space, path, RTLD_LAZY | RTLD_NOLOAD);
#else
  void *handle = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
#endif
  if (handle != nullptr && handle != library.handle()) dlclose(handle);
  return handle == library.handle();
}

void stay_loaded() {
  if (is_staying_loaded()) return;
  const KeepDlerror keep_dlerror;
  holds_itself = dlopen(path_at(&holds_itself), RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE) != nullptr;
}

bool is_staying_loaded() {
#ifdef PTRKIND_BUILDING_STATIC
  const char *path = path_at(&holds_itself);
  return holds_itself || path == nullptr || *path == '\0';
#else
  return true;  // The shared library is linked with -z nodelete.
#endif
}

}  // namespace ptrkind::os
