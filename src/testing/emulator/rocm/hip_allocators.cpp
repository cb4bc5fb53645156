// Every way to obtain memory from HIP, and to give it back.
#include <utility>
#include <vector>

#include "testing/emulator/rocm/hip.hpp"

namespace ptrkind::emulator::hip {
namespace {

// Blocks that the application has freed and their pool still holds, with their ids.
std::vector<std::pair<uintptr_t, uint64_t>> &returned_blocks() {
  static auto *const blocks = new std::vector<std::pair<uintptr_t, uint64_t>>;
  return *blocks;
}

Allocation on_current_device(Place place, size_t size, unsigned flags = 0,
                             Origin origin = Origin::kPlain) {
  Resource *context = current_context();
  Allocation request = describe(kHip, place, size, context->device, origin);
  request.flags = flags;
  request.context = context;
  return request;
}

int allocate_call(const char *function, void **out, Place place, size_t size, unsigned flags = 0) {
  return call(function, Needs::kDevice, [&] {
    if (size == 0 && place != Place::kManaged) return put(out, nullptr);
    return allocate_into(out, on_current_device(place, size, flags));
  });
}

int pitched_call(const char *function, void **out, size_t *pitch, size_t width, size_t height) {
  return call(function, Needs::kDevice, [&] {
    return allocate_pitched(out, pitch, on_current_device(Place::kDevice, width), height);
  });
}

Allocation *find_freeable(void *ptr) {
  Allocation *allocation = find_base(kHip, to_address(ptr));
  const bool is_own = allocation != nullptr && allocation->driver == kHip &&
                      (allocation->origin == Origin::kPlain || allocation->origin == Origin::kPool);
  return is_own ? allocation : nullptr;
}

void end_allocation(Allocation *allocation) { deallocate(allocation, stays_in_block(*allocation)); }

void return_to_pool(Allocation *allocation) {
  returned_blocks().emplace_back(allocation->base, allocation->id);
}

int free_call(const char *function, void *ptr) {
  return releasing_call(function, [&] {
    if (ptr == nullptr) return kSuccess;
    if (const int error = prepare_to_free(kHip, ptr)) return error;
    Allocation *allocation = find_freeable(ptr);
    if (allocation != nullptr) end_allocation(allocation);
    return succeeds_if(allocation != nullptr);
  });
}

// Releases up to 6.2 have pools and virtual memory on devices only.
bool is_refused(const Properties *properties) {
  return properties != nullptr && properties->location.type != kLocationDevice &&
         !is_development() && !is_rocm(72);
}

}  // namespace

void trim_pools() {
  for (const auto &[base, id] : std::exchange(returned_blocks(), {})) {
    if (Allocation *block = find_again(kHip, base, id)) deallocate(block);
  }
}

extern "C" {

int hipMalloc(void **out, size_t size) {
  return allocate_call(__func__, out, Place::kDevice, size);
}

int hipExtMallocWithFlags(void **out, size_t size, unsigned flags) {
  return allocate_call(__func__, out, flags == kMallocSignal ? Place::kHost : Place::kDevice, size,
                       flags);
}

int hipMallocManaged(void **out, size_t size, unsigned /*flags*/) {
  return allocate_call(__func__, out, Place::kManaged, size);
}

int hipHostMalloc(void **out, size_t size, unsigned flags) {
  return allocate_call(__func__, out, Place::kHost, size, flags);
}

int hipHostAlloc(void **out, size_t size, unsigned flags) {
  return allocate_call(__func__, out, Place::kHost, size, flags);
}
int hipMallocHost(void **out, size_t size) {
  return allocate_call(__func__, out, Place::kHost, size);
}
int hipMemAllocHost(void **out, size_t size) {
  return allocate_call(__func__, out, Place::kHost, size);
}

int hipMallocPitch(void **out, size_t *pitch, size_t width, size_t height) {
  return pitched_call(__func__, out, pitch, width, height);
}

int hipMemAllocPitch(void **out, size_t *pitch, size_t width, size_t height,
                     unsigned /*element_size*/) {
  return pitched_call(__func__, out, pitch, width, height);
}

int hipFree(void *ptr) { return free_call(__func__, ptr); }
int hipHostFree(void *ptr) { return free_call(__func__, ptr); }
int hipFreeHost(void *ptr) { return free_call(__func__, ptr); }

int hipFreeAsync(void *ptr, Resource *stream) {
  const auto free = [&](const Queue &queue) {
    const Allocation *allocation = find_freeable(ptr);
    if (allocation == nullptr) return succeeds_if(ptr == nullptr);
    return free_in_order(queue, *allocation,
                         allocation->origin == Origin::kPool ? return_to_pool : end_allocation);
  };
  return stream_call(__func__, stream, free, Effect::kReleases);
}

int hipHostRegister(void *ptr, size_t size, unsigned flags) {
  return call(__func__, Needs::kDevice, [&] {
    return register_host(on_current_device(Place::kHost, size, flags, Origin::kRegistered), ptr,
                         has_device_alias());
  });
}

int hipHostUnregister(void *ptr) {
  return releasing_call(__func__, [&] { return unregister_host(kHip, ptr); });
}

int hipHostGetDevicePointer(void **out, void *ptr, unsigned /*flags*/) {
  return call(__func__, Needs::kTable, [&] { return host_device_pointer(kHip, out, ptr); });
}

int hipHostGetFlags(unsigned *out, void *ptr) {
  return call(__func__, Needs::kTable, [&] { return host_flags(kHip, out, ptr); });
}

int hipModuleLoadData(Resource **out, const void *image) {
  return call(__func__, Needs::kDevice, [&] { return load_module(out, image, current_context()); });
}

int hipModuleGetGlobal(void **out, size_t *size, Resource *module, const char *name) {
  return call(__func__, Needs::kDevice,
              [&] { return module_global(kHip, out, size, module, name); });
}

int hipModuleUnload(Resource *module) {
  return releasing_call(__func__, [&] { return destroy_handle(kHip, Type::kModule, module); });
}

int hipDeviceGetDefaultMemPool(Resource **out, int ordinal) {
  return call(__func__, Needs::kRuntime, [&] { return default_pool(kHip, out, ordinal); });
}

int hipMemPoolCreate(Resource **out, const Properties *properties) {
  return call(__func__, Needs::kDevice, [&] {
    return is_refused(properties) ? kInvalidValue : create_pool(kHip, out, properties);
  });
}

int hipMemPoolDestroy(Resource *pool) {
  return releasing_call(__func__, [&] {
    trim_pools();
    return destroy_handle(kHip, Type::kPool, pool);
  });
}

int hipMemPoolTrimTo(Resource *pool, size_t /*kept*/) {
  return call(__func__, Needs::kDevice, [&] {
    trim_pools();
    return succeeds_if(find_resource(kHip, Type::kPool, pool) != nullptr);
  });
}

int hipMemPoolSetAccess(Resource *pool, const AccessDescription *list, size_t count) {
  return call(__func__, Needs::kDevice, [&] { return set_pool_access(kHip, pool, list, count); });
}

int hipMemPoolGetAccess(int *out, Resource *pool, const Location *location) {
  return call(__func__, Needs::kTable, [&] { return get_pool_access(kHip, out, pool, location); });
}

int hipMallocAsync(void **out, size_t size, Resource *stream) {
  return stream_call(__func__, stream, [&](const Queue &queue) {
    return allocate_from_pool(kHip, out, size, builtin(kHip, Type::kPool, queue.device));
  });
}

int hipMallocFromPoolAsync(void **out, size_t size, Resource *pool, Resource * /*stream*/) {
  return call(__func__, Needs::kDevice, [&] { return allocate_from_pool(kHip, out, size, pool); });
}

int hipMemGetAllocationGranularity(size_t *out, const Properties *properties, int /*option*/) {
  return call(__func__, Needs::kRuntime,
              [&] { return is_refused(properties) ? kInvalidValue : put(out, granularity(kHip)); });
}

int hipMemAddressReserve(void **out, size_t size, size_t alignment, void * /*hint*/,
                         uint64_t /*flags*/) {
  return call(__func__, Needs::kDevice, [&] { return reserve(kHip, out, size, alignment); });
}

int hipMemAddressFree(void *ptr, size_t size) {
  return releasing_call(__func__,
                        [&] { return succeeds_if(free_addresses(kHip, to_address(ptr), size)); });
}

int hipMemCreate(Resource **out, size_t size, const Properties *properties, uint64_t /*flags*/) {
  return call(__func__, Needs::kDevice, [&] {
    if (is_refused(properties) || is_rocm(52, 60)) return kInvalidValue;
    if (properties == nullptr || !is_rocm(72)) return create_memory(kHip, out, size, properties);
    Properties here = *properties;  // 7.2 ignores the location.
    here.location = {kLocationDevice, ordinal_of(kHip, current_context()->device)};
    return create_memory(kHip, out, size, &here);
  });
}

int hipMemRelease(Resource *physical) {
  return releasing_call(__func__, [&] {
    return succeeds_if(release(find_resource(kHip, Type::kPhysical, physical)));
  });
}

int hipMemMap(void *ptr, size_t size, size_t offset, Resource *physical, uint64_t /*flags*/) {
  return call(__func__, Needs::kDevice,
              [&] { return is_rocm(61, 61) ? kSuccess : map(kHip, ptr, size, offset, physical); });
}

int hipMemUnmap(void *ptr, size_t size) {
  return releasing_call(__func__,
                        [&] { return succeeds_if(unmap_range(kHip, to_address(ptr), size)); });
}

int hipMemSetAccess(void *ptr, size_t size, const AccessDescription *list, size_t count) {
  return call(__func__, Needs::kDevice, [&] { return set_access(kHip, ptr, size, list, count); });
}

int hipMemGetAccess(uint64_t *out, const Location *location, void *ptr) {
  return call(__func__, Needs::kTable, [&] { return get_access(kHip, out, location, ptr); });
}

int hipMemRetainAllocationHandle(Resource **out, void *ptr) {
  return call(__func__, Needs::kTable, [&] { return retain_memory(kHip, out, ptr); });
}

int hipMemGetAllocationPropertiesFromHandle(Properties *out, Resource *physical) {
  return call(__func__, Needs::kTable, [&] { return memory_properties(kHip, out, physical); });
}

}  // extern "C"
}  // namespace ptrkind::emulator::hip
