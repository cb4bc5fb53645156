// What cuMemAllocAsync gives during a capture. The address is the graph's for as long as that
// lives, but the driver owns up to it only from a launch until it is freed.
#pragma once

#include "testing/emulator/cuda/driver.hpp"

namespace ptrkind::emulator::cuda {

int allocate_in_graph(const Queue &capturing, void **out, size_t size);

// In the order of the stream, which may be capturing.
int free_graph_memory(const Queue &queue, const Allocation &allocation);
void free_graph_memory_now(Allocation *allocation);

}  // namespace ptrkind::emulator::cuda
