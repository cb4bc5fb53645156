#include "ze/loader_handles.hpp"

#include <mutex>

#include "os/base.hpp"

namespace ptrkind::ze {

Binding<Api> loader_binding;

namespace {

HandedContext contexts[PTRKIND_MAX_ZE_CONTEXTS];
std::atomic<size_t> slots_ever_used{0};
os::Mutex handing;  // like the tables' lock, taken only once a driver is initialised

// Matches the devices of one of the loader's drivers with ours. Null if none matches.
Driver *match_driver(const Api &loader, void *loader_driver) {
  Driver *matched = nullptr;
  const auto match_device = [&](void *handle) {
    DeviceProperties properties;
    const int result = loader.zeDeviceGetProperties(handle, &properties);
    for (Device &device : devices()) {
      if (result != kSuccess || device.subdevice_id != subdevice_id_of(properties) ||
          memcmp(device.uuid, properties.uuid, sizeof device.uuid) != 0 ||
          (device.loader_handle != nullptr && device.loader_handle != handle)) {
        continue;
      }
      matched = device.driver;
      matched->loader_handle = loader_driver;
      device.loader_handle = handle;
      break;
    }
    return result;
  };
  const int result = for_each_device(loader, loader_driver, [&](void *device) {
    const int own = match_device(device);
    return own == kSuccess ? for_each_subdevice(loader, device, match_device) : own;
  });
  return result == kSuccess ? matched : nullptr;
}

}  // namespace

ptrkind_status add_context(void *loader_driver, void *context) {
  const Api *loader = loader_binding.get();
  if (is_torn_down()) return PTRKIND_ERROR_SHUT_DOWN;
  if (notice_drivers() != kSuccess) return PTRKIND_ERROR_DRIVER_FAILED;
  if (loader == nullptr || drivers().size() == 0) return PTRKIND_ERROR_NO_SUCH_DEVICE;
  const Driver *driver = match_driver(*loader, loader_driver);
  if (driver == nullptr) return PTRKIND_ERROR_NO_SUCH_DEVICE;
  const std::lock_guard<os::Mutex> lock(handing);
  for (size_t slot = 0; slot < PTRKIND_MAX_ZE_CONTEXTS; ++slot) {
    if (contexts[slot].handle != nullptr) continue;
    contexts[slot].driver = driver;
    contexts[slot].handle = context;
    if (slot == slots_ever_used) ++slots_ever_used;
    return PTRKIND_OK;
  }
  return PTRKIND_ERROR_LIMIT;
}

ptrkind_status remove_context(void *context) {
  for (HandedContext &slot : contexts) {
    void *expected = context;
    if (slot.handle.compare_exchange_strong(expected, nullptr)) return PTRKIND_OK;
  }
  return PTRKIND_ERROR_NOT_FOUND;
}

void *loader_handle_of(const Device &device) {
  const Api *loader = loader_binding.get();
  if (device.loader_handle == nullptr && loader != nullptr && loader_may_list_drivers()) {
    for_each_handle(loader->zeDriverGet, [&](void *driver) {
      match_driver(*loader, driver);
      return kSuccess;
    });
  }
  return device.loader_handle;
}

Items<const HandedContext> handed_contexts() { return {contexts, contexts + slots_ever_used}; }

}  // namespace ptrkind::ze
