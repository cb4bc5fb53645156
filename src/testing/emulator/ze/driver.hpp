// What the entry points of the emulated Level Zero driver share. They are linked into both the
// driver and the stand-in for the loader, so they keep no state of their own.
#pragma once

#include <cstdlib>

#include "testing/emulator/core/copies.hpp"
#include "testing/emulator/core/virtual_memory.hpp"
#include "testing/emulator/ze/abi.hpp"

namespace ptrkind::emulator::ze {

extern "C" {
#define PTRKIND_DECLARE_FUNCTION(table, name, member, index, minor, parameters) int name parameters;
PTRKIND_EMULATOR_ZE_FUNCTIONS(PTRKIND_DECLARE_FUNCTION)
#undef PTRKIND_DECLARE_FUNCTION

int zexDriverImportExternalPointer(Handle driver, void *ptr, size_t size);
int zexDriverReleaseImportedPointer(Handle driver, void *ptr);
int zexDriverGetHostPointerBaseAddress(Handle driver, void *ptr, void **out);
}

constexpr uint32_t kQueueGroups = 2;  // the second only copies
constexpr size_t kLargestPattern = 128;

// A driver or device handle's `device` is its index among its kind.
inline Handle device_handle(int index) { return builtin(kZe, Type::kDevice, index); }
bool is_driver(Handle handle);
bool is_device_of(int driver, Handle handle);
int root_of(int device);

inline bool is_live(Type type, const Resource *handle) { return is_live(kZe, type, handle); }

int create_for_device(Resource *context, Handle device, Type type, Resource **out);
int destroy_call(const char *function, Type type, Resource *handle);

// Behind an event or a fence.
inline const Signal &signal_of(Resource *event) { return detail_of<Signal>(event); }

// Timeouts are in nanoseconds.
Clock::time_point deadline_after(uint64_t timeout);

template <typename Body>
int call(const char *function, Body body, Effect effect = Effect::kOrdinary) {
  return enter(kZe, function, effect, [&]() -> int {
    if (state_of(kZe).is_finalized) std::abort();
    const bool open = is_open(kZe) && !in_state(kZe, PTRKIND_EMULATOR_SHUT_DOWN);
    return open ? body() : kUninitialized;
  });
}

// A call on a context, or on an object in one.
template <typename Body>
int call_on(const char *function, Type type, const Resource *handle, Body body,
            Effect effect = Effect::kOrdinary) {
  const auto checked = [&]() -> int {
    if (!is_live(type, handle)) return kInvalidHandle;
    return in_state(kZe, PTRKIND_EMULATOR_STICKY_ERROR) ? kDeviceLost : body();
  };
  return call(function, checked, effect);
}

inline int succeeds_if(bool valid) { return valid ? kSuccess : kInvalidArgument; }

template <typename T, typename Value>
int put(T *out, Value value) {
  if (out == nullptr) return kInvalidPointer;
  *out = static_cast<T>(value);
  return kSuccess;
}

}  // namespace ptrkind::emulator::ze
