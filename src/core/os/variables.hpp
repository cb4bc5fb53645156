// Environment variables. getenv crashes if another thread's setenv moves the array under it.
#pragma once

namespace ptrkind::os {

// Gives the value, or "" if the variable is unset. libc never frees a value.
const char *variable(const char *name);

// Whether the process was started with the value that the variable has now.
bool variable_is_as_at_start(const char *name);

}  // namespace ptrkind::os
