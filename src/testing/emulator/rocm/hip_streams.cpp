// HIP's streams, events and graphs.
#include "testing/emulator/rocm/hip.hpp"

namespace ptrkind::emulator::hip {
namespace {

int create_stream_call(const char *function, Resource **out, unsigned flags) {
  return call(function, Needs::kDevice,
              [&] { return create_stream(out, current_context(), flags, 0); });
}

int create_event_call(const char *function, Resource **out, unsigned flags) {
  return call(function, Needs::kDevice,
              [&] { return create_event(out, current_context(), flags); });
}

int then_trim_pools(int result) {
  if (result == kSuccess) trim_pools();
  return result;
}

}  // namespace

constexpr Driver kDriver = kHip;
constexpr Needs kNeedsContext = Needs::kDevice;
constexpr Needs kNeedsHandle = Needs::kDevice;
constexpr Needs kNeedsNoDevice = Needs::kRuntime;
constexpr Needs kNeedsToDestroy = Needs::kDevice;
#define ENTRY(name) hip##name
#define ENTRY_V2 ENTRY
#include "testing/emulator/core/cuda_like_entry_points.inc"

extern "C" {

int hipStreamCreate(Resource **out) {
  return create_stream_call("hipStreamCreateWithFlags", out, 0);
}
int hipStreamCreateWithFlags(Resource **out, unsigned flags) {
  return create_stream_call(__func__, out, flags);
}

int hipStreamSynchronize(Resource *stream) {
  return stream_call(
      __func__, stream,
      [](const Queue &queue) { return then_trim_pools(synchronize_stream(queue)); },
      Effect::kReleases);
}

int hipDeviceSynchronize() {
  return call(__func__, Needs::kDevice,
              [] { return then_trim_pools(synchronize_context(*current_context())); });
}

int hipStreamGetDevice(Resource *stream, int *out) {
  return stream_call(__func__, stream,
                     [&](const Queue &queue) { return put(out, ordinal_of(kHip, queue.device)); });
}

int hipDeviceGetStreamPriorityRange(int *lowest, int *highest) {
  return call(__func__, Needs::kRuntime, [&] { return priority_range(lowest, highest); });
}

int hipEventCreate(Resource **out) { return create_event_call(__func__, out, 0); }
int hipEventCreateWithFlags(Resource **out, unsigned flags) {
  return create_event_call(__func__, out, flags);
}

int hipGraphInstantiate(Resource **out, Resource *graph, void ** /*bad_node*/, char * /*log*/,
                        size_t /*log_size*/) {
  return call(__func__, Needs::kDevice, [&] { return instantiate_graph(kHip, out, graph); });
}

}  // extern "C"

PTRKIND_PER_THREAD_FORM(hipStreamGetFlags, _spt)
PTRKIND_PER_THREAD_FORM(hipStreamGetPriority, _spt)
PTRKIND_PER_THREAD_FORM(hipStreamQuery, _spt)
PTRKIND_PER_THREAD_FORM(hipStreamSynchronize, _spt)
PTRKIND_PER_THREAD_FORM(hipStreamWaitEvent, _spt)
PTRKIND_PER_THREAD_FORM(hipStreamAddCallback, _spt)
PTRKIND_PER_THREAD_FORM(hipStreamBeginCapture, _spt)
PTRKIND_PER_THREAD_FORM(hipStreamEndCapture, _spt)
PTRKIND_PER_THREAD_FORM(hipStreamIsCapturing, _spt)
PTRKIND_PER_THREAD_FORM(hipEventRecord, _spt)
PTRKIND_PER_THREAD_FORM(hipGraphLaunch, _spt)
PTRKIND_PER_THREAD_FORM(hipLaunchHostFunc, _spt)

}  // namespace ptrkind::emulator::hip
