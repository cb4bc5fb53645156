// The loaded CUDA driver: its state and its devices.
#pragma once

#include "cuda/abi.hpp"
#include "cuda/cuda.hpp"

namespace ptrkind::cuda {

extern Binding<Api> binding;

// Set once the driver has answered. If it then says "not initialised", we are in a child that was
// made without the fork handlers.
extern std::atomic<bool> was_active;

// OK if this result only means that the driver owns no memory. `had_answered` is `was_active`
// from before the call: another thread may have initialised the driver since.
ptrkind_status status_of_error(int result, bool had_answered);

}  // namespace ptrkind::cuda
