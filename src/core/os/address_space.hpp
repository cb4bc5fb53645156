// Finds the process's own memory: the heap, the stacks and the static data.
#pragma once

#include <link.h>

#include "os/base.hpp"

namespace ptrkind::os {

struct BrkHeap {
  uintptr_t start = 0;
  const uintptr_t *end = nullptr;  // follows the break; null if libc does not export it
};

BrkHeap find_heap();

// Only the part that is mapped now. Under `ulimit -s unlimited`, drivers map into the rest.
Span find_main_stack();

// The program's last loaded segments, as far back as they are contiguous.
Span find_static_data();

// The calling thread's stack, or nothing on the main thread. It calls malloc.
Span find_thread_stack();

// What the loader keeps for debuggers. Null in a static program.
const r_debug *find_debug_interface();

}  // namespace ptrkind::os
