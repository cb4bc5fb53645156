// The ROCm backend. HSA is asked first, and decides what the CPU may touch. HIP only adds detail,
// and only if it is running.
#pragma once

#include "backend.hpp"

namespace ptrkind::hip {

inline Role recognize(const os::LoadedLibrary &library) {
  if (os::has_stem(library.name, "libhsa-runtime64")) return Role::base;
  return os::has_stem(library.name, "libamdhip64") ? Role::runtime : Role::none;
}

// In pointers.cpp.
ptrkind_status classify(const void *ptr, Need need, ptrkind_attr &out);
ptrkind_status describe(const void *ptr, ptrkind_allocation &out);

// In driver.cpp.
ptrkind_status bind(Role role, void *library, const char *name);
bool is_idle();
void report(ptrkind_backend_info &out);
ptrkind_status describe_device(int32_t ordinal, ptrkind_device_info &out);
ptrkind_status start();

inline constexpr Backend kBackend = {bind,    classify, describe,        nullptr,
                                     is_idle, report,   describe_device, start};

}  // namespace ptrkind::hip
