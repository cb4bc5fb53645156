// What the code that nvcc generates calls. Registering starts nothing, and is not counted.
#include "testing/emulator/cudart/runtime.hpp"

namespace ptrkind::emulator::cudart {

// Parameters after the last that is named here are not read.
extern "C" {

const void *__cudaRegisterFatBinary(const void *program) { return program; }
void __cudaRegisterFatBinaryEnd(const void * /*program*/) {}

void __cudaUnregisterFatBinary(const void *program) {
  const Lock lock;
  unregister_program(program);
}

void __cudaRegisterFunction(const void *program, const void *key, const char *name) {
  const Lock lock;
  register_kernel(program, key, name);
}

void __cudaRegisterVar(const void *program, const void *key, const char * /*address*/,
                       const char * /*name*/, int /*is_extern*/, size_t size) {
  const Lock lock;
  register_variable(program, key, size);
}

void __cudaRegisterManagedVar(const void *program, void **pointer, const char * /*address*/,
                              const char * /*name*/, int /*is_extern*/, size_t size) {
  const Lock lock;
  register_managed_variable(program, pointer, size, nullptr);
}

// Comes before the first use of a managed variable.
bool __cudaInitModule(const void *program) {
  return context_call(__func__, [&](Resource *context) {
           return place_managed_variables(program, context) ? kSuccess : kOutOfMemory;
         }) == kSuccess;
}

int __cudaGetKernel(const void **out, const void *key) { return put(out, key); }

int __cudaPushCallConfiguration(Dimensions grid, Dimensions block, size_t shared_bytes,
                                Resource *stream) {
  return push_configuration({grid, block, shared_bytes, stream});
}

int __cudaPopCallConfiguration(Dimensions *grid, Dimensions *block, size_t *shared_bytes,
                               Resource **stream) {
  return pop_configuration(grid, block, shared_bytes, stream);
}

}  // extern "C"
}  // namespace ptrkind::emulator::cudart
