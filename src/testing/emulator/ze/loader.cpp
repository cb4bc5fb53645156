// What the stand-in for libze_loader exports besides the driver's functions.
#include "testing/emulator/ze/driver.hpp"

namespace ptrkind::emulator::ze {

// Marks a loader that has drivers behind it. This one was linked to its driver.
extern "C" int zeLoaderInit() { return kSuccess; }

// Like the real one, it only reads a flag.
extern "C" bool zelCheckIsLoaderInTearDown() { return in_state(kZe, PTRKIND_EMULATOR_SHUT_DOWN); }

}  // namespace ptrkind::emulator::ze
