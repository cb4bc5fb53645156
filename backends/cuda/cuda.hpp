// The CUDA backend, over the driver API.
#pragma once

#include "backend.hpp"

namespace ptrkind::cuda {

inline Role recognize(const os::LoadedLibrary &library) {
  return os::has_stem(library.name, "libcuda") ? Role::runtime : Role::none;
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

inline constexpr Backend kBackend = {bind,    classify, describe,        place,
                                     is_idle, report,   describe_device, start};

}  // namespace ptrkind::cuda
