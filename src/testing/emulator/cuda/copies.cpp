// Copies, fills and prefetches.
#include "testing/emulator/cuda/driver.hpp"
#include "testing/emulator/cuda/runtime_imports.hpp"

namespace ptrkind::emulator::cuda {
namespace {

bool lies_in(uintptr_t address, Place place) {
  const Allocation *allocation = find(kCuda, address);
  return allocation != nullptr && allocation->place == place;
}

bool is_pageable(uintptr_t address) { return find(kCuda, address) == nullptr; }
bool is_on_host(uintptr_t address) {
  return is_pageable(address) || lies_in(address, Place::kHost);
}

// A blocking copy returns early to a device, unless it is from pinned memory. An asynchronous one
// blocks from host to host, and into pageable memory.
bool returns_early(uintptr_t dst, uintptr_t src, Call form) {
  if (form == Call::kBlocking) return lies_in(dst, Place::kDevice) && !lies_in(src, Place::kHost);
  return !is_pageable(dst) && !(is_on_host(dst) && is_on_host(src));
}

// SYNC_MEMOPS, on the memory or on the context, makes a blocking call finish its work.
bool must_finish(uintptr_t address, Call form) {
  if (form != Call::kBlocking) return false;
  const Allocation *allocation = find(kCuda, address);
  return (allocation != nullptr && allocation->sync_memops) ||
         (detail_of<ContextState>(current_context()).flags & kContextSyncMemops) != 0;
}

int copy_call(const char *function, Rows dst, Rows src, Shape shape, Call form, Resource *stream) {
  return stream_call(function, stream, [&](const Queue &queue) {
    const bool early = returns_early(dst.address, src.address, form) &&
                       !must_finish(dst.address, form) && !must_finish(src.address, form);
    return copy(queue, dst, src, shape, form, early ? Returns::kEarly : Returns::kWhenDone);
  });
}

Rows rows_of(const CopySide &side) {
  if (side.type == kTypeArray) return {};  // there are none
  const uintptr_t base = side.type == kTypeHost ? side.host : side.device;
  return {base + side.y * side.pitch + side.x, side.pitch};
}

int copy_rectangle(const char *function, const RectangleCopy *request, Call form,
                   Resource *stream) {
  const RectangleCopy known = request != nullptr ? *request : RectangleCopy{{}, {}, 1, 1};
  return copy_call(function, rows_of(known.dst), rows_of(known.src), {known.width, known.height},
                   form, stream);
}

template <typename Element>
int fill_call(const char *function, Rows dst, Element value, Shape shape, Call form,
              Resource *stream) {
  return stream_call(function, stream, [&](const Queue &queue) {
    const int result = fill(queue, dst, value, sizeof value, shape, form);
    if (result == kSuccess && must_finish(dst.address, form)) wait_for(unfinished_on(queue));
    return result;
  });
}

int prefetch(const char *function, void *ptr, size_t size, Location target, Resource *stream) {
  return stream_call(function, stream, [&](const Queue & /*queue*/) {
    if (target.type == kLocationDevice && device_at(kCuda, target.id) < 0) return kInvalidDevice;
    if (const int error = advise(kCuda, ptr, size)) return error;
    ++counters_of(kCuda).prefetches;
    return kSuccess;
  });
}

}  // namespace

extern "C" {

#define PTRKIND_COPY(blocking_name, stream_name)                                   \
  int blocking_name(uintptr_t dst, uintptr_t src, size_t size) {                   \
    return copy_call(__func__, {dst}, {src}, {size}, Call::kBlocking, nullptr);    \
  }                                                                                \
  int stream_name(uintptr_t dst, uintptr_t src, size_t size, Resource *stream) {   \
    return copy_call(__func__, {dst}, {src}, {size}, Call::kAsynchronous, stream); \
  }
PTRKIND_COPY(cuMemcpy, cuMemcpyAsync)
PTRKIND_COPY(cuMemcpyHtoD_v2, cuMemcpyHtoDAsync_v2)
PTRKIND_COPY(cuMemcpyDtoH_v2, cuMemcpyDtoHAsync_v2)
PTRKIND_COPY(cuMemcpyDtoD_v2, cuMemcpyDtoDAsync_v2)
#undef PTRKIND_COPY

int cuMemcpyPeer(uintptr_t dst, Resource * /*dst_context*/, uintptr_t src,
                 Resource * /*src_context*/, size_t size) {
  return copy_call(__func__, {dst}, {src}, {size}, Call::kBlocking, nullptr);
}

int cuMemcpyPeerAsync(uintptr_t dst, Resource * /*dst_context*/, uintptr_t src,
                      Resource * /*src_context*/, size_t size, Resource *stream) {
  return copy_call(__func__, {dst}, {src}, {size}, Call::kAsynchronous, stream);
}

int cuMemcpy2D_v2(const RectangleCopy *request) {
  return copy_rectangle(__func__, request, Call::kBlocking, nullptr);
}

int cuMemcpy2DUnaligned_v2(const RectangleCopy *request) {
  return copy_rectangle(__func__, request, Call::kBlocking, nullptr);
}

int cuMemcpy2DAsync_v2(const RectangleCopy *request, Resource *stream) {
  return copy_rectangle(__func__, request, Call::kAsynchronous, stream);
}

#define PTRKIND_FILL(bits)                                                                         \
  int cuMemsetD##bits##_v2(uintptr_t dst, uint##bits##_t value, size_t count) {                    \
    return fill_call(__func__, {dst}, value, {count}, Call::kBlocking, nullptr);                   \
  }                                                                                                \
  int cuMemsetD##bits##Async(uintptr_t dst, uint##bits##_t value, size_t count,                    \
                             Resource *stream) {                                                   \
    return fill_call(__func__, {dst}, value, {count}, Call::kAsynchronous, stream);                \
  }                                                                                                \
  int cuMemsetD2D##bits##_v2(uintptr_t dst, size_t pitch, uint##bits##_t value, size_t width,      \
                             size_t height) {                                                      \
    return fill_call(__func__, {dst, pitch}, value, {width, height}, Call::kBlocking, nullptr);    \
  }                                                                                                \
  int cuMemsetD2D##bits##Async(uintptr_t dst, size_t pitch, uint##bits##_t value, size_t width,    \
                               size_t height, Resource *stream) {                                  \
    return fill_call(__func__, {dst, pitch}, value, {width, height}, Call::kAsynchronous, stream); \
  }
