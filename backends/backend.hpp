// The contract between the dispatcher and a vendor's backend.
#pragma once

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <new>

#include <ptrkind/allocation.h>
#include <ptrkind/device.h>

#include "os/libraries.hpp"

namespace ptrkind {

// The libraries of one vendor: CUDA has only the first.
enum class Role : uint8_t {
  none,
  runtime,  // libcuda, libamdhip64, libze_loader
  base      // what lies under it: HSA, or a Level Zero driver
};

// A predicate needs only the domain and the CPU's access, which can save a call.
enum class Need : uint8_t { predicate, attr };

// Every function but `bind` and `start` is passive, and is called only after `bind`. Memory that
// the vendor does not own is no failure: the answer is then kPlainHost.
struct Backend {
  // Looks up the entry points of a library that is held for good. Threads may race to bind one.
  ptrkind_status (*bind)(Role role, void *library, const char *name);

  ptrkind_status (*classify)(const void *ptr, Need need, ptrkind_attr &out);

  // `out` arrives zeroed.
  ptrkind_status (*describe)(const void *ptr, ptrkind_allocation &out);

  // Fills in what only the driver knows of memory that it owns. May be null.
  void (*place)(const void *ptr, ptrkind_placement &out);

  // True only if the driver certainly owns no memory. Makes no context: it runs before a fork.
  bool (*is_idle)();

  // `out` arrives zeroed.
  void (*report)(ptrkind_backend_info &out);

  // `out` arrives with only its backend and ordinals set. The ordinal is one that `report` counted.
  ptrkind_status (*describe_device)(int32_t ordinal, ptrkind_device_info &out);

  // Initialises the driver, for an explicit hint. UNAVAILABLE or UNDETERMINED on failure.
  ptrkind_status (*start)();

  // For a driver that may answer only for the application's contexts.
  ptrkind_status (*add_context)(void *driver, void *context) = nullptr;
  ptrkind_status (*remove_context)(void *context) = nullptr;
};

struct Vendor {
  ptrkind_backend id;
  Role (*recognize)(const os::LoadedLibrary &library);  // built even if the backend is not
  const char *library_to_load;                          // for an explicit hint
  const Backend *backend;                               // null if compiled out
};

constexpr unsigned bit_of(ptrkind_backend backend) { return 1U << backend; }

// What the backends share.

constexpr ptrkind_attr kPlainHost = ptrkind_attr_make(PTRKIND_KIND_HOST, PTRKIND_BACKEND_HOST, -1);

constexpr ptrkind_attr with_flags(ptrkind_attr attr, unsigned flags) {
  attr.flags = static_cast<uint8_t>(attr.flags | flags);
  return attr;
}

constexpr ptrkind_attr unknown_attr(ptrkind_backend backend = PTRKIND_BACKEND_HOST,
                                    int64_t vendor_code = 0) {
  ptrkind_attr attr = ptrkind_attr_make(PTRKIND_KIND_UNKNOWN, backend, -1);
  attr.tag = static_cast<uint32_t>(vendor_code);
  return attr;
}

constexpr bool is_declared(ptrkind_attr attr) { return (attr.flags & PTRKIND_FLAG_DECLARED) != 0; }

// After a fork or a shutdown nothing is registered with the driver any more.
constexpr bool is_driver_gone(ptrkind_status status) {
  return status == PTRKIND_ERROR_FORKED || status == PTRKIND_ERROR_SHUT_DOWN;
}

// Writes the answer for a failure, and gives its status.
constexpr ptrkind_status fail(ptrkind_attr &out, ptrkind_status status,
                              ptrkind_backend backend = PTRKIND_BACKEND_HOST,
                              int64_t vendor_code = 0) {
  out = unknown_attr(backend, vendor_code);
  return status;
}

// Takes bounds from a driver only if they enclose the pointer.
inline bool set_bounds(ptrkind_allocation &out, const void *ptr, uintptr_t base, size_t size) {
  const auto address = reinterpret_cast<uintptr_t>(ptr);
  if (base == 0 || address - base >= size || size > UINTPTR_MAX - base) return false;
  out.base = reinterpret_cast<void *>(base);
  out.size = size;
  return true;
}

inline void set_pci_address(ptrkind_device_info &out, unsigned domain, unsigned bus,
                            unsigned device, unsigned function) {
  snprintf(out.pci_address, sizeof out.pci_address, "%04x:%02x:%02x.%x", domain & 0xfffffffU,
           bus & 0xffU, device & 0x1fU, function & 0x7U);
}

constexpr int32_t kMaxPeers = 64;  // the width of the masks in ptrkind_device_info

// One library's entry points, published once and without a lock. `Api` has a member `library`.
template <class Api>
class Binding {
 public:
  [[nodiscard]] const Api *get() const { return api_.load(std::memory_order_acquire); }

  // SECOND_RUNTIME if another library got here first.
  ptrkind_status publish(const Api &api) {
    const Api *first = get();
    if (first == nullptr) {
      void *memory = malloc(sizeof(Api));
      if (memory == nullptr) return PTRKIND_ERROR_NO_MEMORY;
      if (api_.compare_exchange_strong(first, new (memory) Api(api))) return PTRKIND_OK;
      free(memory);
    }
    return first->library == api.library ? PTRKIND_OK : PTRKIND_ERROR_SECOND_RUNTIME;
  }

 private:
  std::atomic<const Api *> api_{nullptr};
};

}  // namespace ptrkind
