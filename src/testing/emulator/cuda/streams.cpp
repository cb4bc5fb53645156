// Streams, events, and the copies and prefetches that run on them.
#include "testing/emulator/cuda/driver.hpp"

namespace ptrkind::emulator::cuda {
namespace {

bool is_on_device(const void *ptr) {
  const Allocation *allocation = find(kCuda, to_address(ptr));
  return allocation != nullptr && allocation->place != Place::kHost;
}

bool is_pageable(const void *ptr) { return find(kCuda, to_address(ptr)) == nullptr; }

// Returns early from device to device, and from pageable memory to a device.
int blocking_copy(const char *function, void *dst, const void *src, size_t size) {
  return call(function, Needs::kContext, [&] {
    const bool early = is_on_device(dst) && (is_on_device(src) || is_pageable(src));
    return copy(current_context(), nullptr, dst, src, size, early);
  });
}

// Blocks from host to host, and into pageable memory.
int stream_copy(const char *function, void *dst, const void *src, size_t size, Resource *stream) {
  return call(function, Needs::kContext, [&] {
    const bool early = !is_pageable(dst) && (is_on_device(dst) || is_on_device(src));
    return copy(current_context(), stream, dst, src, size, early);
  });
}

// A stream that was created knows its context; the default streams need a current one.
int wait_for_stream(const char *function, Resource *stream) {
  return releasing_call(function, Needs::kHealthyDevice, [&] {
    if (find_resource(kCuda, Type::kStream, stream) != nullptr) {
      finish_copies(kCuda, stream);
      return kSuccess;
    }
    const int error = check(Needs::kContext);
    return error != 0 ? error : synchronize(current_context(), stream);
  });
}

int wait_for_event(const char *function, Resource *event) {
  return call(function, Needs::kHealthyDevice, [&] {
    if (find_resource(kCuda, Type::kEvent, event) == nullptr) return kInvalidHandle;
    finish_all_copies(kCuda);
    return kSuccess;
  });
}

int prefetch(const char *function, void *ptr, size_t size, Location target, Resource *stream) {
  return call(function, Needs::kContext, [&] {
    if (queue_of(current_context(), stream) == nullptr) return kInvalidHandle;
    if (target.type == kLocationDevice && device_at(kCuda, target.id) < 0) return kInvalidDevice;
    const Allocation *allocation = find(kCuda, to_address(ptr));
    const bool migrates = allocation != nullptr ? allocation->place == Place::kManaged
                                                : machine()->cuda_uses_malloc_memory;
    if (!migrates || !driver_can_copy(kCuda, to_address(ptr), size)) return kInvalidValue;
    ++counters_of(kCuda).prefetches;
    return kSuccess;
  });
}

}  // namespace

extern "C" {

int cuStreamCreate(Resource **out, unsigned /*flags*/) {
  return call(__func__, Needs::kContext,
              [&] { return create_in_context(out, Type::kStream, current_context()); });
}

int cuStreamDestroy_v2(Resource *stream) {
  return releasing_call(__func__, Needs::kInitialization,
                        [&] { return destroy_handle(kCuda, Type::kStream, stream); });
}

int cuStreamSynchronize(Resource *stream) { return wait_for_stream(__func__, stream); }
int cuStreamQuery(Resource *stream) { return wait_for_stream(__func__, stream); }

int cuStreamBeginCapture_v2(Resource *stream, int /*mode*/) {
  return call(__func__, Needs::kHealthyDevice, [&] { return begin_capture(kCuda, stream); });
}

int cuStreamEndCapture(Resource *stream, Resource **graph) {
  return call(__func__, Needs::kHealthyDevice, [&] { return end_capture(kCuda, stream, graph); });
}

int cuGraphDestroy(Resource *graph) {
  return releasing_call(__func__, Needs::kInitialization,
                        [&] { return destroy_handle(kCuda, Type::kGraph, graph); });
}

int cuEventCreate(Resource **out, unsigned /*flags*/) {
  return call(__func__, Needs::kContext,
              [&] { return create_in_context(out, Type::kEvent, current_context()); });
}

int cuEventDestroy_v2(Resource *event) {
  return releasing_call(__func__, Needs::kInitialization,
                        [&] { return destroy_handle(kCuda, Type::kEvent, event); });
}

int cuEventRecord(Resource *event, Resource * /*stream*/) {
  return call(__func__, Needs::kHealthyDevice, [&] {
    return find_resource(kCuda, Type::kEvent, event) != nullptr ? kSuccess : kInvalidHandle;
  });
}

int cuEventSynchronize(Resource *event) { return wait_for_event(__func__, event); }
int cuEventQuery(Resource *event) { return wait_for_event(__func__, event); }

#define PTRKIND_COPY(blocking_name, stream_name)                               \
  int blocking_name(void *dst, const void *src, size_t size) {                 \
    return blocking_copy(__func__, dst, src, size);                            \
  }                                                                            \
  int stream_name(void *dst, const void *src, size_t size, Resource *stream) { \
    return stream_copy(__func__, dst, src, size, stream);                      \
  }
PTRKIND_COPY(cuMemcpy, cuMemcpyAsync)
PTRKIND_COPY(cuMemcpyHtoD_v2, cuMemcpyHtoDAsync_v2)
PTRKIND_COPY(cuMemcpyDtoH_v2, cuMemcpyDtoHAsync_v2)
PTRKIND_COPY(cuMemcpyDtoD_v2, cuMemcpyDtoDAsync_v2)
#undef PTRKIND_COPY

int cuMemsetD8_v2(void *dst, unsigned char value, size_t size) {
  return call(__func__, Needs::kContext, [&] { return fill(current_context(), dst, value, size); });
}

int cuMemPrefetchAsync(void *ptr, size_t size, int device, Resource *stream) {
  return prefetch(__func__, ptr, size, {device == -1 ? kLocationHost : kLocationDevice, device},
                  stream);
}

int cuMemPrefetchAsync_v2(void *ptr, size_t size, Location target, unsigned /*flags*/,
                          Resource *stream) {
  return prefetch(__func__, ptr, size, target, stream);
}

}  // extern "C"
}  // namespace ptrkind::emulator::cuda
