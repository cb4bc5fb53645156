// What CUDA and HIP say about a device, as attributes and as a struct of properties.
#pragma once

#include "testing/emulator/core/cuda_like.hpp"

namespace ptrkind::emulator::cuda_like {

// HIP 6 took over the struct of CUDA 12, and added to its end.
enum class PropertiesLayout { kCuda13, kCuda12, kHip5, kHip6 };

// 0 for an attribute that the emulators do not model.
int device_attribute(Driver driver, int attribute, int device);

int device_properties(Driver driver, void *out, PropertiesLayout layout, int ordinal);

}  // namespace ptrkind::emulator::cuda_like
