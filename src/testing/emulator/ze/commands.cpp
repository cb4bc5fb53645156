// Immediate command lists and modules.
#include "testing/emulator/ze/driver.hpp"

namespace ptrkind::emulator::ze {
namespace {

// The specification lets a list use system memory and the allocations of its own context. Intel's
// driver keeps one table for all contexts of a driver handle, and takes any of them.
bool list_can_use(const Resource &list, const void *ptr, size_t size) {
  if (!is_live(Type::kContext, list.context)) return false;
  const Allocation *allocation = find(kZe, to_address(ptr));
  const Resource *context = allocation != nullptr ? allocation->context : nullptr;
  const bool foreign =
      context != nullptr && (switches().ze_per_context ? context != list.context
                                                       : context->device != list.context->device);
  return !foreign && driver_can_copy(kZe, to_address(ptr), size);
}

int create_for_device(Resource *context, Handle device, Type type, Resource **out) {
  if (!is_device_of(context->device, device)) return kInvalidHandle;
  if (out == nullptr) return kInvalidPointer;
  *out = create_resource(kZe, type, device->device);
  (*out)->context = context;
  return kSuccess;
}

}  // namespace

int zeCommandListCreateImmediate(Resource *context, Handle device,
                                 const QueueDescription *description, Resource **out) {
  return call_on(__func__, Type::kContext, context, [&] {
    if (description == nullptr) return kInvalidPointer;
    if (description->stype != kStypeQueue || description->ordinal != 0) return kInvalidArgument;
    const int result = create_for_device(context, device, Type::kStream, out);
    if (result == kSuccess) (*out)->flags = static_cast<unsigned>(description->mode);
    return result;
  });
}

int zeCommandListDestroy(Resource *list) {
  const auto destroy = [&] {
    if (!is_live(Type::kStream, list)) return kInvalidHandle;
    finish_copies(kZe, list);
    return succeeds_if(release(list));
  };
  return call(__func__, destroy, Effect::kReleases);
}

int zeCommandListAppendMemoryCopy(Resource *list, void *dst, const void *src, size_t size,
                                  void *signal, uint32_t wait_count, void * /*waits*/) {
  return call_on(__func__, Type::kStream, list, [&] {
    if (signal != nullptr || wait_count != 0) return kUnsupportedFeature;
    if (!list_can_use(*list, dst, size) || !list_can_use(*list, src, size)) return kInvalidArgument;
    submit_copy(kZe, list, to_address(dst), to_address(src), size, list->flags != kModeSynchronous);
    return kSuccess;
  });
}

int zeCommandListAppendMemoryPrefetch(Resource *list, const void *ptr, size_t size) {
  return call_on(__func__, Type::kStream, list, [&] {
    if (!list_can_use(*list, ptr, size)) return kInvalidArgument;
    ++counters_of(kZe).prefetches;
    return kSuccess;
  });
}

int zeCommandListHostSynchronize(Resource *list, uint64_t /*timeout*/) {
  return call_on(__func__, Type::kStream, list, [&] {
    finish_copies(kZe, list);
    return kSuccess;
  });
}

int zeModuleCreate(Resource *context, Handle device, const void *description, Resource **out,
                   void **log) {
  return call_on(__func__, Type::kContext, context, [&] {
    put(log, nullptr);
    return description == nullptr ? kInvalidPointer
                                  : create_for_device(context, device, Type::kModule, out);
  });
}

int zeModuleDestroy(Resource *module) {
  const auto destroy = [&] {
    deallocate_if(kZe, [&](const Allocation &symbol) { return symbol.owner == module; });
    return succeeds_if(release(module));
  };
  return call_on(__func__, Type::kModule, module, destroy, Effect::kReleases);
}

int zeModuleGetGlobalPointer(Resource *module, const char *name, size_t *size, void **out) {
  return call_on(__func__, Type::kModule, module, [&] {
    if (name == nullptr) return kInvalidPointer;
    if (!is_live(Type::kContext, module->context)) return kInvalidHandle;
    Allocation *symbol = module_symbol(module, name);
    if (symbol == nullptr) return kOutOfDeviceMemory;
    symbol->flags = static_cast<unsigned>(module->context->device);
    put(size, symbol->size);
    put(out, to_pointer(symbol->base));
    return kSuccess;
  });
}

}  // namespace ptrkind::emulator::ze
