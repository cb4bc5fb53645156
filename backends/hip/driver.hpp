// The loaded HSA and HIP runtimes: their state and their devices.
#pragma once

#include "hip/abi.hpp"
#include "hip/hip.hpp"

namespace ptrkind::hip {

// Null while only HIP is loaded, which can then own no memory.
extern Binding<hsa::Api> hsa_binding;

// Null if HIP is absent or incomplete, or if two copies are loaded and either may be the idle one.
const Api *usable_hip();
bool hip_is_loaded();

}  // namespace ptrkind::hip
