// HIP's copies, fills and prefetches.
#include "testing/emulator/core/runtime_types.hpp"
#include "testing/emulator/rocm/hip.hpp"

namespace ptrkind::emulator::hip {
namespace {

// A blocking copy returns early within one GPU; an asynchronous one, unless a side is pageable.
bool returns_early(uintptr_t dst, uintptr_t src, Call form) {
  const Allocation *to = find(kHip, dst);
  const Allocation *from = find(kHip, src);
  if (to == nullptr || from == nullptr) return false;
  return form == Call::kAsynchronous ||
         (to->place == Place::kDevice && from->place == Place::kDevice &&
          to->device == from->device);
}

int copy_call(const char *function, Rows dst, Rows src, Shape shape, Call form, Resource *stream,
              int direction = kInferDirection) {
  return stream_call(function, stream, [&](const Queue &queue) {
    constexpr int kWithoutComputeUnits = 1024;  // from 6.1
    if ((direction < 0 || direction > kInferDirection) && direction != kWithoutComputeUnits) {
      return kInvalidDirection;
    }
    const bool early = returns_early(dst.address, src.address, form);
    return copy(queue, dst, src, shape, form, early ? Returns::kEarly : Returns::kWhenDone);
  });
}

int fill_call(const char *function, Rows dst, uint32_t value, size_t element_size, Shape shape,
              Call form, Resource *stream) {
  return stream_call(function, stream, [&](const Queue &queue) {
    return fill(queue, dst, value, element_size, shape, form);
  });
}

template <typename Body>
int context_call(const char *function, Body body) {
  return call(function, Needs::kDevice, [&] { return body(current_context()); });
}

int fail_with(int error) { return remember_result(error); }

}  // namespace

extern "C" {

int hipMemcpy(uintptr_t dst, uintptr_t src, size_t size, int direction) {
  return copy_call(__func__, {dst}, {src}, {size}, Call::kBlocking, nullptr, direction);
}

int hipMemcpyWithStream(uintptr_t dst, uintptr_t src, size_t size, int direction,
                        Resource *stream) {
  return copy_call(__func__, {dst}, {src}, {size}, Call::kBlocking, stream, direction);
}

int hipMemcpyAsync(uintptr_t dst, uintptr_t src, size_t size, int direction, Resource *stream) {
  return copy_call(__func__, {dst}, {src}, {size}, Call::kAsynchronous, stream, direction);
}

#define PTRKIND_COPY(name)                                                         \
  int name(uintptr_t dst, uintptr_t src, size_t size) {                            \
    return copy_call(__func__, {dst}, {src}, {size}, Call::kBlocking, nullptr);    \
  }                                                                                \
  int name##Async(uintptr_t dst, uintptr_t src, size_t size, Resource *stream) {   \
    return copy_call(__func__, {dst}, {src}, {size}, Call::kAsynchronous, stream); \
  }
PTRKIND_COPY(hipMemcpyHtoD)
PTRKIND_COPY(hipMemcpyDtoH)
PTRKIND_COPY(hipMemcpyDtoD)
#undef PTRKIND_COPY

int hipMemcpyPeer(uintptr_t dst, int /*dst_ordinal*/, uintptr_t src, int /*src_ordinal*/,
                  size_t size) {
  return copy_call(__func__, {dst}, {src}, {size}, Call::kBlocking, nullptr);
}

int hipMemcpyPeerAsync(uintptr_t dst, int /*dst_ordinal*/, uintptr_t src, int /*src_ordinal*/,
                       size_t size, Resource *stream) {
  return copy_call(__func__, {dst}, {src}, {size}, Call::kAsynchronous, stream);
}

int hipMemcpy2D(uintptr_t dst, size_t dst_pitch, uintptr_t src, size_t src_pitch, size_t width,
                size_t height, int direction) {
  return copy_call(__func__, {dst, dst_pitch}, {src, src_pitch}, {width, height}, Call::kBlocking,
                   nullptr, direction);
}

int hipMemcpy2DAsync(uintptr_t dst, size_t dst_pitch, uintptr_t src, size_t src_pitch, size_t width,
                     size_t height, int direction, Resource *stream) {
  return copy_call(__func__, {dst, dst_pitch}, {src, src_pitch}, {width, height},
                   Call::kAsynchronous, stream, direction);
}

#define PTRKIND_FILL(name, Value, element_size)                                                   \
  int name(uintptr_t dst, Value value, size_t count) {                                            \
    return fill_call(__func__, {dst}, value, element_size, {count}, Call::kBlocking, nullptr);    \
  }                                                                                               \
  int name##Async(uintptr_t dst, Value value, size_t count, Resource *stream) {                   \
    return fill_call(__func__, {dst}, value, element_size, {count}, Call::kAsynchronous, stream); \
  }
