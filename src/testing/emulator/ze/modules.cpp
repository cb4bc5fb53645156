// Modules and kernels. Everything succeeds but a launch.
#include "testing/emulator/core/kernels.hpp"
#include "testing/emulator/ze/driver.hpp"

namespace ptrkind::emulator::ze {
namespace {

int accept_setting(const char *function, Resource *kernel) {
  return call_on(function, Type::kKernel, kernel, [] { return kSuccess; });
}

int refuse_launch(const char *function, Resource *kernel) {
  return call_on(function, Type::kKernel, kernel, [&] {
    report_launch(kernel->image);
    state_of(kZe).last_explanation = "the ptrkind emulator runs no kernels";
    return kUnsupportedFeature;
  });
}

}  // namespace

int zeModuleCreate(Resource *context, Handle device, const void *description, Resource **out,
                   Resource **log) {
  return call_on(__func__, Type::kContext, context, [&] {
    if (log != nullptr) *log = builtin(kZe, Type::kBuildLog, 0);  // always empty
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

int zeModuleBuildLogGetString(Resource *log, size_t *size, char *out) {
  return call(__func__, [&] {
    if (find_resource(kZe, Type::kBuildLog, log) == nullptr) return kInvalidHandle;
    put(out, 0);
    return put(size, 1);
  });
}

int zeModuleBuildLogDestroy(Resource *log) {
  return call(__func__, [&] {
    return find_resource(kZe, Type::kBuildLog, log) != nullptr ? kSuccess : kInvalidHandle;
  });
}

int zeKernelCreate(Resource *module, const KernelDescription *description, Resource **out) {
  return call_on(__func__, Type::kModule, module, [&] {
    if (description == nullptr || description->name == nullptr || out == nullptr)
      return kInvalidPointer;
    *out = create_resource(kZe, Type::kKernel, module->device);
    (*out)->image = description->name;
    return kSuccess;
  });
}

int zeKernelDestroy(Resource *kernel) { return destroy_call(__func__, Type::kKernel, kernel); }
int zeKernelSetGroupSize(Resource *kernel, uint32_t /*x*/, uint32_t /*y*/, uint32_t /*z*/) {
  return accept_setting(__func__, kernel);
}
int zeKernelSetArgumentValue(Resource *kernel, uint32_t /*index*/, size_t /*size*/,
                             const void * /*value*/) {
  return accept_setting(__func__, kernel);
}
int zeKernelSetIndirectAccess(Resource *kernel, uint32_t /*flags*/) {
  return accept_setting(__func__, kernel);
}

int zeKernelSuggestGroupSize(Resource *kernel, uint32_t /*x*/, uint32_t /*y*/, uint32_t /*z*/,
                             uint32_t *out_x, uint32_t *out_y, uint32_t *out_z) {
  return call_on(__func__, Type::kKernel, kernel,
                 [&] { return put(out_x, 1) | put(out_y, 1) | put(out_z, 1); });
}

int zeCommandListAppendLaunchKernel(Resource * /*list*/, Resource *kernel, const void * /*groups*/,
                                    Resource * /*signal*/, uint32_t /*wait_count*/,
                                    Resource ** /*waits*/) {
  return refuse_launch(__func__, kernel);
}

int zeCommandListAppendLaunchCooperativeKernel(Resource * /*list*/, Resource *kernel,
                                               const void * /*groups*/, Resource * /*signal*/,
                                               uint32_t /*wait_count*/, Resource ** /*waits*/) {
  return refuse_launch(__func__, kernel);
}

}  // namespace ptrkind::emulator::ze
