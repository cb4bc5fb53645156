// Modules.
#include "testing/emulator/ze/driver.hpp"

namespace ptrkind::emulator::ze {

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
