// Initialisation, drivers, devices and contexts.
#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <iterator>
#include <utility>
#include <vector>

#include "testing/emulator/core/render_nodes.hpp"
#include "testing/emulator/ze/driver.hpp"

namespace ptrkind::emulator::ze {
namespace {

constexpr int kApiVersion = 0x1000e;
constexpr uint32_t kIntel = 0x8086;
constexpr uint32_t kOtherVendor = 0x1ed5;

struct Device {
  int driver;
  int root;
};
constexpr Device kDevices[] = {{0, 0}, {0, 1}, {0, 0}, {0, 0}, {0, 1}, {0, 1}, {1, 6}};

bool is_device(Handle handle) { return find_resource(kZe, Type::kDevice, handle) != nullptr; }

template <typename Predicate>
std::vector<Handle> devices_where(Predicate selects) {
  std::vector<Handle> handles;
  for (int index = 0; index < static_cast<int>(std::size(kDevices)); ++index) {
    if (selects(index)) handles.push_back(device_handle(index));
  }
  return handles;
}

std::vector<Handle> parts_of(int root) {
  return devices_where([&](int index) { return index != root && root_of(index) == root; });
}

// The two-step enumeration: a count of 0 asks for the count.
int enumerate(const std::vector<Handle> &handles, uint32_t *count, Handle *out) {
  if (count == nullptr) return kInvalidPointer;
  const size_t written = std::min<size_t>(*count, handles.size());
  if (out != nullptr) std::copy_n(handles.begin(), written, out);
  return put(count, *count == 0 ? handles.size() : written);
}

// Intel's driver does this once, at the first request for its handles.
void open_profiler() {
  if (std::exchange(state_of(kZe).has_given_handles, true)) return;
  if (std::getenv("ZET_ENABLE_PROGRAM_INSTRUMENTATION") == nullptr) return;
  void *profiler = dlopen("libgtpin.so", RTLD_LAZY);
  void *open = profiler == nullptr ? nullptr : dlsym(profiler, "OpenGTPin");
  if (open != nullptr) reinterpret_cast<unsigned (*)(void *)>(open)(nullptr);
}

int enumerate_drivers(uint32_t *count, Handle *out) {
  if (out != nullptr && count != nullptr && *count != 0) open_profiler();
  std::vector<Handle> drivers{builtin(kZe, Type::kDriver, 0)};
  if (switches().ze_two_drivers) drivers.push_back(builtin(kZe, Type::kDriver, 1));
  return enumerate(drivers, count, out);
}

std::vector<int> buses_of_roots() {
  std::vector<int> buses;
  for (const Handle root : devices_where([](int index) { return root_of(index) == index; })) {
    if (kDevices[root->device].driver != 0 && !switches().ze_two_drivers) continue;
    buses.push_back(pci_bus(kZe, root->device));
  }
  return buses;
}

int initialize(bool wants_gpus) {
  if (!wants_gpus || in_state(kZe, PTRKIND_EMULATOR_NO_DEVICE) ||
      in_state(kZe, PTRKIND_EMULATOR_SHUT_DOWN)) {
    return kUninitialized;
  }
  // At each call, since it may come from a library that was loaded after the first.
  after_unlock([buses = buses_of_roots()] { offer_render_nodes(buses); });
  if (is_open(kZe)) return kSuccess;
  if (state_of(kZe).inherited) drop_all_resources(kZe);  // the parent's contexts
  open_driver(kZe);
  return kSuccess;
}

Link link_between(int device, int peer) {
  if (root_of(device) == root_of(peer)) return Link::kFast;
  return kDevices[device].driver == kDevices[peer].driver ? machine()->ze_link : Link::kNone;
}

template <typename Body>
int driver_call(const char *function, Handle driver, const void *out, Body body) {
  return call(function, [&]() -> int {
    if (!is_driver(driver)) return kInvalidHandle;
    return out == nullptr ? kInvalidPointer : body();
  });
}

template <typename Body>
int device_call(const char *function, Handle device, const void *out, Body body) {
  return call(function, [&]() -> int {
    if (!is_device(device)) return kInvalidHandle;
    return out == nullptr ? kInvalidPointer : body(device->device);
  });
}

}  // namespace

bool is_driver(Handle handle) { return find_resource(kZe, Type::kDriver, handle) != nullptr; }

bool is_device_of(int driver, Handle handle) {
  return is_device(handle) && kDevices[handle->device].driver == driver;
}

int root_of(int device) { return kDevices[device].root; }

int create_for_device(Resource *context, Handle device, Type type, Resource **out) {
  if (!is_device_of(context->device, device)) return kInvalidHandle;
  return out == nullptr ? kInvalidPointer : put(out, create_child(context, type, device->device));
}

int destroy_call(const char *function, Type type, Resource *handle) {
  const auto destroy = [&] {
    return is_live(type, handle) && release(handle) ? kSuccess : kInvalidHandle;
  };
  return call(function, destroy, Effect::kReleases);
}

int zeInit(uint32_t flags) {
  return enter(kZe, __func__, Effect::kOrdinary,
               [&] { return initialize(flags == 0 || (flags & kInitGpu) != 0); });
}

int zeInitDrivers(uint32_t *count, Handle *out, const Description *description) {
  return enter(kZe, __func__, Effect::kOrdinary, [&] {
    if (count == nullptr || description == nullptr) return kInvalidPointer;
    const int result = initialize((description->flags & kInitGpu) != 0);
    return result != kSuccess ? result : enumerate_drivers(count, out);
  });
}

int zeDriverGet(uint32_t *count, Handle *out) {
  return call(__func__, [&] { return enumerate_drivers(count, out); });
}

extern "C" Resource *zerGetDefaultContext() {
  const Lock lock;
  static Resource *const context = create_resource(kZe, Type::kContext, 0);
  return context;
}

extern "C" Handle zerTranslateIdentifierToDeviceHandle(uint32_t index) {
  const Lock lock;
  return index < kDeviceCount ? device_handle(static_cast<int>(index)) : nullptr;
}

int zeDriverGetApiVersion(Handle driver, int *out) {
  return driver_call(__func__, driver, out, [&] { return put(out, kApiVersion); });
}

int zeDriverGetProperties(Handle driver, DriverProperties *out) {
  return driver_call(__func__, driver, out, [&] {
    write_uuid(out->uuid, kZe, 0xd0 + driver->device);
    return put(&out->version, 1);
  });
}

int zeDriverGetIpcProperties(Handle driver, Description *out) {
  return driver_call(__func__, driver, out,
                     [&] { return put(&out->flags, kIpcMemory | kIpcEventPool); });
}

int zeDriverGetLastErrorDescription(Handle driver, const char **out) {
  return driver_call(__func__, driver, out,
                     [&] { return put(out, std::exchange(state_of(kZe).last_explanation, "")); });
}

int zeDriverGetExtensionProperties(Handle driver, uint32_t *count, void * /*out*/) {
  return driver_call(__func__, driver, count, [&] { return put(count, 0); });
}

int zeDriverGetExtensionFunctionAddress(Handle driver, const char *name, void **out) {
  return driver_call(__func__, driver, name, [&] {
#define PTRKIND_OFFER(function) \
  if (std::strcmp(name, #function) == 0) return put(out, reinterpret_cast<void *>(&(function)));
    PTRKIND_OFFER(zexDriverImportExternalPointer)
    PTRKIND_OFFER(zexDriverReleaseImportedPointer)
    PTRKIND_OFFER(zexDriverGetHostPointerBaseAddress)
#undef PTRKIND_OFFER
    return kInvalidArgument;
  });
}

int zeDeviceGet(Handle driver, uint32_t *count, Handle *out) {
  return driver_call(__func__, driver, count, [&] {
    const auto is_listed = [&](int index) {
      return kDevices[index].driver == driver->device &&
             (switches().ze_flat_hierarchy ? parts_of(index).empty() : root_of(index) == index);
    };
    return enumerate(devices_where(is_listed), count, out);
  });
}

int zeDeviceGetSubDevices(Handle device, uint32_t *count, Handle *out) {
  return device_call(__func__, device, count,
                     [&](int index) { return enumerate(parts_of(index), count, out); });
}

int zeDeviceGetProperties(Handle device, DeviceProperties *out) {
  return device_call(__func__, device, out, [&](int index) {
    const bool is_part = root_of(index) != index && !switches().ze_flat_hierarchy;
    const bool is_intel = !switches().ze_other_vendor && !switches().ze_per_context;
    const int stype = out->stype;  // Intel's driver never checks one.
    void *const next = out->next;
    *out = {};
    out->stype = stype;
    out->next = next;
    out->type = kGpu;
    out->vendor_id = is_intel ? kIntel : kOtherVendor;
    out->flags = is_part ? kIsSubdevice : 0;
    out->subdevice_id = is_part ? static_cast<uint32_t>(index % 2) : 0;
    out->max_allocation = kDeviceMemoryBytes;
    write_uuid(out->uuid, kZe, index);
    write_device_name(out->name, sizeof out->name, "Level Zero", root_of(index));
    return kSuccess;
  });
}

int zeDeviceGetCommandQueueGroupProperties(Handle device, uint32_t *count, QueueGroup *out) {
  return device_call(__func__, device, count, [&](int /*index*/) {
    if (*count == 0) return put(count, kQueueGroups);
    *count = std::min(*count, kQueueGroups);
    for (uint32_t i = 0; out != nullptr && i < *count; ++i) {
      const int flags = i == 0 ? kQueueComputes | kQueueCopies : kQueueCopies;
      out[i] = {out[i].stype, out[i].next, static_cast<uint32_t>(flags), kLargestPattern, 1};
    }
    return kSuccess;
  });
}

int zeDeviceGetComputeProperties(Handle device, ComputeProperties *out) {
  return device_call(__func__, device, out, [&](int /*index*/) {
    *out = {out->stype,
            out->next,
            {1024, 1024, 1024, 1024},
            {UINT32_MAX, UINT32_MAX, UINT32_MAX},
            64 << 10,
            2,
            {16, 32}};
    return kSuccess;
  });
}

int zeDeviceGetMemoryProperties(Handle device, uint32_t *count, MemoryProperties *out) {
  return device_call(__func__, device, count, [&](int /*index*/) {
    if (*count != 0 && out != nullptr)
      *out = {out->stype, out->next, 0, 1600, 4096, kDeviceMemoryBytes, "HBM"};
    return put(count, 1);
  });
}

int zeDeviceGetExternalMemoryProperties(Handle device, ExternalProperties *out) {
  return device_call(__func__, device, out, [&](int /*index*/) {
    *out = {out->stype, out->next, kExternalDmaBuf, kExternalDmaBuf, {}};
    return kSuccess;
  });
}

int zeDeviceGetStatus(Handle device) {
  return device_call(__func__, device, device, [](int /*index*/) {
    return in_state(kZe, PTRKIND_EMULATOR_STICKY_ERROR) ? kDeviceLost : kSuccess;
  });
}

int zeDeviceGetMemoryAccessProperties(Handle device, AccessProperties *out) {
  return device_call(__func__, device, out, [&](int /*index*/) {
    *out = {out->stype, out->next, kCapReadWrite, kCapReadWrite, kCapReadWrite, 0, 0};
    return kSuccess;
  });
}

int zeDeviceGetP2PProperties(Handle device, Handle peer, Description *out) {
  return device_call(__func__, device, out, [&](int index) {
    if (!is_device(peer)) return kInvalidHandle;
    const Link link = link_between(index, peer->device);
    auto *bandwidth = static_cast<Description *>(const_cast<void *>(out->next));
    if (bandwidth != nullptr && bandwidth->stype == kStypePeerBandwidth) {
      bandwidth->flags = link == Link::kFast ? 20 : 0;  // the logical bandwidth lies there
    }
    const bool has_atomics = link == Link::kFast || emulated_release().intel == 22;
    return put(&out->flags,
               link == Link::kNone ? 0 : kPeerAccess | (has_atomics ? kPeerAtomics : 0));
  });
}

int zeDeviceCanAccessPeer(Handle device, Handle peer, uint8_t *out) {
  return device_call(__func__, device, out, [&](int index) {
    if (!is_device(peer)) return kInvalidHandle;
    // Intel's driver allocates on both cards for a trial copy.
    if (emulated_release().intel != 0 && root_of(index) != root_of(peer->device)) {
      counters_of(kZe).allocations += 2;
    }
    return put(out, link_between(index, peer->device) != Link::kNone);
  });
}

int zeDevicePciGetPropertiesExt(Handle device, PciProperties *out) {
  return device_call(__func__, device, out, [&](int index) {
    const auto bus = static_cast<uint32_t>(pci_bus(kZe, root_of(index)));
    *out = {out->stype, out->next, {0, bus, 0, 0}, -1, -1, -1};
    return kSuccess;
  });
}

int zeContextCreate(Handle driver, const Description *description, Resource **out) {
  return driver_call(__func__, driver, out, [&] {
    if (description == nullptr) return kInvalidPointer;
    return put(out, create_resource(kZe, Type::kContext, driver->device));
  });
}

// Such a context sees every device all the same.
int zeContextCreateEx(Handle driver, const Description *description, uint32_t /*count*/,
                      Handle * /*devices*/, Resource **out) {
  return zeContextCreate(driver, description, out);
}

int zeContextGetStatus(Resource *context) {
  return call_on(__func__, Type::kContext, context, [] { return kSuccess; });
}

int zeContextDestroy(Resource *context) {
  const auto destroy = [&] {
    if (!is_live(Type::kContext, context)) return kInvalidHandle;
    if (emulated_release().intel != 0) {
      ++context->uses;  // Intel's driver leaves the context's memory alive.
    } else {
      deallocate_if(kZe, [&](const Allocation &own) { return own.context == context; });
    }
    return succeeds_if(release(context));
  };
  return call(__func__, destroy, Effect::kReleases);
}

}  // namespace ptrkind::emulator::ze
