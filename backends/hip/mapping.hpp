// What HSA's answers mean.
#pragma once

#include "hip/abi.hpp"
#include "hip/hip.hpp"

namespace ptrkind::hip {

// The agent that HSA names as an allocation's owner. Clang 14 calls libatomic unless it is aligned.
struct alignas(2) Owner {
  enum Type : uint8_t { none, cpu, gpu } type = none;
  bool shares_memory_with_cpu = false;
};

constexpr ptrkind_attr owned(ptrkind_kind kind, int32_t device, unsigned flags = 0) {
  return with_flags(ptrkind_attr_make(kind, PTRKIND_BACKEND_HIP, device < 0 ? -1 : device), flags);
}

// With no device as yet. Unknown if there is no owner.
constexpr ptrkind_attr map_owner(int type, Owner owner) {
  if (owner.type == Owner::none) return unknown_attr(PTRKIND_BACKEND_HIP);
  if (owner.type == Owner::cpu) return owned(PTRKIND_KIND_PINNED, -1);
  const bool mapped = owner.shares_memory_with_cpu && type == hsa::kTypeAllocated;
  return owned(PTRKIND_KIND_DEVICE, -1, mapped ? PTRKIND_FLAG_CPU_MAPPED : 0);
}

constexpr bool is_unknown(const hsa::PointerInfo &info) {
  return info.type == hsa::kTypeUnknown && info.bytes == 0;
}

// ROCm 7.2 keeps managed memory in addresses that are reserved without the kernel driver. The CPU
// can use all such addresses, so there is no need to try one, which would migrate its page.
constexpr bool looks_managed(const hsa::PointerInfo &info) {
  return info.type == hsa::kTypeReserved && info.owner.handle == 0 && info.registered == 0;
}

// Of memory that is no mapping. With HIP in the process, a device allocation may be a block of a
// pool, and nothing tells.
constexpr ptrkind_origin map_origin(int type, ptrkind_kind kind, bool hip_may_own) {
  if (type == hsa::kTypeIpc || type == hsa::kTypeGraphics) return PTRKIND_ORIGIN_IMPORTED;
  return kind == PTRKIND_KIND_DEVICE && hip_may_own ? PTRKIND_ORIGIN_UNKNOWN : PTRKIND_ORIGIN_PLAIN;
}

constexpr uint16_t map_export(ptrkind_origin origin, int type, ptrkind_kind kind) {
  if (origin == PTRKIND_ORIGIN_IMPORTED || origin == PTRKIND_ORIGIN_POOL ||
      kind == PTRKIND_KIND_MANAGED || type == hsa::kTypeLocked) {
    return 0;
  }
  return type == hsa::kTypeAllocated && kind == PTRKIND_KIND_DEVICE ? PTRKIND_IPC_HANDLE
                                                                    : PTRKIND_IPC_UNKNOWN;
}

}  // namespace ptrkind::hip