PTRKIND_FILL(hipMemset, uint32_t, 1)
PTRKIND_FILL(hipMemsetD8, uint8_t, 1)
PTRKIND_FILL(hipMemsetD16, uint16_t, 2)
PTRKIND_FILL(hipMemsetD32, uint32_t, 4)
#undef PTRKIND_FILL

int hipMemset2D(uintptr_t dst, size_t pitch, uint32_t value, size_t width, size_t height) {
  return fill_call(__func__, {dst, pitch}, value, 1, {width, height}, Call::kBlocking, nullptr);
}

int hipMemset2DAsync(uintptr_t dst, size_t pitch, uint32_t value, size_t width, size_t height,
                     Resource *stream) {
  return fill_call(__func__, {dst, pitch}, value, 1, {width, height}, Call::kAsynchronous, stream);
}

int hipMemPrefetchAsync(const void *ptr, size_t size, int ordinal, Resource *stream) {
  return stream_call(__func__, stream, [&](const Queue & /*queue*/) {
    const bool to_gpu = ordinal != -1;
    if (to_gpu && device_at(kHip, ordinal) < 0) return kInvalidDevice;
    if (size == 0 || !driver_can_copy(kHip, to_address(ptr), size)) return kInvalidValue;
    if (to_gpu && find(kHip, to_address(ptr)) == nullptr && !machine()->rocm_xnack) {
      return kNotSupported;
    }
    ++counters_of(kHip).prefetches;
    return kSuccess;
  });
}

int hipMallocPitch(void **out, size_t *pitch, size_t width, size_t height);

#define ENTRY(name) hip##name
#include "testing/emulator/core/runtime_entry_points.inc"

}  // extern "C"

PTRKIND_PER_THREAD_FORM(hipMemcpy, _spt)
PTRKIND_PER_THREAD_FORM(hipMemcpyAsync, _spt)
PTRKIND_PER_THREAD_FORM(hipMemcpy2D, _spt)
PTRKIND_PER_THREAD_FORM(hipMemcpy2DAsync, _spt)
PTRKIND_PER_THREAD_FORM(hipMemcpy3D, _spt)
PTRKIND_PER_THREAD_FORM(hipMemcpy3DAsync, _spt)
PTRKIND_PER_THREAD_FORM(hipMemset, _spt)
PTRKIND_PER_THREAD_FORM(hipMemsetAsync, _spt)
PTRKIND_PER_THREAD_FORM(hipMemset2D, _spt)
PTRKIND_PER_THREAD_FORM(hipMemset2DAsync, _spt)
PTRKIND_PER_THREAD_FORM(hipMemcpyToSymbol, _spt)
PTRKIND_PER_THREAD_FORM(hipMemcpyToSymbolAsync, _spt)
PTRKIND_PER_THREAD_FORM(hipMemcpyFromSymbol, _spt)
PTRKIND_PER_THREAD_FORM(hipMemcpyFromSymbolAsync, _spt)
PTRKIND_PER_THREAD_FORM(hipLaunchKernel, _spt)
PTRKIND_PER_THREAD_FORM(hipLaunchCooperativeKernel, _spt)

}  // namespace ptrkind::emulator::hip
