// What HSA's and HIP's answers mean.
#pragma once

#include "hip/abi.hpp"
#include "hip/hip.hpp"

namespace ptrkind::hip {

// The agent that HSA names as an allocation's owner.
struct alignas(4) Owner {
  enum Type : uint8_t { none, cpu, gpu } type = none;
  bool shares_memory_with_cpu = false;
  int16_t ordinal = -1;
};

constexpr ptrkind_attr owned(ptrkind_kind kind, int32_t device, unsigned flags = 0) {
  return with_flags(ptrkind_attr_make(kind, PTRKIND_BACKEND_HIP, device < 0 ? -1 : device), flags);
}

// Unknown where HSA alone cannot tell: a reserved address may be managed memory or a device's
// virtual memory, whoever is named as its owner.
constexpr ptrkind_attr map_hsa_answer(int type, Owner owner) {
  if (type == hsa::kTypeReserved || owner.type == Owner::none) {
    return unknown_attr(PTRKIND_BACKEND_HIP, type);
  }
  if (owner.type == Owner::cpu) return owned(PTRKIND_KIND_PINNED, -1);
  const bool mapped = owner.shares_memory_with_cpu && type == hsa::kTypeAllocated;
  return owned(PTRKIND_KIND_DEVICE, owner.ordinal, mapped ? PTRKIND_FLAG_CPU_MAPPED : 0);
}

// HIP 6 renumbered the types: 1 was device memory and is now host memory.
constexpr ptrkind_attr map_hip_answer(const PointerAttributes &answer, int major_version) {
  const bool old = major_version < 6;
  if (answer.is_managed != 0 || (!old && answer.type == kManaged6)) {
    return owned(PTRKIND_KIND_MANAGED, answer.device);
  }
  if (answer.type == (old ? kHost5 : kHost6)) return owned(PTRKIND_KIND_PINNED, answer.device);
  if (answer.type == (old ? kDevice5 : kDevice6)) return owned(PTRKIND_KIND_DEVICE, answer.device);
  if (!old && answer.type == kUnregistered6) return kPlainHost;
  return unknown_attr(PTRKIND_BACKEND_HIP, answer.type);
}

// With HIP in the process, a device allocation may be a block of a pool, and nothing tells.
constexpr ptrkind_origin map_origin(int type, ptrkind_kind kind, bool hip_may_own) {
  if (type == hsa::kTypeIpc || type == hsa::kTypeGraphics) return PTRKIND_ORIGIN_IMPORTED;
  if (kind == PTRKIND_KIND_MANAGED) return PTRKIND_ORIGIN_PLAIN;
  if (type == hsa::kTypeReserved || type == hsa::kTypeVirtual) return PTRKIND_ORIGIN_VIRTUAL;
  return kind == PTRKIND_KIND_DEVICE && hip_may_own ? PTRKIND_ORIGIN_UNKNOWN : PTRKIND_ORIGIN_PLAIN;
}

constexpr uint16_t map_export(ptrkind_origin origin, int type, ptrkind_kind kind) {
  if (origin == PTRKIND_ORIGIN_IMPORTED || kind == PTRKIND_KIND_MANAGED ||
      type == hsa::kTypeLocked) {
    return 0;
  }
  return type == hsa::kTypeAllocated && kind == PTRKIND_KIND_DEVICE ? PTRKIND_IPC_HANDLE
                                                                    : PTRKIND_IPC_UNKNOWN;
}

}  // namespace ptrkind::hip
