// Contexts, and each thread's stack of them.
#include "testing/emulator/cuda/driver.hpp"
#include "testing/emulator/cuda/runtime_imports.hpp"

namespace ptrkind::emulator::cuda {
namespace {

ContextStack &stack() { return cuda_context_stack(); }

bool is_context(const Resource *handle) {
  return find_resource(kCuda, Type::kContext, handle) != nullptr;
}

int push(Resource *context) {
  if (!is_context(context)) return kInvalidContext;
  if (stack().depth == ContextStack::kLimit) return kOutOfMemory;
  stack().entries[stack().depth++] = context;
  return kSuccess;
}

int create(const char *function, Resource **out, unsigned flags, int device) {
  return call(function, Needs::kHealthyDevice, [&] {
    if (device_at(kCuda, device) < 0) return kInvalidDevice;
    if (out == nullptr) return kInvalidValue;
    *out = create_resource(kCuda, Type::kContext, device);
    (*out)->access = device_bit(device);
    detail_of<ContextState>(*out).flags = flags;
    return push(*out);
  });
}

template <typename Body>
int primary_call(const char *function, int device, Effect effect, Body body) {
  return call(
      function, Needs::kInitialization,
      [&] { return device_at(kCuda, device) < 0 ? kInvalidDevice : body(primary_context(device)); },
      effect);
}

// For the calls that take a context, where null stands for the current one.
template <typename Body>
int context_call(const char *function, Needs needs, Resource *context, Body body) {
  return call(function, needs, [&]() -> int {
    if (context == nullptr) context = current_context();
    if (is_active(context)) return body(context);
    const bool existed =
        context != nullptr && (context == current_context() || is_context(context));
    return existed ? kContextIsDestroyed : kInvalidContext;
  });
}

int get_device(const char *function, int *out, Resource *context) {
  return context_call(function, Needs::kInitialization, context,
                      [&](Resource *live) { return put(out, live->device); });
}

int wait_for_context(const char *function, Resource *context) {
  return context_call(function, Needs::kHealthyDevice, context,
                      [](Resource *live) { return synchronize_context(*live); });
}

int change_peer_access(Resource *peer, bool enabled) {
  return is_active(peer) ? set_peer_access(current_context(), peer->device, enabled)
                         : kInvalidContext;
}

}  // namespace

Resource *retain_primary(int device) {
  Resource *context = primary_context(device);
  retain(context);
  detail_of<ContextState>(context).is_reset = false;
  return context;
}

int release_context(Resource *context) {
  if (!is_live(kCuda, Type::kContext, context)) return kInvalidContext;
  if (context->references == 1) reset_context(context);
  release(context);
  return kSuccess;
}

extern "C" {

int cuDevicePrimaryCtxRetain(Resource **out, int device) {
  return primary_call(__func__, device, Effect::kOrdinary, [&](Resource * /*context*/) {
    return out == nullptr ? kInvalidValue : put(out, retain_primary(device));
  });
}

int cuDevicePrimaryCtxRelease_v2(int device) {
  return primary_call(__func__, device, Effect::kReleases, release_context);
}

int cuDevicePrimaryCtxReset_v2(int device) {
  return primary_call(__func__, device, Effect::kReleases, [](Resource *context) {
    reset_context(context);
    detail_of<ContextState>(context).is_reset = true;
    return kSuccess;
  });
}

int cuDevicePrimaryCtxGetState(int device, unsigned *flags, int *active) {
  return primary_call(__func__, device, Effect::kOrdinary, [&](Resource *context) {
    return flags == nullptr ? kInvalidValue
                            : put(flags, detail_of<ContextState>(context).flags) |
                                  put(active, is_active(context));
  });
}

int cuDevicePrimaryCtxSetFlags_v2(int device, unsigned flags) {
  return primary_call(__func__, device, Effect::kOrdinary, [&](Resource *context) {
    return put(&detail_of<ContextState>(context).flags, flags);
  });
}

int cuCtxGetFlags(unsigned *out) {
  return context_call(__func__, Needs::kInitialization, nullptr, [&](Resource *live) {
    return put(out, detail_of<ContextState>(live).flags);
  });
}

int cuCtxSetFlags(unsigned flags) {
  return context_call(__func__, Needs::kInitialization, nullptr, [&](Resource *live) {
    return put(&detail_of<ContextState>(live).flags, flags);
  });
}

int cuCtxGetApiVersion(Resource *context, unsigned *out) {
  constexpr unsigned kSinceSuffixV2 = 3020;
  return context_call(__func__, Needs::kInitialization, context,
                      [&](Resource * /*live*/) { return put(out, kSinceSuffixV2); });
}

int cuCtxCreate_v2(Resource **out, unsigned flags, int device) {
  return create(__func__, out, flags, device);
}

int cuCtxCreate_v4(Resource **out, void * /*parameters*/, unsigned flags, int device) {
  return create(__func__, out, flags, device);
}

int cuCtxDestroy_v2(Resource *context) {
  return releasing_call(__func__, Needs::kInitialization, [&] {
    if (!is_active(context) || regular_context(context) == primary_context(context->device)) {
      return kInvalidContext;
    }
    if (current_context() == context) --stack().depth;
    return release_context(context);
  });
}

int cuCtxPushCurrent_v2(Resource *context) {
  return call(__func__, Needs::kInitialization, [&] { return push(context); });
}

int cuCtxPopCurrent_v2(Resource **out) {
  return releasing_call(__func__, Needs::kInitialization, [&] {
    if (stack().depth == 0) return kInvalidContext;
    put(out, stack().entries[--stack().depth]);
    return kSuccess;
  });
}

int cuCtxSetCurrent(Resource *context) {
  return call(__func__, Needs::kInitialization, [&] {
    if (context != nullptr && !is_context(context)) return kInvalidContext;
    if (stack().depth > 0) --stack().depth;
    return context == nullptr ? kSuccess : push(context);
  });
}

int cuCtxGetCurrent(Resource **out) {
  return call(__func__, Needs::kInitialization, [&] { return put(out, current_context()); });
}

int cuCtxGetDevice(int *out) { return get_device(__func__, out, nullptr); }
int cuCtxGetDevice_v2(int *out, Resource *context) { return get_device(__func__, out, context); }
int cuCtxSynchronize() { return wait_for_context(__func__, nullptr); }
int cuCtxSynchronize_v2(Resource *context) { return wait_for_context(__func__, context); }

int cuCtxGetId(Resource *context, uint64_t *out) {
  return context_call(__func__, Needs::kInitialization, context, [&](Resource *live) {
    return emulated_release().cuda_is_old ? kNotSupported : put(out, live->serial);
  });
}

int cuCtxEnablePeerAccess(Resource *peer, unsigned /*flags*/) {
  return call(__func__, Needs::kContext, [&] { return change_peer_access(peer, true); });
}

int cuCtxDisablePeerAccess(Resource *peer) {
  return releasing_call(__func__, Needs::kContext, [&] { return change_peer_access(peer, false); });
}

}  // extern "C"
}  // namespace ptrkind::emulator::cuda
