// Device code, which is registered and looked up but never run.
#pragma once

#include <string>

#include "testing/emulator/core/memory.hpp"

namespace ptrkind::emulator {

// Says on standard error, once for each name, that the kernel was not run.
void report_launch(const std::string &kernel);

// A module's kernel of any name. It ends with the module.
const void *module_kernel(Resource *module, const char *name);
std::string name_of_kernel(Driver driver, const void *kernel);

// What the code of nvcc and hipcc registers when it is loaded. `program` is any address, and the
// application names a kernel or variable by `key`.
void register_kernel(const void *program, const void *key, const char *name);
void register_variable(const void *program, const void *key, size_t size);
void register_managed_variable(const void *program, void **pointer, size_t size,
                               const void *initial_value);
void unregister_program(const void *program);

// False when out of memory.
bool place_managed_variables(const void *program, Resource *context);

// Allocated at its first use in a context, and all zero. Null for an unknown key.
const Allocation *find_variable(Resource *context, const void *key);

// What `<<<...>>>` hands from the caller to the kernel's stub. It needs no lock.
struct Dimensions {
  uint32_t x;
  uint32_t y;
  uint32_t z;
};

struct LaunchConfiguration {
  Dimensions grid;
  Dimensions block;
  size_t shared_bytes;
  Resource *stream;
};

int push_configuration(const LaunchConfiguration &configuration);
int pop_configuration(Dimensions *grid, Dimensions *block, size_t *shared_bytes, Resource **stream);

}  // namespace ptrkind::emulator
