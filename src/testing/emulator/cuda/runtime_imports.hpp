// The entry points of the driver that the emulated libcudart calls.
#pragma once

#include "testing/emulator/core/streams.hpp"
#include "testing/emulator/cuda/runtime_forwards.hpp"

namespace ptrkind::emulator::cuda {

using namespace cuda_like;

struct RectangleCopy;

extern "C" {

#define PTRKIND_DECLARE_FUNCTION(name, driver_name, setup, parameters, arguments) \
  int driver_name parameters;
PTRKIND_EMULATOR_CUDART_FORWARDS(PTRKIND_DECLARE_FUNCTION)
#undef PTRKIND_DECLARE_FUNCTION

int cuInit(unsigned flags);
int cuGetProcAddress_v2(const char *name, void **out, int version, uint64_t flags, int *status);
int cuDevicePrimaryCtxRetain(Resource **out, int device);
int cuDevicePrimaryCtxRelease_v2(int device);
int cuDevicePrimaryCtxReset_v2(int device);
int cuDevicePrimaryCtxSetFlags_v2(int device, unsigned flags);
int cuCtxSetCurrent(Resource *context);
int cuCtxEnablePeerAccess(Resource *peer, unsigned flags);
int cuCtxDisablePeerAccess(Resource *peer);
int cuMemAlloc_v2(void **out, size_t size);
int cuMemAllocPitch_v2(void **out, size_t *pitch, size_t width, size_t height,
                       unsigned element_size);
int cuMemHostAlloc(void **out, size_t size, unsigned flags);
int cuPointerGetAttributes(unsigned count, const int *attributes, void **outs, uintptr_t address);
int cuMemcpy(uintptr_t dst, uintptr_t src, size_t size);
int cuMemcpyAsync(uintptr_t dst, uintptr_t src, size_t size, Resource *stream);
int cuMemcpy2DUnaligned_v2(const RectangleCopy *request);
int cuMemcpy2DAsync_v2(const RectangleCopy *request, Resource *stream);
int cuMemAdvise(const void *ptr, size_t size, int advice, int ordinal);
int cuMemAdvise_v2(const void *ptr, size_t size, int advice, Location location);
int cuMemPrefetchAsync(void *ptr, size_t size, int device, Resource *stream);
int cuMemPrefetchAsync_v2(void *ptr, size_t size, Location target, unsigned flags,
                          Resource *stream);

}  // extern "C"
}  // namespace ptrkind::emulator::cuda
