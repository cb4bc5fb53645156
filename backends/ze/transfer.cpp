// Memory of a context that the application handed over is used in that context. All other memory is
// a driver's that lets any context use it, and is used in one context of our own for each driver.
#include <atomic>

#include "transfer_backend.hpp"
#include "ze/transfer_abi.hpp"

namespace ptrkind::transfer::ze {
namespace {

struct Api {
  void *library = nullptr;
  PTRKIND_ZE_TRANSFER_REQUIRED(PTRKIND_DECLARE_POINTER)

  static bool find(Api &api, const ptrkind_backend_info & /*info*/) {
    void *library = api.library;
    bool complete = true;
    PTRKIND_ZE_TRANSFER_REQUIRED(PTRKIND_FIND_REQUIRED)
    return complete;
  }
};

// Threads that race to fill one in store the same values.
struct Device {
  std::atomic<void *> handle;  // stored last
  std::atomic<void *> driver;
  std::atomic<int32_t> root;
  std::atomic<void *> idle_lists[4];  // in our own context; a list serves one thread at a time
};

struct OwnContext {
  std::atomic<void *> driver;
  std::atomic<void *> context;
};

Binding<Api> binding;
Device devices[kMaxDevices];
OwnContext own_contexts[16];

const Api &api() { return *binding.get(); }
Outcome check(int code) { return outcome_of(code, kOutOfDeviceMemory); }

// Afterwards `api()` and `devices[ordinal]` can be used.
Outcome prepare(int32_t ordinal) {
  if (ordinal < 0) return {PTRKIND_ERROR_NO_SUCH_DEVICE};
  if (ordinal >= kMaxDevices) return {PTRKIND_ERROR_LIMIT};
  Device &device = devices[ordinal];
  if (device.handle != nullptr) return {};
  const Outcome bound = bind_once(binding, PTRKIND_BACKEND_ZE, &ptrkind_backend_info::library);
  if (bound.failed()) return bound;
  ptrkind_device_info info;
  const ptrkind_status status = ptrkind_query_device(PTRKIND_BACKEND_ZE, ordinal, &info);
  if (status != PTRKIND_OK) return {status};
  if (info.device_handle == nullptr || info.driver_handle == nullptr) {
    return {PTRKIND_ERROR_NO_SUCH_DEVICE};
  }
  device.driver = info.driver_handle;
  device.root = info.root;
  device.handle = info.device_handle;
  return {};
}

Outcome find_own_context(void *driver, void *&out) {
  for (OwnContext &own : own_contexts) {
    void *owner = own.driver;
    if (owner == nullptr && own.driver.compare_exchange_strong(owner, driver)) owner = driver;
    if (owner != driver) continue;
    out = own.context;
    if (out != nullptr) return {};
    const ContextDescription desc;
    void *made = nullptr;
    if (const int code = api().zeContextCreate(driver, &desc, &made)) return check(code);
    if (!own.context.compare_exchange_strong(out, made)) return check(api().zeContextDestroy(made));
    out = made;
    return {};
  }
  return {PTRKIND_ERROR_LIMIT};
}

// The application may destroy its context at any time, so only lists of our own are kept.
template <class Work>
Outcome at_site(const Site &site, const Work &work) {
  if (const Outcome prepared = prepare(site.device); prepared.failed()) return prepared;
  Device &device = devices[site.device];
  void *context = site.context;
  void *list = nullptr;
  if (context == nullptr) {
    if (const Outcome own = find_own_context(device.driver, context); own.failed()) return own;
    for (std::atomic<void *> &idle : device.idle_lists) {
      if (list == nullptr) list = idle.exchange(nullptr);
    }
  }
  if (list == nullptr) {
    const QueueDescription desc{kStypeQueue, nullptr, 0, 0, 0, kSynchronous, 0};
    const int code = api().zeCommandListCreateImmediate(context, device.handle, &desc, &list);
    if (code != 0) return check(code);
  }

  const Outcome outcome = check(work(list));
  if (site.context == nullptr && !outcome.failed()) {
    for (std::atomic<void *> &idle : device.idle_lists) {
      void *empty = nullptr;
      if (idle.compare_exchange_strong(empty, list)) return outcome;
    }
  }
  return first_failure(outcome, check(api().zeCommandListDestroy(list)));
}

Outcome copy(const Site &site, void *dst, const void *src, size_t size) {
  return at_site(site, [&](void *list) {
    return api().zeCommandListAppendMemoryCopy(list, dst, src, size, nullptr, 0, nullptr);
  });
}

template <class Function, class... Arguments>
Outcome call_extension(const Site &site, const char *name, Arguments... arguments) {
  if (const Outcome prepared = prepare(site.device); prepared.failed()) return prepared;
  void *driver = devices[site.device].driver;
  void *function = nullptr;
  const int code = api().zeDriverGetExtensionFunctionAddress(driver, name, &function);
  if (code != 0 && code != kInvalidArgument && code != kUnsupportedFeature) return check(code);
  if (code != 0 || function == nullptr) return {PTRKIND_ERROR_UNSUPPORTED};
  return check(reinterpret_cast<Function *>(function)(driver, arguments...));
}

Outcome pin(Site &site, void *ptr, size_t size, bool &pinned) {
  // A driver may refuse what another has imported. It can still copy it.
  const Outcome outcome = call_extension<Import>(site, kImportName, ptr, size);
  pinned = !outcome.failed();
  return outcome.vendor_code == kInvalidArgument ? Outcome{PTRKIND_ERROR_UNSUPPORTED} : outcome;
}

Outcome unpin(const Site &site, void *ptr) {
  const Outcome outcome = call_extension<ReleaseImport>(site, kReleaseImportName, ptr);
  return outcome.vendor_code == kInvalidArgument ? Outcome{} : outcome;  // no longer imported
}

// Once the application hands over a driver's contexts, memory in any other reads as host. Ours must
// then be handed over too, once for each allocation, since the calls nest.
bool needs_handing_over(const void *ptr, const void *own_context) {
  ptrkind_allocation allocation;
  return ptrkind_query_allocation(ptr, &allocation) == PTRKIND_OK &&
         (allocation.attr.kind == PTRKIND_KIND_HOST || allocation.context == own_context);
}

Outcome allocate(Site &site, size_t size, void *&out) {
  if (const Outcome prepared = prepare(site.device); prepared.failed()) return prepared;
  const Device &device = devices[site.device];
  void *context = nullptr;
  if (const Outcome own = find_own_context(device.driver, context); own.failed()) return own;
  const DeviceMemoryDescription desc{kStypeDeviceMemory, nullptr, 0, 0};
  void *memory = nullptr;
  const int code = api().zeMemAllocDevice(context, &desc, size, 0, device.handle, &memory);
  if (code != 0) return check(code);
  out = memory;
  if (!needs_handing_over(memory, context)) return {};
  const ptrkind_status status = ptrkind_add_ze_context(device.driver, context);
  if (status == PTRKIND_OK) site.context = context;
  return {status};
}

Outcome release(const Site &site, void *ptr) {
  void *context = nullptr;
  const Outcome own = find_own_context(devices[site.device].driver, context);
  if (own.failed()) return own;
  const Outcome freed = check(api().zeMemFree(context, ptr));
  return site.context == nullptr ? freed
                                 : first_failure(freed, {ptrkind_remove_ze_context(site.context)});
}

// Level Zero prefetches only towards a device.
Outcome prefetch(const Site &site, const void *ptr, size_t size, Towards towards) {
  if (towards == Towards::host) return {};
  return at_site(
      site, [&](void *list) { return api().zeCommandListAppendMemoryPrefetch(list, ptr, size); });
}

// Level Zero has no call that enables peer access: where it is possible, it is on.
bool reaches(int32_t from, int32_t to) {
  if (prepare(from).failed() || prepare(to).failed()) return false;
  if (devices[from].root == devices[to].root) return true;
  uint8_t yes = 0;  // The driver finds out by a trial copy, once.
  return devices[from].driver.load() == devices[to].driver.load() &&
         api().zeDeviceCanAccessPeer(devices[from].handle, devices[to].handle, &yes) == 0 &&
         yes != 0;
}

// Only a fabric has a bandwidth. The flag for atomics is set for PCIe too, by driver 22.43.
bool is_fast_link(int32_t from, int32_t to) {
  PeerBandwidth bandwidth{kStypePeerBandwidth, nullptr, 0, 0, {}};
  PeerProperties link{kStypePeer, &bandwidth, 0};
  return api().zeDeviceGetP2PProperties(devices[from].handle, devices[to].handle, &link) == 0 &&
         (bandwidth.logical | bandwidth.physical) != 0;
}

Outcome find_address(const ptrkind_device_info &device, const ptrkind_allocation &allocation,
                     const void *ptr, void *&out) {
  if (const Outcome prepared = prepare(device.ordinal); prepared.failed()) return prepared;
  if (allocation.attr.device >= 0) {
    if (reaches(device.ordinal, allocation.attr.device)) out = mutable_pointer(ptr);
    return {};
  }
  // Memory without a device serves all devices of its driver, which has to be found.
  void *context = nullptr;
  const Outcome own = find_own_context(device.driver_handle, context);
  if (own.failed()) return own;
  AllocationProperties properties;
  const int code = api().zeMemGetAllocProperties(context, ptr, &properties, nullptr);
  if (code == 0 && properties.type != kTypeUnknown) out = mutable_pointer(ptr);
  return check(code);
}

bool can_touch(const Site &site, const Site &other) {
  return site.context == other.context && (other.device < 0 || reaches(site.device, other.device));
}

bool shares_pins(const Site &a, const Site &b) {
  return !prepare(a.device).failed() && !prepare(b.device).failed() &&
         devices[a.device].driver.load() == devices[b.device].driver.load();
}

}  // namespace

extern const Operations kOperations = {copy,        pin,         unpin,        allocate,
                                       release,     prefetch,    find_address, can_touch,
                                       shares_pins, is_fast_link};

}  // namespace ptrkind::transfer::ze
