#include "testing/emulator/core/resources.hpp"

#include <map>
#include <memory>
#include <tuple>

namespace ptrkind::emulator {
namespace {

struct Resources {
  std::map<const void *, std::unique_ptr<Resource>> live;
  std::map<std::tuple<Driver, Type, int>, Resource *> builtins;
  uint64_t last_serial = 0;
};

Resources &resources() {
  static auto *const instance = new Resources;
  return *instance;
}

Resource *add(Driver driver, Type type, int device) {
  auto owned = std::make_unique<Resource>();
  Resource *resource = owned.get();
  resource->driver = driver;
  resource->type = type;
  resource->device = device;
  resource->serial = next_serial();
  resources().live.emplace(resource, std::move(owned));
  return resource;
}

void destroy_if_unused(Resource *resource) {
  if (resource->references > 0 || resource->uses > 0) return;
  return_block(resource->block);
  resources().live.erase(resource);
}

}  // namespace

Resource *create_resource(Driver driver, Type type, int device) {
  Resource *resource = add(driver, type, device);
  retain(resource);
  return resource;
}

Resource *create_child(Resource *context, Type type, int device) {
  Resource *resource = create_resource(context->driver, type, device);
  resource->context = context;
  resource->context_serial = context->serial;
  return resource;
}

Resource *find_resource(Driver driver, Type type, const void *handle) {
  const auto entry = resources().live.find(handle);
  if (entry == resources().live.end()) return nullptr;
  Resource *resource = entry->second.get();
  const bool matches = resource->type == type && vendor_of(resource->driver) == vendor_of(driver);
  return matches ? resource : nullptr;
}

std::vector<Resource *> resources_of(Driver driver, Type type) {
  std::vector<Resource *> found;
  for (const auto &[handle, resource] : resources().live) {
    if (resource->driver == driver && resource->type == type) found.push_back(resource.get());
  }
  return found;
}

uint64_t next_serial() { return ++resources().last_serial; }

Resource *builtin(Driver driver, Type type, int device) {
  Resource *&resource = resources().builtins[{driver, type, device}];
  if (resource == nullptr) {
    resource = add(driver, type, device);
    resource->uses = 1;
    resource->access = device_bit(device);
  }
  return resource;
}

void retain(Resource *resource) {
  ptrkind_emulator_counters &counters = counters_of(resource->driver);
  if (resource->type != Type::kContext) {
    ++counters.resources_live;
  } else if (resource->references == 0) {
    ++counters.contexts_created;
    ++counters.contexts_live;
  }
  ++resource->references;
}

bool release(Resource *resource) {
  if (resource == nullptr || resource->references == 0) return false;
  ptrkind_emulator_counters &counters = counters_of(resource->driver);
  --resource->references;
  if (resource->type != Type::kContext) {
    --counters.resources_live;
  } else if (resource->references == 0) {
    --counters.contexts_live;
  }
  destroy_if_unused(resource);
  return true;
}

void end_use(Resource *resource) {
  --resource->uses;
  destroy_if_unused(resource);
}

void retire(Resource *resource) {
  ++resource->uses;
  if (resource->type != Type::kPhysical) resource->shared = nullptr;
  while (resource->references > 0) release(resource);
}

void drop_all_resources(Driver driver) {
  for (const auto &[handle, resource] : resources().live) {
    if (resource->driver == driver) retire(resource.get());
  }
}

}  // namespace ptrkind::emulator
