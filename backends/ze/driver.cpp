// The loaded Level Zero loader and drivers: their state and their devices.
#include "os/variables.hpp"
#include "ze/loader_handles.hpp"

namespace ptrkind::ze {
namespace {

std::atomic<int> init_result{kSuccess};

template <class Function>
void find_in_table(void *library, const char *getter_name, size_t index, Function *&out) {
  int (*getter)(int, void *) = nullptr;
  if (!os::Library(library).find(getter_name, getter)) return;
  // Some drivers fill their whole table whatever the version; some refuse a newer one.
  void *table[128] = {};
  if (getter(kVersion13, static_cast<void *>(table)) == kSuccess ||
      getter(kVersion10, static_cast<void *>(table)) == kSuccess) {
    out = reinterpret_cast<Function *>(table[index]);
  }
}

void find_unwinder(Api &api) {
  api.unwinder.walk =
      reinterpret_cast<decltype(api.unwinder.walk)>(dlsym(api.library, "_Unwind_Backtrace"));
  api.unwinder.address_in =
      reinterpret_cast<decltype(api.unwinder.address_in)>(dlsym(api.library, "_Unwind_GetIP"));
}

ptrkind_status bind_driver(void *library) {
  Api api{library};
#define PTRKIND_FIND_IN_TABLE(name, getter, type, member, index) \
  find_in_table(library, #getter, index, api.name);
  PTRKIND_ZE_TABLE_SLOTS(PTRKIND_FIND_IN_TABLE)
  if (api.zeDriverGet == nullptr) return PTRKIND_OK;  // only its name is like a driver's
  find_unwinder(api);
  if (*os::variable("ZET_ENABLE_PROGRAM_INSTRUMENTATION") != '\0' &&
      os::Library(library).find("zerTranslateIdentifierToDeviceHandle",
                      api.zerTranslateIdentifierToDeviceHandle)) {
    os::Library(library).find("zerGetDefaultContext", api.zerGetDefaultContext);
  }
  bool complete = true;
#define PTRKIND_CHECK_FOUND(name, parameters) complete = complete && api.name != nullptr;
  PTRKIND_ZE_REQUIRED(PTRKIND_CHECK_FOUND)
  return complete ? add_library(api) : PTRKIND_ERROR_MISSING_SYMBOL;
}

ptrkind_status bind_loader(void *library) {
  Api api{library};
  bool complete = true;
  PTRKIND_ZE_REQUIRED(PTRKIND_FIND_REQUIRED)
  PTRKIND_ZE_OPTIONAL(PTRKIND_FIND_OPTIONAL)
  os::Library(library).find("zelCheckIsLoaderInTearDown", api.zelCheckIsLoaderInTearDown);
  find_unwinder(api);
  if (!complete) return PTRKIND_ERROR_MISSING_SYMBOL;
  const ptrkind_status status = loader_binding.publish(api);
  // Another implementation under the loader's name has no driver libraries: it is the driver.
  if (status == PTRKIND_OK && dlsym(library, "zeLoaderInit") == nullptr) return add_library(api);
  return status;
}

uint32_t capabilities_of(const Device &device, const DeviceProperties &properties) {
  const Api &api = *device.driver->api;
  MemoryAccessProperties access;
  if (api.zeDeviceGetMemoryAccessProperties != nullptr) {
    api.zeDeviceGetMemoryAccessProperties(device.handle, &access);
  }
  const auto flag = [](uint32_t bits, uint32_t bit, uint32_t capability) {
    return (bits & bit) != 0 ? capability : 0;
  };
  return flag(properties.flags, kDeviceIntegrated, PTRKIND_CAP_INTEGRATED) |
         flag(access.shared_system, kAccessReadWrite, PTRKIND_CAP_MALLOC_MEMORY) |
         flag(access.shared_single_device, kAccessReadWrite, PTRKIND_CAP_MANAGED) |
         flag(access.shared_single_device, kAccessConcurrent, PTRKIND_CAP_CONCURRENT_MANAGED);
}

// Intel's driver answers whether two cards are peers by allocating on both and running a copy.
void find_peers(const Device &device, ptrkind_device_info &out) {
  for (int32_t ordinal = 0; ordinal < devices().size() && ordinal < kMaxPeers; ++ordinal) {
    const Device &peer = devices().first[ordinal];
    if (&peer != &device && peer.root == device.root) out.peers |= uint64_t{1} << ordinal;
  }
  out.fast_peers = out.peers;
}

}  // namespace

ptrkind_status bind(Role role, void *library, const char * /*name*/) {
  os::watch_exit();
  return role == Role::base ? bind_driver(library) : bind_loader(library);
}

bool is_idle() { return !is_torn_down() && !any_library_is_awake(); }

void report(ptrkind_backend_info &out) {
  if (const Api *loader = loader_binding.get()) out.library = loader->library;
  if (is_torn_down()) {
    out.failure = PTRKIND_ERROR_SHUT_DOWN;
    return;
  }
  out.vendor_code = notice_drivers();
  out.device_count = devices().size();
  if (out.vendor_code != kSuccess) {
    out.failure = PTRKIND_ERROR_DRIVER_FAILED;
  } else if (out.device_count == 0) {
    out.vendor_code = init_result;
    out.state = init_result == kUninitialized || any_library_is_awake()
                    ? PTRKIND_STATE_NO_DEVICE
                    : PTRKIND_STATE_NOT_INITIALIZED;
  } else {
    out.state = PTRKIND_STATE_ACTIVE;
    const Driver &first = *drivers().first;
    int version = 0;
    if (first.api->zeDriverGetApiVersion != nullptr && first.handle != nullptr) {
      first.api->zeDriverGetApiVersion(first.handle, &version);
    }
    out.version_major = version >> 16;
    out.version_minor = version & 0xffff;
  }
}

ptrkind_status describe_device(int32_t ordinal, ptrkind_device_info &out) {
  const Device &device = devices().first[ordinal];
  const Api &api = *device.driver->api;
  DeviceProperties properties;
  if (api.zeDeviceGetProperties(device.handle, &properties) != kSuccess) {
    return PTRKIND_ERROR_DRIVER_FAILED;
  }
  out.root = device.root;
  out.device_handle = loader_handle_of(device);
  out.driver_handle = device.driver->loader_handle;
  memcpy(out.name, properties.name, sizeof out.name - 1);
  memcpy(out.uuid, device.uuid, sizeof out.uuid);
  PciProperties pci;
  if (api.zeDevicePciGetPropertiesExt != nullptr &&
      api.zeDevicePciGetPropertiesExt(device.handle, &pci) == kSuccess) {
    set_pci_address(out, pci.domain, pci.bus, pci.device, pci.function);
  }
  out.capabilities = capabilities_of(device, properties);
  find_peers(device, out);
  return PTRKIND_OK;
}

ptrkind_status start() {
  const Api *loader = loader_binding.get();
  if (loader == nullptr || loader->zeInit == nullptr) return PTRKIND_ERROR_UNDETERMINED;
  const int result = loader->zeInit(kInitGpuOnly);
  init_result = result;
  if (result == kSuccess) return PTRKIND_OK;
  return result == kUninitialized ? PTRKIND_ERROR_UNAVAILABLE : PTRKIND_ERROR_UNDETERMINED;
}

}  // namespace ptrkind::ze
