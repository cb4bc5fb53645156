// Compiled once for each HIP_MAJOR_VERSION.
#include "testing/emulator/rocm/hip.hpp"

namespace ptrkind::emulator::hip {

int major_version() { return HIP_MAJOR_VERSION; }

#if HIP_MAJOR_VERSION >= 6
// Programs tell HIP 6 from HIP 5 by this name.
extern "C" int hipGetDevicePropertiesR0600(void *out, int ordinal) {
  return call(__func__, Needs::kRuntime,
              [&] { return device_properties(kHip, out, PropertiesLayout::kHip6, ordinal); });
}
#endif

}  // namespace ptrkind::emulator::hip
