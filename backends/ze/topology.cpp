#include "ze/topology.hpp"

#include <mutex>

#include "os/base.hpp"

namespace ptrkind::ze {

constexpr int32_t kMaxDrivers = 16;

Driver driver_table[kMaxDrivers];
Device device_table[kMaxDevices];
std::atomic<int32_t> driver_count{0};
std::atomic<int32_t> device_count{0};

namespace {

constexpr int kOverflow = -1;  // no ze_result_t: more drivers or devices than the tables hold

Library libraries[8];

// Taken only once a driver is initialised, and a child of such a process never comes here.
os::Mutex listing;

// Before it is initialised, a driver says so, or lists nothing, or lists one null handle.
int probe(const Api &api, bool &awake) {
  const bool only_count = api.zerGetDefaultContext != nullptr;
  uint32_t count = only_count ? 0 : 1;
  void *first = nullptr;
  const int result = api.zeDriverGet(&count, only_count ? nullptr : &first);
  awake = result == kSuccess && count != 0 && (only_count || first != nullptr);
  return result;
}

// Fills the unpublished end of the tables, so that a failure leaves no trace.
int add_driver(Library &library, const Api &api, void *handle) {
  for (Driver &known : drivers()) {
    if (known.api == &api && known.handle == nullptr) known.handle = handle;
    if (known.api == &api && known.handle == handle) return kSuccess;
  }
  if (driver_count == kMaxDrivers) return kOverflow;
  Driver &driver = driver_table[driver_count];
  const int32_t first = device_count;
  int32_t end = first;
  bool is_intel = true;
  const auto add_device = [&](void *device_handle, int32_t root) {
    if (end == kMaxDevices) return kOverflow;
    DeviceProperties properties;
    const int result = api.zeDeviceGetProperties(device_handle, &properties);
    // Intel's NPU has only system memory that the CPU maps. Its driver fails on any pointer from
    // outside the context, so asking it would leave all host memory in doubt.
    if (properties.vendor_id == kIntel && properties.type == kDeviceNpu) return result;
    is_intel = is_intel && properties.vendor_id == kIntel;
    Device &device = device_table[end++];
    device.driver = &driver;
    device.handle = device_handle;
    device.root = root;
    device.subdevice_id = subdevice_id_of(properties);
    memcpy(device.uuid, properties.uuid, sizeof device.uuid);
    return result;
  };
  int result = for_each_device(api, handle, [&](void *device) { return add_device(device, end); });
  for (int32_t root = first, roots_end = end; root < roots_end && result == kSuccess; ++root) {
    result = for_each_subdevice(api, device_table[root].handle,
                                [&](void *part) { return add_device(part, root); });
  }
  if (result != kSuccess || end == first) return result;

  driver.api = &api;
  driver.library = &library;
  driver.handle = handle;
  driver.context = handle == nullptr ? api.zerGetDefaultContext() : nullptr;
  // Intel's driver keeps one table for all contexts, so one of our own sees everything.
  const ContextDescription description;
  if (is_intel && handle != nullptr)
    result = api.zeContextCreate(handle, &description, &driver.context);
  if (result != kSuccess) return result;
  device_count = end;
  ++driver_count;
  return kSuccess;
}

__attribute__((noinline)) int notice_library(Library &library, const Api &api) {
  bool awake = false;
  int result = probe(api, awake);
  if (!awake) {
    if (!library.may_grow) library.may_grow = true;
    return result == kUninitialized ? kSuccess : result;
  }
  const std::lock_guard<os::Mutex> lock(listing);
  uint32_t count = 0;
  if (api.zerGetDefaultContext != nullptr && library.listed == 0) api.zeDriverGet(&count, nullptr);
  library.is_withheld = count == 1;
  if (count == 1) {
    result = add_driver(library, api, nullptr);
  } else {
    count = 0;
    result = for_each_handle(api.zeDriverGet, [&](void *driver) {
      ++count;
      return add_driver(library, api, driver);
    });
  }
  if (result == kSuccess) library.listed = count;
  return result;
}

bool is_up_to_date(const Library &library, const Api &api) {
  const uint32_t listed = library.listed;
  uint32_t count = 0;
  return listed != 0 &&
         (!library.may_grow || (api.zeDriverGet(&count, nullptr) == kSuccess && count == listed));
}

template <class Test>
bool any_library(Test test) {
  for (Library &library : libraries) {
    const Api *api = library.binding.get();
    if (api == nullptr) break;
    if (test(library, *api)) return true;
  }
  return false;
}

}  // namespace

ptrkind_status add_library(const Api &api) {
  for (Library &library : libraries) {
    const ptrkind_status status = library.binding.publish(api);
    if (status != PTRKIND_ERROR_SECOND_RUNTIME) return status;
  }
  return PTRKIND_ERROR_LIMIT;
}

int notice_drivers() {
  int failure = kSuccess;
  any_library([&](Library &library, const Api &api) {
    const int result = is_up_to_date(library, api) ? kSuccess : notice_library(library, api);
    if (result != kSuccess) failure = result;
    return false;
  });
  return failure;
}

bool any_library_is_awake() {
  return any_library([](const Library &library, const Api &api) {
    bool awake = library.listed != 0;
    const int result = awake ? kSuccess : probe(api, awake);
    return awake || (result != kSuccess && result != kUninitialized);
  });
}

bool loader_may_list_drivers() {
  return !any_library([](const Library &library, const Api &api) {
    bool awake = false;
    return library.is_withheld || (library.listed == 0 && probe(api, awake) != kSuccess);
  });
}

bool any_library_may_be_finalized() {
  return any_library([](const Library & /*library*/, const Api &api) {
    return os::libraries_may_be_finalized(api.unwinder);
  });
}

void note_claim(Library &library) {
  library.may_grow = false;
  if (library.is_withheld) notice_library(library, *library.binding.get());
}

}  // namespace ptrkind::ze
