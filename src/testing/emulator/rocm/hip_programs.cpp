// What the code that hipcc generates calls. Registering starts nothing, and is not counted.
#include "testing/emulator/core/kernels.hpp"
#include "testing/emulator/rocm/hip.hpp"

namespace ptrkind::emulator::hip {

// Parameters after the last that is named here are not read.
extern "C" {

const void *__hipRegisterFatBinary(const void *program) { return program; }

void __hipUnregisterFatBinary(const void *program) {
  const Lock lock;
  unregister_program(program);
}

void __hipRegisterFunction(const void *program, const void *key, const char *name) {
  const Lock lock;
  register_kernel(program, key, name);
}

void __hipRegisterVar(const void *program, const void *key, const char * /*host_name*/,
                      const char * /*name*/, int /*is_extern*/, size_t size) {
  const Lock lock;
  register_variable(program, key, size);
}

// This one does start HIP: the application reads the pointer with no further call.
void __hipRegisterManagedVar(const void *program, void **pointer, const void *initial_value,
                             const char * /*name*/, size_t size) {
  call(__func__, Needs::kDevice, [&] {
    register_managed_variable(program, pointer, size, initial_value);
    return place_managed_variables(program, current_context()) ? kSuccess : kOutOfMemory;
  });
}

int __hipPushCallConfiguration(Dimensions grid, Dimensions block, size_t shared_bytes,
                               Resource *stream) {
  return push_configuration({grid, block, shared_bytes, stream});
}

int __hipPopCallConfiguration(Dimensions *grid, Dimensions *block, size_t *shared_bytes,
                              Resource **stream) {
  return pop_configuration(grid, block, shared_bytes, stream);
}

int hipModuleLaunchKernel(const void *kernel) {
  return call(__func__, Needs::kDevice, [&] { return refuse_launch(kHip, kernel); });
}

int hipExtLaunchKernel(const void *kernel) {
  return call(__func__, Needs::kDevice, [&] { return refuse_launch(kHip, kernel); });
}

}  // extern "C"
}  // namespace ptrkind::emulator::hip
