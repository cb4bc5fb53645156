// Every way to obtain memory from CUDA, and to give it back.
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <utility>

#include "testing/emulator/core/mapping_calls.hpp"
#include "testing/emulator/cuda/driver.hpp"
#include "testing/emulator/cuda/graph_memory.hpp"
#include "testing/emulator/cuda/patchable.hpp"

namespace ptrkind::emulator::cuda {
namespace {

PTRKIND_MAP_THROUGH_THIS_LIBRARY(kCuda);

Allocation in_context(Place place, size_t size, unsigned flags = 0,
                      Origin origin = Origin::kPlain) {
  Allocation request = describe(kCuda, place, size, current_context()->device, origin);
  request.context = regular_context(current_context());
  request.flags = flags;
  return request;
}

Allocation *find_freeable(void *ptr, bool is_host_call) {
  Allocation *allocation = find_base(kCuda, to_address(ptr));
  if (allocation == nullptr) return nullptr;
  const bool plain = allocation->origin == Origin::kPlain;
  const bool plain_host = plain && allocation->place == Place::kHost;
  const bool ordered = allocation->origin == Origin::kPool || allocation->origin == Origin::kGraph;
  return (plain || ordered) && plain_host == is_host_call ? allocation : nullptr;
}

void end_allocation(Allocation *allocation) {
  if (allocation->origin == Origin::kGraph) return free_graph_memory_now(allocation);
  deallocate(allocation, switches().cuda_freed_keeps_type);
}

int free_memory(void *ptr, bool is_host_call) {
  if (const int error = prepare_to_free(kCuda, ptr)) return error;
  if (ptr == nullptr) return kSuccess;
  Allocation *allocation = find_freeable(ptr, is_host_call);
  if (allocation == nullptr || allocation->is_disowned) return kInvalidValue;
  end_allocation(allocation);
  return kSuccess;
}

int allocate_pinned(const char *function, void **out, size_t size, unsigned flags) {
  return call(function, Needs::kContext, [&] {
    Allocation request = in_context(Place::kHost, size, flags);
    request.is_write_combined = (flags & kWriteCombined) != 0;
    const bool with_alias = request.is_write_combined && switches().cuda_device_alias;
    return allocate_into(out, std::move(request), with_alias);
  });
}

int allocate_in_order(const Queue &queue, void **out, size_t size, Resource *pool) {
  const bool is_on_device =
      find_resource(kCuda, Type::kPool, pool) != nullptr && pool->place == Place::kDevice;
  return is_on_device && is_capturing(queue) ? allocate_in_graph(queue, out, size)
                                             : allocate_from_pool(kCuda, out, size, pool);
}

// The kernel adds 0 to the word atomically, so no other thread's store is lost.
bool is_writable(uintptr_t address) {
  uint32_t unused = 0;
  return syscall(SYS_futex, &unused, FUTEX_WAKE_OP_PRIVATE, 0, 0, address / 4 * 4,
                 FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_LT, 0)) >= 0;
}

uintptr_t registration_start(const void *ptr) {
  const size_t unit = switches().cuda_register_pages ? page_size() : 1;
  return to_address(ptr) / unit * unit;
}

}  // namespace

// Those that UCX hooks.
PTRKIND_PATCHABLE(cuMemAlloc_v2, (void **out, size_t size))
PTRKIND_PATCHABLE(cuMemAllocPitch_v2,
                  (void **out, size_t *pitch, size_t width, size_t height, unsigned element_size))
PTRKIND_PATCHABLE(cuMemAllocManaged, (void **out, size_t size, unsigned flags))
PTRKIND_PATCHABLE(cuMemAllocAsync, (void **out, size_t size, Resource *stream))
PTRKIND_PATCHABLE(cuMemAllocFromPoolAsync,
                  (void **out, size_t size, Resource *pool, Resource *stream))
PTRKIND_PATCHABLE(cuMemHostAlloc, (void **out, size_t size, unsigned flags))
PTRKIND_PATCHABLE(cuMemMap,
                  (void *ptr, size_t size, size_t offset, Resource *physical, uint64_t flags))
PTRKIND_PATCHABLE(cuModuleGetGlobal_v2,
                  (void **out, size_t *size, Resource *module, const char *name))
