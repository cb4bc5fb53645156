// Starting the runtime, its last error, and its devices.
#include <utility>

#include "testing/emulator/cudart/runtime.hpp"

namespace ptrkind::emulator::cudart {
namespace {

thread_local int last_error = kSuccess;
bool holds_primary[kDeviceCount] = {};  // needs the lock

// These read the driver's state without a call, as the original keeps its own copy of it.
bool is_started() {
  const Lock lock;
  return is_open(kCuda) && !state_of(kCuda).inherited && in_state(kCuda, PTRKIND_EMULATOR_NORMAL);
}

struct Current {
  int device = 0;
  bool is_usable = false;
};

Current current() {
  const Lock lock;
  Resource *context = find_resource(kCuda, Type::kContext, cuda_context_stack().top());
  return context == nullptr ? Current{} : Current{context->device, is_active(context)};
}

bool has_active_primary(int device) {
  const Lock lock;
  return is_active(primary_context(device));
}

bool exchange_hold(int device, bool holds) {
  const Lock lock;
  return std::exchange(holds_primary[device], holds);
}

int hold_primary(int device, Resource **out) {
  {
    const Lock lock;
    if (device_at(kCuda, device) < 0) return kInvalidDevice;
    *out = primary_context(device);
    if (holds_primary[device] && is_active(*out)) return kSuccess;
    if ((*out)->references == 0) holds_primary[device] = false;
  }
  if (const int error = cuDevicePrimaryCtxRetain(out, device)) return error;
  const bool was_held = exchange_hold(device, true);  // through a reset, or by another thread
  return was_held ? cuDevicePrimaryCtxRelease_v2(device) : kSuccess;
}

int use_device(int device) {
  Resource *context = nullptr;
  const int error = hold_primary(device, &context);
  return error != 0 ? error : cuCtxSetCurrent(context);
}

template <typename Body>
int primary_call(Setup setup, int device, Body body) {
  return runtime_call(setup, [&] {
    Resource *context = nullptr;
    const int error = hold_primary(device, &context);
    return error != 0 ? error : body(context);
  });
}

}  // namespace

int set_up(Setup setup) {
  if (setup == Setup::kNothing) return kSuccess;
  if (is_in_host_function()) return kNotPermitted;
  if (const int error = is_started() ? kSuccess : cuInit(0)) return error;
  if (setup == Setup::kDriver) return kSuccess;
  const Current now = current();
  if (now.is_usable) return kSuccess;
  return setup == Setup::kContext || has_active_primary(now.device) ? use_device(now.device)
                                                                    : kSuccess;
}

int fail_with(int error) {
  if (error != kSuccess && error != kNotReady) last_error = error;
  return error;
}

extern "C" {

int cudaGetLastError() { return std::exchange(last_error, kSuccess); }
int cudaPeekAtLastError() { return last_error; }
const char *cudaGetErrorName(int error) { return describe_error(kCuda, error).name; }
const char *cudaGetErrorString(int error) { return describe_error(kCuda, error).text; }

int cudaGetDevice(int *out) {
  return runtime_call(Setup::kDriver, [&] { return put(out, current().device); });
}

int cudaSetDevice(int device) {
  return runtime_call(Setup::kDriver, [&] { return use_device(device); });
}

int cudaInitDevice(int device, unsigned device_flags, unsigned sets_flags) {
  return primary_call(Setup::kDriver, device, [&](Resource * /*context*/) {
    return sets_flags != 0 ? cuDevicePrimaryCtxSetFlags_v2(device, device_flags) : kSuccess;
  });
}

int cudaSetDeviceFlags(unsigned flags) {
  return runtime_call(Setup::kDriver,
                      [&] { return cuDevicePrimaryCtxSetFlags_v2(current().device, flags); });
}

int cudaDeviceReset() {
  return runtime_call(Setup::kDriver, [] {
    const int device = current().device;
    if (const int error = cuDevicePrimaryCtxReset_v2(device)) return error;
    return exchange_hold(device, false) ? cuDevicePrimaryCtxRelease_v2(device) : kSuccess;
  });
}

int cudaDeviceEnablePeerAccess(int peer, unsigned flags) {
  return primary_call(Setup::kContext, peer,
                      [&](Resource *context) { return cuCtxEnablePeerAccess(context, flags); });
}

int cudaDeviceDisablePeerAccess(int peer) {
  return primary_call(Setup::kContext, peer, cuCtxDisablePeerAccess);
}

int cudaGetDriverEntryPointByVersion(const char *name, void **out, unsigned version, uint64_t flags,
                                     int *status) {
  return fail_with(cuGetProcAddress_v2(name, out, static_cast<int>(version), flags, status));
}

// There is no profiler to tell.
int cudaProfilerStart() { return fail_with(set_up(Setup::kContext)); }
int cudaProfilerStop() { return fail_with(set_up(Setup::kContext)); }

}  // extern "C"
}  // namespace ptrkind::emulator::cudart
