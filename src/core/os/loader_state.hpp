// A read-only view of the dynamic loader: has it loaded anything new, and would it block us?
//
// dl_iterate_phdr reports a count of loads, but takes a lock that all threads share. Watching the
// last link-map entry instead means holding a reference on somebody's plugin, and taking that
// reference can hang. So we find the very word that dl_iterate_phdr reports, in glibc's loader, and
// read it directly. Where it cannot be identified beyond doubt, callers use dl_iterate_phdr.
#pragma once

#include <cstdint>

namespace ptrkind::os {

// Looks for the loader's words, once. The result is the count of loads, or null.
const uint64_t *find_load_count();

// The count of loads by the portable way.
uint64_t ask_load_count();

// Whether dlopen could go ahead. With `patient`, waits a while for another thread to leave the
// loader, though not for ever: that thread may be running a constructor that waits for this one.
bool loader_is_free(bool patient);

// In a child, the lock of dl_iterate_phdr stays with a thread that no longer exists.
void note_loader_in_child();
bool library_list_is_stuck();

}  // namespace ptrkind::os
