// What tells a site or a program why answers are as they are.
#pragma once

#include <ptrkind/attr.h>
#include <ptrkind/status.h>

namespace ptrkind::core {

void count_driver_query();

// Under PTRKIND_LOG. `call` is null if no call of the vendor's failed.
void log_failure(const void *ptr, ptrkind_status status, ptrkind_attr attr, const char *call);

}  // namespace ptrkind::core
