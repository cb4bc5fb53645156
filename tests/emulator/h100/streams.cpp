// The scenes about streams: which calls wait for one, and which break a capture.
#include <atomic>
#include <chrono>
#include <thread>

#include "probes.hpp"

namespace transcript {
namespace {

using std::to_string;

// Keeps a stream busy until it is released, or gives up.
struct Hold {
  std::atomic<bool> is_released{false};
  std::atomic<bool> gave_up{false};

  static void run(void *data) {
    constexpr int kPatienceInMilliseconds = 400;
    Hold &hold = *static_cast<Hold *>(data);
    for (int i = 0; i < kPatienceInMilliseconds && !hold.is_released; ++i) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    hold.gave_up = !hold.is_released;
  }
};

template <typename Call>
void show_beside_hold(CUstream held, const char *text, const Call &call) {
  Hold hold;
  NEED(cuLaunchHostFunc(held, Hold::run, &hold));
  const CUresult code = call();
  say(text + (" = " + to_string(code)) + (hold.gave_up ? ", waits" : ", returns"));
  hold.is_released = true;
  NEED(cuCtxSynchronize());
}

// The capture is always global; `mode` is the thread's.
template <typename Call>
void show_in_capture(CUstream captured, CUstreamCaptureMode mode, const char *text,
                     const Call &call) {
  const std::string prefix = mode == CU_STREAM_CAPTURE_MODE_RELAXED ? "relaxed: " : "global: ";
  NEED(cuStreamBeginCapture(captured, CU_STREAM_CAPTURE_MODE_GLOBAL));
  cuThreadExchangeStreamCaptureMode(&mode);
  const CUresult code = call();
  cuThreadExchangeStreamCaptureMode(&mode);
  CUgraph graph = nullptr;
  const CUresult end = cuStreamEndCapture(captured, &graph);
  say(prefix + text + " = " + to_string(code) + ", capture ends with " + to_string(end));
}

CUstream new_stream() {
  CUstream stream = nullptr;
  NEED(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  return stream;
}

CUdeviceptr device_memory(size_t size) {
  CUdeviceptr base = 0;
  NEED(cuMemAlloc(&base, size));
  return base;
}

CUdeviceptr pinned_memory(size_t size) {
  void *base = nullptr;
  NEED(cuMemAllocHost(&base, size));
  return address(base);
}

CUresult copy_and_wait(CUdeviceptr dst, CUdeviceptr src, size_t size, CUstream stream) {
  NEED(cuMemcpyAsync(dst, src, size, stream));
  return cuStreamSynchronize(stream);
}

void allocate_in_graph(CUstream stream) {
  CUdeviceptr base = 0;
  CUgraph graph = nullptr;
  CUgraphExec runnable = nullptr;
  NEED(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  NEED(cuMemAllocAsync(&base, kSize, stream));
  glance("allocated in a capture", base);
  NEED(cuStreamEndCapture(stream, &graph));
  NEED(cuGraphInstantiateWithFlags(&runnable, graph, 0));
  glance("graph not yet launched", base);
  NEED(cuGraphLaunch(runnable, stream));
  NEED(cuStreamSynchronize(stream));
  examine("graph launched", base);
}

}  // namespace

void waits() {
  start_driver();
  const CUdeviceptr plain = address(touched_pages(16 * kMiB));
  const CUdeviceptr device = device_memory(16 * kMiB);
  const CUdeviceptr other_device = device_memory(16 * kMiB);
  const CUdeviceptr pinned = pinned_memory(16 * kMiB);
  char *pages = touched_pages(kMiB);
  CUstream held = new_stream();
  CUstream idle = new_stream();
  CUstream stream = nullptr;
  CUevent event = nullptr;
  void *more_pinned = nullptr;
  CUdeviceptr more_device = 0;
#define BESIDE_HOLD(call) show_beside_hold(held, #call, [&] { return call; })
  BESIDE_HOLD(cuMemcpyAsync(device, plain, 64, held));
  BESIDE_HOLD(cuMemcpyAsync(device, plain, 65536, held));
  BESIDE_HOLD(cuMemcpyAsync(device, plain, kMiB, held));
  BESIDE_HOLD(cuMemcpyAsync(device, plain, 16 * kMiB, held));
  BESIDE_HOLD(cuMemcpyAsync(plain, device, 64, held));
  BESIDE_HOLD(cuMemcpyAsync(pinned, device, 64, held));
  BESIDE_HOLD(cuMemcpyAsync(pinned, plain, 64, held));
  BESIDE_HOLD(cuMemcpyAsync(plain, device, 64, idle));
  BESIDE_HOLD(copy_and_wait(other_device, device, kMiB, idle));
  BESIDE_HOLD(cuMemcpy(plain, device, 64));
  BESIDE_HOLD(cuMemHostRegister(pages, kMiB, CU_MEMHOSTREGISTER_PORTABLE));
  BESIDE_HOLD(cuMemHostUnregister(pages));
  BESIDE_HOLD(cuMemAllocHost(&more_pinned, 4 * kMiB));
  BESIDE_HOLD(cuMemFreeHost(more_pinned));
  BESIDE_HOLD(cuMemAlloc(&more_device, 4 * kMiB));
  BESIDE_HOLD(cuMemFree(more_device));
  BESIDE_HOLD(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  BESIDE_HOLD(cuStreamDestroy(stream));
  BESIDE_HOLD(cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
  BESIDE_HOLD(cuEventDestroy(event));
#undef BESIDE_HOLD
}

void capture() {
  start_driver();
  const CUdeviceptr plain = address(touched_pages(kMiB));
  const CUdeviceptr device = device_memory(kMiB);
  const CUdeviceptr pinned = pinned_memory(kMiB);
  char *pages = touched_pages(kMiB);
  CUstream captured = new_stream();
  CUstream idle = new_stream();
  CUstream stream = nullptr;
  CUevent event = nullptr;
  void *more_pinned = nullptr;
  CUdeviceptr more_device = 0;
  CUmemGenericAllocationHandle physical = 0;
  unsigned type = 0;
  NEED(cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
  for (const auto mode : {CU_STREAM_CAPTURE_MODE_GLOBAL, CU_STREAM_CAPTURE_MODE_RELAXED}) {
#define IN_CAPTURE(call) show_in_capture(captured, mode, #call, [&] { return call; })
    IN_CAPTURE(cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, device));
    IN_CAPTURE(cuMemRetainAllocationHandle(&physical, reinterpret_cast<void *>(device)));
    IN_CAPTURE(cuMemcpyAsync(pinned, device, 64, idle));
    IN_CAPTURE(cuMemcpyAsync(plain, device, 64, idle));
    IN_CAPTURE(cuEventRecord(event, idle));
    IN_CAPTURE(cuEventSynchronize(event));
    IN_CAPTURE(cuEventQuery(event));
    IN_CAPTURE(cuStreamSynchronize(idle));
    IN_CAPTURE(cuStreamQuery(idle));
    IN_CAPTURE(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    IN_CAPTURE(cuMemHostRegister(pages, kMiB, 0));
    IN_CAPTURE(cuMemHostUnregister(pages));
    IN_CAPTURE(cuMemAllocHost(&more_pinned, kMiB));
    IN_CAPTURE(cuMemAlloc(&more_device, kMiB));
    IN_CAPTURE(cuMemFree(more_device));
    IN_CAPTURE(cuMemcpy(plain, device, 64));
    IN_CAPTURE(cuCtxSynchronize());
#undef IN_CAPTURE
  }
  allocate_in_graph(captured);
}

}  // namespace transcript
