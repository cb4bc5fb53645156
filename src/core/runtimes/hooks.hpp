// Hooks on a vendor library's own calls to mmap, munmap, mprotect and mremap. They go into that
// library's import slots, so no code is patched and no other library is touched.
//
// Both functions need the lock of the loader's list, and a library that has been relocated.
#pragma once

#include <ptrkind/attr.h>

#include "os/elf.hpp"

namespace ptrkind::core {

enum class Hooked : uint8_t { already, newly, not_wholly };  // from best to worst

Hooked hook(os::Library library, ptrkind_backend vendor);

// A hook stays if someone has hooked the slot since, or if the driver has copied its address, as
// Intel's does. It then only passes its calls on.
void unhook(os::Library library);

// Whether the hooks report what they hear.
void set_listening(bool is_on);

}  // namespace ptrkind::core
