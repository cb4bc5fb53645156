// Compiled once for each CUDART_MAJOR_VERSION.
#include "testing/emulator/core/device_facts.hpp"
#include "testing/emulator/cudart/runtime.hpp"

namespace ptrkind::emulator::cudart {

constexpr int kVersion = CUDART_MAJOR_VERSION * 1000;

extern "C" {

int cudaRuntimeGetVersion(int *out) { return fail_with(put(out, kVersion)); }

int cudaGetDriverEntryPoint(const char *name, void **out, uint64_t flags, int *status) {
  return fail_with(cuGetProcAddress_v2(name, out, kVersion, flags, status));
}

#if CUDART_MAJOR_VERSION >= 13

int cudaGetDeviceProperties(void *out, int device) {
  return direct_call(__func__, Setup::kDriver, [&] {
    return device_properties(kCuda, out, PropertiesLayout::kCuda13, device);
  });
}

int cudaMemAdvise(const void *ptr, size_t size, int advice, Location location) {
  return runtime_call(Setup::kContext, [&] { return cuMemAdvise_v2(ptr, size, advice, location); });
}

int cudaMemPrefetchAsync(void *ptr, size_t size, Location target, unsigned flags,
                         Resource *stream) {
  return runtime_call(Setup::kContext,
                      [&] { return cuMemPrefetchAsync_v2(ptr, size, target, flags, stream); });
}

#else

int cudaGetDeviceProperties_v2(void *out, int device) {
  return direct_call(__func__, Setup::kDriver, [&] {
    return device_properties(kCuda, out, PropertiesLayout::kCuda12, device);
  });
}

int cudaMemAdvise(const void *ptr, size_t size, int advice, int device) {
  return runtime_call(Setup::kContext, [&] { return cuMemAdvise(ptr, size, advice, device); });
}

int cudaMemPrefetchAsync(void *ptr, size_t size, int device, Resource *stream) {
  return runtime_call(Setup::kContext,
                      [&] { return cuMemPrefetchAsync(ptr, size, device, stream); });
}

#endif

}  // extern "C"

PTRKIND_PER_THREAD_FORM(cudaMemPrefetchAsync, _ptsz)

}  // namespace ptrkind::emulator::cudart
