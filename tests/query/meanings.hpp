// The table of meanings, written out so that no expectation is derived from the library's logic.
#pragma once

#include <ptrkind/ptrkind.h>
#include <ptrkind/testing/buffer.hpp>

namespace ptrkind::testing {

struct Meaning {
  ptrkind_kind kind;
  ptrkind_domain domain;
  bool cpu_accessible;
};

constexpr Meaning kPlainMeaning{PTRKIND_KIND_HOST, PTRKIND_DOMAIN_HOST, true};

inline Meaning meaning_of(MemoryCase memory_case) {
  const ptrkind_domain shared_domain =
      memory_case.vendor == Vendor::ze ? PTRKIND_DOMAIN_NEITHER : PTRKIND_DOMAIN_HOST;
  switch (memory_case.memory) {
    case Memory::heap:
    case Memory::mapped:
    case Memory::static_data:
    case Memory::imported: return kPlainMeaning;
    case Memory::pinned:
    case Memory::registered:
    case Memory::write_combined:
    case Memory::host_pool:
    case Memory::virtual_host:
    case Memory::hsa_pinned: return {PTRKIND_KIND_PINNED, shared_domain, true};
    case Memory::virtual_host_denied: return {PTRKIND_KIND_PINNED, PTRKIND_DOMAIN_NEITHER, false};
    case Memory::managed:
    case Memory::managed_pool:
    case Memory::managed_symbol: return {PTRKIND_KIND_MANAGED, shared_domain, true};
    case Memory::device:
    case Memory::pitched:
    case Memory::fine_grained:
    case Memory::device_pool:
    case Memory::virtual_device:
    case Memory::ipc_opened:
    case Memory::device_symbol:
    case Memory::hsa_device:
    case Memory::sub_device: break;
  }
  return {PTRKIND_KIND_DEVICE, PTRKIND_DOMAIN_DEVICE, false};
}

inline bool has_meaning(ptrkind_attr attr, Meaning meaning) {
  return attr.kind == meaning.kind && ptrkind_attr_domain(attr) == meaning.domain &&
         ptrkind_attr_is_cpu_accessible(attr) == meaning.cpu_accessible;
}

// Both the inline predicates and the exported functions behind them.
inline bool predicates_give(const void *ptr, Meaning meaning) {
  const bool host = meaning.domain == PTRKIND_DOMAIN_HOST;
  const bool device = meaning.domain == PTRKIND_DOMAIN_DEVICE;
  return ptrkind_is_host(ptr) == host && (ptrkind_is_host)(ptr) == host &&
         ptrkind_is_device(ptr) == device && (ptrkind_is_device)(ptr) == device &&
         ptrkind_is_cpu_accessible(ptr) == meaning.cpu_accessible &&
         (ptrkind_is_cpu_accessible)(ptr) == meaning.cpu_accessible;
}

// From every form of query; for a buffer, at both ends and in the middle.
void expect_meaning(const void *ptr, Meaning meaning);
void expect_meaning(const Buffer &buffer, Meaning meaning);

}  // namespace ptrkind::testing