PTRKIND_FILL(8)
PTRKIND_FILL(16)
PTRKIND_FILL(32)
#undef PTRKIND_FILL

int cuMemPrefetchAsync(void *ptr, size_t size, int device, Resource *stream) {
  return prefetch(__func__, ptr, size, {device == -1 ? kLocationHost : kLocationDevice, device},
                  stream);
}

int cuMemPrefetchAsync_v2(void *ptr, size_t size, Location target, unsigned /*flags*/,
                          Resource *stream) {
  return prefetch(__func__, ptr, size, target, stream);
}

int cuMemAdvise_v2(const void *ptr, size_t size, int /*advice*/, Location /*location*/) {
  return call(__func__, Needs::kContext, [&] { return advise(kCuda, ptr, size); });
}

}  // extern "C"

PTRKIND_PER_THREAD_FORM(cuMemcpy, _ptds)
PTRKIND_PER_THREAD_FORM(cuMemcpyHtoD_v2, _ptds)
PTRKIND_PER_THREAD_FORM(cuMemcpyDtoH_v2, _ptds)
PTRKIND_PER_THREAD_FORM(cuMemcpyDtoD_v2, _ptds)
PTRKIND_PER_THREAD_FORM(cuMemcpyPeer, _ptds)
PTRKIND_PER_THREAD_FORM(cuMemcpy2D_v2, _ptds)
PTRKIND_PER_THREAD_FORM(cuMemsetD8_v2, _ptds)
PTRKIND_PER_THREAD_FORM(cuMemsetD16_v2, _ptds)
PTRKIND_PER_THREAD_FORM(cuMemsetD32_v2, _ptds)
PTRKIND_PER_THREAD_FORM(cuMemcpyAsync, _ptsz)
PTRKIND_PER_THREAD_FORM(cuMemcpyHtoDAsync_v2, _ptsz)
PTRKIND_PER_THREAD_FORM(cuMemcpyDtoHAsync_v2, _ptsz)
PTRKIND_PER_THREAD_FORM(cuMemcpyDtoDAsync_v2, _ptsz)
PTRKIND_PER_THREAD_FORM(cuMemcpyPeerAsync, _ptsz)
PTRKIND_PER_THREAD_FORM(cuMemcpy2DAsync_v2, _ptsz)
PTRKIND_PER_THREAD_FORM(cuMemsetD8Async, _ptsz)
PTRKIND_PER_THREAD_FORM(cuMemsetD16Async, _ptsz)
PTRKIND_PER_THREAD_FORM(cuMemsetD32Async, _ptsz)
PTRKIND_PER_THREAD_FORM(cuMemPrefetchAsync, _ptsz)
PTRKIND_PER_THREAD_FORM(cuMemPrefetchAsync_v2, _ptsz)

}  // namespace ptrkind::emulator::cuda