PTRKIND_PATCHABLE(cuMemFree_v2, (void *ptr))
PTRKIND_PATCHABLE(cuMemFreeHost, (void *ptr))
PTRKIND_PATCHABLE(cuMemFreeAsync, (void *ptr, Resource *stream))
PTRKIND_PATCHABLE(cuMemUnmap, (void *ptr, size_t size))

extern "C" {

int cuMemAlloc_v2(void **out, size_t size) {
  return call(__func__, Needs::kContext,
              [&] { return allocate_into(out, in_context(Place::kDevice, size)); });
}

int cuMemAllocPitch_v2(void **out, size_t *pitch, size_t width, size_t height,
                       unsigned /*element_size*/) {
  return call(__func__, Needs::kContext, [&] {
    return allocate_pitched(out, pitch, in_context(Place::kDevice, width), height);
  });
}

int cuMemAllocManaged(void **out, size_t size, unsigned flags) {
  return call(__func__, Needs::kContext, [&] {
    return flags == 0 ? kInvalidValue : allocate_into(out, in_context(Place::kManaged, size));
  });
}

int cuMemFree_v2(void *ptr) {
  return releasing_call(__func__, Needs::kHealthyDevice, [&] { return free_memory(ptr, false); });
}

int cuMemHostAlloc(void **out, size_t size, unsigned flags) {
  return allocate_pinned(__func__, out, size, flags);
}

int cuMemAllocHost_v2(void **out, size_t size) { return allocate_pinned(__func__, out, size, 0); }

int cuMemFreeHost(void *ptr) {
  return releasing_call(__func__, Needs::kHealthyDevice, [&] { return free_memory(ptr, true); });
}

int cuMemHostRegister_v2(void *ptr, size_t size, unsigned flags) {
  return call(__func__, Needs::kContext, [&] {
    if ((flags & kRegisterReadOnly) == 0 && !is_writable(to_address(ptr))) return kInvalidValue;
    const uintptr_t start = registration_start(ptr);
    if (switches().cuda_register_pages && size != 0) {
      size = round_up(to_address(ptr) + size, page_size()) - start;
    }
    return register_host(in_context(Place::kHost, size, flags, Origin::kRegistered),
                         to_pointer(start), switches().cuda_device_alias);
  });
}

int cuMemHostUnregister(void *ptr) {
  return releasing_call(__func__, Needs::kHealthyDevice, [&] {
    return unregister_host(kCuda, to_pointer(registration_start(ptr)));
  });
}

int cuMemHostGetDevicePointer_v2(void **out, void *ptr, unsigned /*flags*/) {
  return call(__func__, Needs::kContext, [&] { return host_device_pointer(kCuda, out, ptr); });
}

int cuMemHostGetFlags(unsigned *out, void *ptr) {
  return call(__func__, Needs::kContext, [&] { return host_flags(kCuda, out, ptr); });
}

int cuModuleLoadData(Resource **out, const void *image) {
  return call(__func__, Needs::kContext,
              [&] { return load_module(out, image, current_context()); });
}

int cuModuleGetGlobal_v2(void **out, size_t *size, Resource *module, const char *name) {
  return call(__func__, Needs::kContext,
              [&] { return module_global(kCuda, out, size, module, name); });
}

int cuModuleUnload(Resource *module) {
  return releasing_call(__func__, Needs::kHealthyDevice,
                        [&] { return destroy_handle(kCuda, Type::kModule, module); });
}

int cuDeviceGetDefaultMemPool(Resource **out, int device) {
  return call(__func__, Needs::kInitialization, [&] { return default_pool(kCuda, out, device); });
}

int cuMemPoolCreate(Resource **out, const Properties *properties) {
  return call(__func__, Needs::kHealthyDevice, [&] { return create_pool(kCuda, out, properties); });
}

int cuMemPoolDestroy(Resource *pool) {
  return releasing_call(__func__, Needs::kHealthyDevice,
                        [&] { return destroy_handle(kCuda, Type::kPool, pool); });
}

// A pool keeps nothing that was freed.
int cuMemPoolTrimTo(Resource *pool, size_t /*kept*/) {
  return call(__func__, Needs::kHealthyDevice,
              [&] { return succeeds_if(find_resource(kCuda, Type::kPool, pool) != nullptr); });
}

int cuMemPoolSetAccess(Resource *pool, const AccessDescription *list, size_t count) {
  return call(__func__, Needs::kHealthyDevice,
              [&] { return set_pool_access(kCuda, pool, list, count); });
}

int cuMemPoolGetAccess(int *out, Resource *pool, const Location *location) {
  return call(__func__, Needs::kInitialization, [&] {
    if (switches().cuda_pool_access_spoils_capture) spoil_captures(kCuda);
    return get_pool_access(kCuda, out, pool, location);
  });
}

int cuMemAllocAsync(void **out, size_t size, Resource *stream) {
  return stream_call(__func__, stream, [&](const Queue &queue) {
    return allocate_in_order(queue, out, size, builtin(kCuda, Type::kPool, queue.device));
  });
}

int cuMemAllocFromPoolAsync(void **out, size_t size, Resource *pool, Resource *stream) {
  return stream_call(__func__, stream,
                     [&](const Queue &queue) { return allocate_in_order(queue, out, size, pool); });
}

int cuMemFreeAsync(void *ptr, Resource *stream) {
  const auto free = [&](const Queue &queue) {
    const Allocation *allocation = find_freeable(ptr, false);
    if (allocation == nullptr) return succeeds_if(ptr == nullptr);
    if (allocation->origin == Origin::kGraph) return free_graph_memory(queue, *allocation);
    return free_in_order(queue, *allocation, end_allocation);
  };
  return stream_call(__func__, stream, free, Effect::kReleases);
}

int cuMemGetAllocationGranularity(size_t *out, const Properties * /*properties*/, int /*option*/) {
  return call(__func__, Needs::kInitialization, [&] { return put(out, granularity(kCuda)); });
}

int cuMemAddressReserve(void **out, size_t size, size_t alignment, void * /*hint*/,
                        uint64_t /*flags*/) {
  return call(__func__, Needs::kHealthyDevice,
              [&] { return reserve(kCuda, out, size, alignment); });
}

int cuMemAddressFree(void *ptr, size_t size) {
  return releasing_call(__func__, Needs::kHealthyDevice,
                        [&] { return succeeds_if(free_addresses(kCuda, to_address(ptr), size)); });
}

int cuMemCreate(Resource **out, size_t size, const Properties *properties, uint64_t /*flags*/) {
  return call(__func__, Needs::kHealthyDevice,
              [&] { return create_memory(kCuda, out, size, properties); });
}

int cuMemRelease(Resource *physical) {
  return releasing_call(__func__, Needs::kInitialization, [&] {
    return succeeds_if(release(find_resource(kCuda, Type::kPhysical, physical)));
  });
}

int cuMemMap(void *ptr, size_t size, size_t offset, Resource *physical, uint64_t /*flags*/) {
  return call(__func__, Needs::kHealthyDevice,
              [&] { return map(kCuda, ptr, size, offset, physical); });
}

int cuMemUnmap(void *ptr, size_t size) {
  return releasing_call(__func__, Needs::kHealthyDevice,
                        [&] { return succeeds_if(unmap_range(kCuda, to_address(ptr), size)); });
}

int cuMemSetAccess(void *ptr, size_t size, const AccessDescription *list, size_t count) {
  return call(__func__, Needs::kHealthyDevice,
              [&] { return set_access(kCuda, ptr, size, list, count); });
}

int cuMemGetAccess(uint64_t *out, const Location *location, void *ptr) {
  return call(__func__, Needs::kInitialization,
              [&] { return get_access(kCuda, out, location, ptr); });
}

int cuMemRetainAllocationHandle(Resource **out, void *ptr) {
  return call(__func__, Needs::kInitialization, [&] { return retain_memory(kCuda, out, ptr); });
}

int cuMemGetAllocationPropertiesFromHandle(Properties *out, Resource *physical) {
  return call(__func__, Needs::kInitialization,
              [&] { return memory_properties(kCuda, out, physical); });
}

}  // extern "C"

PTRKIND_PER_THREAD_FORM(cuMemAllocAsync, _ptsz)
PTRKIND_PER_THREAD_FORM(cuMemAllocFromPoolAsync, _ptsz)
PTRKIND_PER_THREAD_FORM(cuMemFreeAsync, _ptsz)

}  // namespace ptrkind::emulator::cuda
