#include "testing/emulator/core/kernels.hpp"

#include <cxxabi.h>

#include <cstdio>
#include <cstdlib>
#include <map>
#include <set>
#include <utility>

#include "testing/emulator/core/copies.hpp"

namespace ptrkind::emulator {
namespace {

using KernelNames = std::set<std::string>;

struct PlacedVariable {
  Driver driver;
  uintptr_t base;
  uint64_t id;
};

struct Registered {
  const void *program = nullptr;
  std::string kernel;
  size_t size = 0;
  void **managed_pointer = nullptr;
  const void *initial_value = nullptr;
  std::map<const Resource *, PlacedVariable> placements;  // by context
};

std::map<const void *, Registered> &registry() {
  static auto *const instance = new std::map<const void *, Registered>;
  return *instance;
}

Registered &add(const void *program, const void *key) {
  Registered &entry = registry()[key] = {};
  entry.program = program;
  return entry;
}

Allocation *place(Registered &variable, Resource *context) {
  const bool managed = variable.managed_pointer != nullptr;
  PlacedVariable &placement = variable.placements[managed ? nullptr : context];
  if (Allocation *known = find_again(context->driver, placement.base, placement.id)) return known;
  Allocation request = describe(context->driver, managed ? Place::kManaged : Place::kDevice,
                                variable.size, context->device, Origin::kSymbol);
  request.context = managed ? nullptr : context;  // the application keeps a managed one's address
  Allocation *placed = allocate(std::move(request));
  if (placed == nullptr) return nullptr;
  placement = {context->driver, placed->base, placed->id};
  if (variable.initial_value != nullptr) {
    move_bytes(placed->base, to_address(variable.initial_value), variable.size);
  } else {
    fill_work({placed->base}, "", 1, {variable.size}).action();
  }
  return placed;
}

thread_local LaunchConfiguration pushed_configuration;

}  // namespace

void report_launch(const std::string &kernel) {
  static auto *const reported = new std::set<std::string>;
  if (!reported->insert(kernel).second) return;
  const bool is_mangled = kernel.rfind("_Z", 0) == 0;
  char *plain =
      is_mangled ? abi::__cxa_demangle(kernel.c_str(), nullptr, nullptr, nullptr) : nullptr;
  (void)std::fprintf(stderr, "ptrkind emulator: cannot launch %s: the emulators run no kernels\n",
                     plain != nullptr ? plain : kernel.c_str());
  std::free(plain);
}

const void *module_kernel(Resource *module, const char *name) {
  return &*detail_of<KernelNames>(module).insert(name).first;
}

std::string name_of_kernel(Driver driver, const void *kernel) {
  if (const auto entry = registry().find(kernel); entry != registry().end())
    return entry->second.kernel;
  for (Resource *module : resources_of(driver, Type::kModule)) {
    for (const std::string &name : detail_of<KernelNames>(module)) {
      if (&name == kernel) return name;
    }
  }
  return "a kernel";
}

void register_kernel(const void *program, const void *key, const char *name) {
  add(program, key).kernel = name;
}

void register_variable(const void *program, const void *key, size_t size) {
  add(program, key).size = size;
}

void register_managed_variable(const void *program, void **pointer, size_t size,
                               const void *initial_value) {
  Registered &variable = add(program, pointer);
  variable.size = size;
  variable.managed_pointer = pointer;
  variable.initial_value = initial_value;
}

void unregister_program(const void *program) {
  for (auto entry = registry().begin(); entry != registry().end();) {
    if (entry->second.program != program) {
      ++entry;
      continue;
    }
    for (const auto &[context, placement] : entry->second.placements) {
      if (Allocation *own = find_again(placement.driver, placement.base, placement.id))
        deallocate(own);
    }
    entry = registry().erase(entry);
  }
}

bool place_managed_variables(const void *program, Resource *context) {
  for (auto &[key, variable] : registry()) {
    if (variable.program != program || variable.managed_pointer == nullptr) continue;
    const Allocation *placed = place(variable, context);
    if (placed == nullptr) return false;
    *variable.managed_pointer = to_pointer(placed->base);
  }
  return true;
}

const Allocation *find_variable(Resource *context, const void *key) {
  const auto entry = registry().find(key);
  if (entry != registry().end()) return place(entry->second, context);
  const Allocation *managed = find_base(context->driver, to_address(key));  // named by its address
  return managed != nullptr && managed->origin == Origin::kSymbol ? managed : nullptr;
}

int push_configuration(const LaunchConfiguration &configuration) {
  pushed_configuration = configuration;
  return 0;
}

int pop_configuration(Dimensions *grid, Dimensions *block, size_t *shared_bytes,
                      Resource **stream) {
  *grid = pushed_configuration.grid;
  *block = pushed_configuration.block;
  *shared_bytes = pushed_configuration.shared_bytes;
  *stream = pushed_configuration.stream;
  return 0;
}

}  // namespace ptrkind::emulator
