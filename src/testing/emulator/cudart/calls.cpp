// The runtime's memory, copies, streams and events.
#include <iterator>

#include "testing/emulator/cudart/runtime.hpp"

namespace ptrkind::emulator::cudart {
namespace {

template <typename Body>
int allocate_call(void **out, size_t size, Body body) {
  return runtime_call(Setup::kContext, [&] { return size == 0 ? put(out, nullptr) : body(); });
}

// Addresses are unified, so the direction is only checked.
template <typename Body>
int copy_call(int direction, Body body) {
  return runtime_call(Setup::kContext, [&] {
    return direction < 0 || direction > kInferDirection ? kInvalidDirection : body();
  });
}

CopySide side_at(uintptr_t address, size_t pitch) {
  return {0, 0, kTypeUnified, 0, address, nullptr, pitch};
}

}  // namespace

extern "C" {

#define PTRKIND_FORWARD(name, driver_name, setup, parameters, arguments)      \
  int name parameters {                                                       \
    return runtime_call(Setup::setup, [&] { return driver_name arguments; }); \
  }
PTRKIND_EMULATOR_CUDART_FORWARDS(PTRKIND_FORWARD)
#undef PTRKIND_FORWARD

int cudaStreamCreate(Resource **out) { return cudaStreamCreateWithFlags(out, 0); }
int cudaEventCreate(Resource **out) { return cudaEventCreateWithFlags(out, 0); }
int cudaGraphInstantiate(Resource **out, Resource *graph, uint64_t flags) {
  return cudaGraphInstantiateWithFlags(out, graph, flags);
}

int cudaStreamGetDevice(Resource *stream, int *out) {
  return context_call(__func__, [&](Resource *context) {
    const std::optional<Queue> queue = find_queue(kCuda, context, stream);
    return queue ? put(out, queue->device) : kInvalidHandle;
  });
}

int cudaMalloc(void **out, size_t size) {
  return allocate_call(out, size, [&] { return cuMemAlloc_v2(out, size); });
}

int cudaMallocPitch(void **out, size_t *pitch, size_t width, size_t height) {
  return allocate_call(out, height == 0 ? 0 : width,
                       [&] { return cuMemAllocPitch_v2(out, pitch, width, height, 4); });
}

int cudaHostAlloc(void **out, size_t size, unsigned flags) {
  return allocate_call(out, size, [&] { return cuMemHostAlloc(out, size, flags); });
}

int cudaMallocHost(void **out, size_t size) { return cudaHostAlloc(out, size, 0); }

int cudaPointerGetAttributes(PointerAttributes *out, uintptr_t address) {
  return runtime_call(Setup::kExistingContext, [&] {
    constexpr int kWanted[] = {kAttrType, kAttrOrdinal, kAttrDevicePointer, kAttrHostPointer,
                               kAttrIsManaged};
    PointerAttributes found{};
    int is_managed = 0;
    void *outs[] = {&found.type, &found.device, &found.device_pointer, &found.host_pointer,
                    &is_managed};
    if (const int error = cuPointerGetAttributes(std::size(kWanted), kWanted, outs, address))
      return error;
    if (is_managed != 0) found.type = kTypeManaged;
    if (found.type == 0) found.device = kInvalidOrdinal;
    return put(out, found);
  });
}

int cudaMemcpy(uintptr_t dst, uintptr_t src, size_t size, int direction) {
  return copy_call(direction, [&] { return cuMemcpy(dst, src, size); });
}

int cudaMemcpyAsync(uintptr_t dst, uintptr_t src, size_t size, int direction, Resource *stream) {
  return copy_call(direction, [&] { return cuMemcpyAsync(dst, src, size, stream); });
}

int cudaMemcpyPeer(uintptr_t dst, int /*dst_device*/, uintptr_t src, int /*src_device*/,
                   size_t size) {
  return cudaMemcpy(dst, src, size, kInferDirection);
}

int cudaMemcpyPeerAsync(uintptr_t dst, int /*dst_device*/, uintptr_t src, int /*src_device*/,
                        size_t size, Resource *stream) {
  return cudaMemcpyAsync(dst, src, size, kInferDirection, stream);
}

int cudaMemcpy2D(uintptr_t dst, size_t dst_pitch, uintptr_t src, size_t src_pitch, size_t width,
                 size_t height, int direction) {
  const RectangleCopy request{side_at(src, src_pitch), side_at(dst, dst_pitch), width, height};
  return copy_call(direction, [&] { return cuMemcpy2DUnaligned_v2(&request); });
}

int cudaMemcpy2DAsync(uintptr_t dst, size_t dst_pitch, uintptr_t src, size_t src_pitch,
                      size_t width, size_t height, int direction, Resource *stream) {
  const RectangleCopy request{side_at(src, src_pitch), side_at(dst, dst_pitch), width, height};
  return copy_call(direction, [&] { return cuMemcpy2DAsync_v2(&request, stream); });
}

#define ENTRY(name) cuda##name
#include "testing/emulator/core/runtime_entry_points.inc"

int cudaLaunchKernelExC(const void * /*configuration*/, const void *kernel) {
  return cudaLaunchKernel(kernel);
}
int __cudaLaunchKernel(const void *kernel) { return cudaLaunchKernel(kernel); }

}  // extern "C"

PTRKIND_PER_THREAD_FORM(cudaMemcpy, _ptds)
PTRKIND_PER_THREAD_FORM(cudaMemcpy2D, _ptds)
PTRKIND_PER_THREAD_FORM(cudaMemcpy3D, _ptds)
PTRKIND_PER_THREAD_FORM(cudaMemcpyToSymbol, _ptds)
PTRKIND_PER_THREAD_FORM(cudaMemcpyFromSymbol, _ptds)
PTRKIND_PER_THREAD_FORM(cudaMemset, _ptds)
PTRKIND_PER_THREAD_FORM(cudaMemset2D, _ptds)
PTRKIND_PER_THREAD_FORM(cudaMemcpyAsync, _ptsz)
PTRKIND_PER_THREAD_FORM(cudaMemcpy2DAsync, _ptsz)
PTRKIND_PER_THREAD_FORM(cudaMemcpy3DAsync, _ptsz)
PTRKIND_PER_THREAD_FORM(cudaMemcpyToSymbolAsync, _ptsz)
PTRKIND_PER_THREAD_FORM(cudaMemcpyFromSymbolAsync, _ptsz)
PTRKIND_PER_THREAD_FORM(cudaMemsetAsync, _ptsz)
PTRKIND_PER_THREAD_FORM(cudaMemset2DAsync, _ptsz)
PTRKIND_PER_THREAD_FORM(cudaMallocAsync, _ptsz)
PTRKIND_PER_THREAD_FORM(cudaMallocFromPoolAsync, _ptsz)
PTRKIND_PER_THREAD_FORM(cudaFreeAsync, _ptsz)
PTRKIND_PER_THREAD_FORM(cudaStreamGetFlags, _ptsz)
PTRKIND_PER_THREAD_FORM(cudaStreamGetPriority, _ptsz)
PTRKIND_PER_THREAD_FORM(cudaStreamGetId, _ptsz)
PTRKIND_PER_THREAD_FORM(cudaStreamGetDevice, _ptsz)
PTRKIND_PER_THREAD_FORM(cudaStreamQuery, _ptsz)
PTRKIND_PER_THREAD_FORM(cudaStreamSynchronize, _ptsz)
PTRKIND_PER_THREAD_FORM(cudaStreamWaitEvent, _ptsz)
PTRKIND_PER_THREAD_FORM(cudaStreamAddCallback, _ptsz)
PTRKIND_PER_THREAD_FORM(cudaStreamAttachMemAsync, _ptsz)
PTRKIND_PER_THREAD_FORM(cudaStreamBeginCapture, _ptsz)
PTRKIND_PER_THREAD_FORM(cudaStreamEndCapture, _ptsz)
PTRKIND_PER_THREAD_FORM(cudaStreamIsCapturing, _ptsz)
PTRKIND_PER_THREAD_FORM(cudaEventRecord, _ptsz)
PTRKIND_PER_THREAD_FORM(cudaEventRecordWithFlags, _ptsz)
PTRKIND_PER_THREAD_FORM(cudaGraphLaunch, _ptsz)
PTRKIND_PER_THREAD_FORM(cudaLaunchHostFunc, _ptsz)
PTRKIND_PER_THREAD_FORM(cudaLaunchKernel, _ptsz)
PTRKIND_PER_THREAD_FORM(cudaLaunchKernelExC, _ptsz)
PTRKIND_PER_THREAD_FORM(cudaLaunchCooperativeKernel, _ptsz)
PTRKIND_PER_THREAD_FORM(__cudaLaunchKernel, _ptsz)

}  // namespace ptrkind::emulator::cudart
