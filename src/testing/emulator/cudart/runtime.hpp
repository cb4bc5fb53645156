// What the entry points of the emulated libcudart share. It works through the emulated driver, so
// counters, faults and hooks see the driver's calls, as they would with the original.
#pragma once

#include "testing/emulator/core/runtime_types.hpp"
#include "testing/emulator/cuda/driver.hpp"
#include "testing/emulator/cuda/runtime_imports.hpp"

namespace ptrkind::emulator::cudart {

using namespace cuda;

constexpr int kTypeManaged = 3;

struct PointerAttributes {  // how cudaPointerAttributes begins
  int type;
  int device;
  uintptr_t device_pointer;
  uintptr_t host_pointer;
};

// With kContext, a thread that has no context gets its device's primary one. With
// kExistingContext it does so only if that is active already.
enum class Setup { kNothing, kDriver, kExistingContext, kContext };
int set_up(Setup setup);

// Records an error as the thread's last, and returns it.
int fail_with(int error);

// The body runs without the lock.
template <typename Body>
int runtime_call(Setup setup, Body body) {
  const int error = set_up(setup);
  return fail_with(error != 0 ? error : body());
}

// For what the driver has no public call for. It counts as one of its calls.
template <typename Body>
int direct_call(const char *function, Setup setup, Body body) {
  return runtime_call(setup, [&] { return enter(kCuda, function, Effect::kOrdinary, body); });
}

template <typename Body>
int context_call(const char *function, Body body) {
  return direct_call(function, Setup::kContext, [&] { return body(cuda_context_stack().top()); });
}

}  // namespace ptrkind::emulator::cudart
