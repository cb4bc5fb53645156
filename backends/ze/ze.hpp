// The Level Zero backend.
//
// Queries go straight to the driver libraries that the loader has loaded. The loader has no safe
// probe: its zeDriverGet drops for good any driver that is not initialised yet, and sorts the list
// that a concurrent zeInit is walking. A driver's own zeDriverGet changes nothing.
#pragma once

#include <cstring>

#include "backend.hpp"

namespace ptrkind::ze {

inline bool is_alternative_driver(const char *path) {
  const char *file = os::file_name(path);
  const size_t length = strlen(file);
  const char *list = getenv("ZE_ENABLE_ALT_DRIVERS");
  for (const char *at = list; at != nullptr && (at = strstr(at, file)) != nullptr; ++at) {
    if ((at == list || at[-1] == ',' || at[-1] == '/') &&
        (at[length] == ',' || at[length] == '\0')) {
      return true;
    }
  }
  return false;
}

// The loader finds its drivers by these names too. Layers export the same tables, but are none.
inline Role recognize(const os::LoadedLibrary &library) {
  if (os::has_stem(library.name, "libze_loader")) return Role::runtime;
  const bool by_name =
      strncmp(library.name, "libze_", 6) == 0 && strstr(library.name, "_layer") == nullptr;
  return by_name || is_alternative_driver(library.path) ? Role::base : Role::none;
}

// In pointers.cpp.
ptrkind_status classify(const void *ptr, Need need, ptrkind_attr &out);
ptrkind_status describe(const void *ptr, ptrkind_allocation &out);
void place(const void *ptr, ptrkind_placement &out);

// In driver.cpp.
ptrkind_status bind(Role role, void *library, const char *name);
bool is_idle();
void report(ptrkind_backend_info &out);
ptrkind_status describe_device(int32_t ordinal, ptrkind_device_info &out);
ptrkind_status start();

// In loader_handles.cpp.
ptrkind_status add_context(void *loader_driver, void *context);
ptrkind_status remove_context(void *context);

inline constexpr Backend kBackend = {bind,        classify,      describe,        place,
                                     is_idle,     report,        describe_device, start,
                                     add_context, remove_context};

}  // namespace ptrkind::ze
