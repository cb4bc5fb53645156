// The answers that backends give, and what they share in making them.
#pragma once

#include <cstdio>

#include <ptrkind/allocation.h>
#include <ptrkind/detail/shortcuts.h>
#include <ptrkind/device.h>

namespace ptrkind {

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

constexpr unsigned kIsHost = PTRKIND_DETAIL_IS_HOST;
constexpr unsigned kIsDevice = PTRKIND_DETAIL_IS_DEVICE;
constexpr unsigned kIsCpuAccessible = PTRKIND_DETAIL_IS_CPU;

constexpr unsigned predicates_of(ptrkind_attr attr) {
  return (ptrkind_attr_is_host(attr) ? kIsHost : 0) |
         (ptrkind_attr_is_device(attr) ? kIsDevice : 0) |
         (ptrkind_attr_is_cpu_accessible(attr) ? kIsCpuAccessible : 0);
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

}  // namespace ptrkind
