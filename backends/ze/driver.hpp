// The loaded Level Zero loader and drivers: their state and their devices.
#pragma once

#include "ze/ze.hpp"

namespace ptrkind::ze {

ptrkind_status bind(Role role, void *library, const char *name);
bool is_idle();
void report(ptrkind_backend_info &out);
ptrkind_status describe_device(int32_t ordinal, ptrkind_device_info &out);
ptrkind_status start();

}  // namespace ptrkind::ze
