// Streams, events and graphs.
#include "testing/emulator/cuda/driver.hpp"
#include "testing/emulator/cuda/runtime_imports.hpp"

namespace ptrkind::emulator::cuda {
namespace {

Resource *context_of(const Resource *stream) {
  return is_default_stream(stream) ? current_context() : stream->context;
}

Resource *green_context_of(const Resource *stream) {
  return is_green(*context_of(stream)) ? context_of(stream) : nullptr;
}

}  // namespace

constexpr Driver kDriver = kCuda;
constexpr Needs kNeedsContext = Needs::kContext;
constexpr Needs kNeedsHandle = Needs::kHealthyDevice;
constexpr Needs kNeedsNoDevice = Needs::kInitialization;
constexpr Needs kNeedsToDestroy = Needs::kInitialization;
#define ENTRY(name) cu##name
#define ENTRY_V2(name) cu##name##_v2
#include "testing/emulator/core/cuda_like_entry_points.inc"

extern "C" {

int cuStreamCreate(Resource **out, unsigned flags) {
  return call(__func__, Needs::kContext,
              [&] { return create_stream(out, current_context(), flags, 0); });
}

int cuStreamSynchronize(Resource *stream) {
  return stream_call(__func__, stream, synchronize_stream, Effect::kReleases);
}

int cuStreamGetCtx(Resource *stream, Resource **out) {
  return stream_call(__func__, stream,
                     [&](const Queue & /*queue*/) { return put(out, context_of(stream)); });
}

int cuStreamGetCtx_v2(Resource *stream, Resource **regular, Resource **green) {
  return stream_call(__func__, stream, [&](const Queue & /*queue*/) {
    put(green, green_context_of(stream));
    return put(regular, regular_context(context_of(stream)));
  });
}

int cuStreamGetGreenCtx(Resource *stream, Resource **out) {
  return stream_call(__func__, stream,
                     [&](const Queue & /*queue*/) { return put(out, green_context_of(stream)); });
}

int cuStreamGetDevice(Resource *stream, int *out) {
  return stream_call(__func__, stream, [&](const Queue &queue) { return put(out, queue.device); });
}

int cuStreamGetId(Resource *stream, uint64_t *out) {
  return stream_call(__func__, stream, [&](const Queue &queue) {
    return put(out, queue.id != 0 ? queue.id : queue.context);
  });
}

int cuCtxGetStreamPriorityRange(int *lowest, int *highest) {
  return call(__func__, Needs::kContext, [&] { return priority_range(lowest, highest); });
}

int cuEventCreate(Resource **out, unsigned flags) {
  return call(__func__, Needs::kContext,
              [&] { return create_event(out, current_context(), flags); });
}

int cuEventElapsedTime_v2(float *out, Resource *start, Resource *end) {
  return call(__func__, Needs::kHealthyDevice,
              [&] { return elapsed_time(kCuda, out, start, end); });
}

}  // extern "C"

PTRKIND_PER_THREAD_FORM(cuStreamGetFlags, _ptsz)
PTRKIND_PER_THREAD_FORM(cuStreamGetPriority, _ptsz)
PTRKIND_PER_THREAD_FORM(cuStreamGetCtx, _ptsz)
PTRKIND_PER_THREAD_FORM(cuStreamGetCtx_v2, _ptsz)
PTRKIND_PER_THREAD_FORM(cuStreamGetDevice, _ptsz)
PTRKIND_PER_THREAD_FORM(cuStreamGetId, _ptsz)
PTRKIND_PER_THREAD_FORM(cuStreamQuery, _ptsz)
PTRKIND_PER_THREAD_FORM(cuStreamSynchronize, _ptsz)
PTRKIND_PER_THREAD_FORM(cuStreamWaitEvent, _ptsz)
PTRKIND_PER_THREAD_FORM(cuStreamAddCallback, _ptsz)
PTRKIND_PER_THREAD_FORM(cuStreamAttachMemAsync, _ptsz)
PTRKIND_PER_THREAD_FORM(cuStreamBeginCapture_v2, _ptsz)
PTRKIND_PER_THREAD_FORM(cuStreamEndCapture, _ptsz)
PTRKIND_PER_THREAD_FORM(cuStreamIsCapturing, _ptsz)
PTRKIND_PER_THREAD_FORM(cuEventRecord, _ptsz)
PTRKIND_PER_THREAD_FORM(cuEventRecordWithFlags, _ptsz)
PTRKIND_PER_THREAD_FORM(cuGraphLaunch, _ptsz)
PTRKIND_PER_THREAD_FORM(cuLaunchHostFunc, _ptsz)

}  // namespace ptrkind::emulator::cuda
