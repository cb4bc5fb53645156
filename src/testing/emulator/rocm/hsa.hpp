// What the entry points of the emulated HSA runtime share.
#pragma once

#include "testing/emulator/core/copies.hpp"
#include "testing/emulator/core/virtual_memory.hpp"
#include "testing/emulator/rocm/rocm.hpp"

// clang-format off
#define PTRKIND_EMULATOR_HSA_CONSTANTS(X) \
  X(kSuccess,           HSA_STATUS_SUCCESS, 0) \
  X(kInvalidPool,       HSA_STATUS_ERROR_INVALID_MEMORY_POOL, 40) \
  X(kError,             HSA_STATUS_ERROR, 0x1000) \
  X(kInvalidArgument,   HSA_STATUS_ERROR_INVALID_ARGUMENT, 0x1001) \
  X(kInvalidAllocation, HSA_STATUS_ERROR_INVALID_ALLOCATION, 0x1003) \
  X(kInvalidAgent,      HSA_STATUS_ERROR_INVALID_AGENT, 0x1004) \
  X(kInvalidRegion,     HSA_STATUS_ERROR_INVALID_REGION, 0x1005) \
  X(kInvalidSignal,     HSA_STATUS_ERROR_INVALID_SIGNAL, 0x1006) \
  X(kOutOfResources,    HSA_STATUS_ERROR_OUT_OF_RESOURCES, 0x1008) \
  X(kResourceFree,      HSA_STATUS_ERROR_RESOURCE_FREE, 0x100A) \
  X(kNotInitialized,    HSA_STATUS_ERROR_NOT_INITIALIZED, 0x100B) \
  X(kAgentName,         HSA_AGENT_INFO_NAME, 0) \
  X(kAgentNode,         HSA_AGENT_INFO_NODE, 16) \
  X(kAgentType,         HSA_AGENT_INFO_DEVICE, 17) \
  X(kAgentPciId,        HSA_AMD_AGENT_INFO_BDFID, 0xA006) \
  X(kAgentProductName,  HSA_AMD_AGENT_INFO_PRODUCT_NAME, 0xA009) \
  X(kAgentPciDomain,    HSA_AMD_AGENT_INFO_DOMAIN, 0xA00F) \
  X(kAgentUuid,         HSA_AMD_AGENT_INFO_UUID, 0xA011) \
  X(kAgentMemory,       HSA_AMD_AGENT_INFO_MEMORY_PROPERTIES, 0xA114) \
  X(kApuBitIndex,       HSA_AMD_MEMORY_PROPERTY_AGENT_IS_APU, 1) \
  X(kCpuAgent,          HSA_DEVICE_TYPE_CPU, 0) \
  X(kGpuAgent,          HSA_DEVICE_TYPE_GPU, 1) \
  X(kSystemSvm,         HSA_AMD_SYSTEM_INFO_SVM_SUPPORTED, 0x201) \
  X(kSystemSvmDefault,  HSA_AMD_SYSTEM_INFO_SVM_ACCESSIBLE_BY_DEFAULT, 0x202) \
  X(kSystemVirtual,     HSA_AMD_SYSTEM_INFO_VIRTUAL_MEM_API_SUPPORTED, 0x205) \
  X(kSystemXnack,       HSA_AMD_SYSTEM_INFO_XNACK_ENABLED, 0x206) \
  X(kPoolSegment,       HSA_AMD_MEMORY_POOL_INFO_SEGMENT, 0) \
  X(kPoolFlags,         HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS, 1) \
  X(kPoolSize,          HSA_AMD_MEMORY_POOL_INFO_SIZE, 2) \
  X(kPoolAllocates,     HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_ALLOWED, 5) \
  X(kPoolGranule,       HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_GRANULE, 6) \
  X(kPoolAlignment,     HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_ALIGNMENT, 7) \
  X(kRegionLargest,     HSA_REGION_INFO_ALLOC_MAX_SIZE, 4) \
  X(kSegmentGlobal,     HSA_AMD_SEGMENT_GLOBAL, 0) \
  X(kSegmentGroup,      HSA_AMD_SEGMENT_GROUP, 3) \
  X(kFineGrained,       HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED, 2) \
  X(kCoarseGrained,     HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED, 4) \
  X(kRouteAccess,       HSA_AMD_AGENT_MEMORY_POOL_INFO_ACCESS, 0) \
  X(kRouteHops,         HSA_AMD_AGENT_MEMORY_POOL_INFO_NUM_LINK_HOPS, 1) \
  X(kRouteLinks,        HSA_AMD_AGENT_MEMORY_POOL_INFO_LINK_INFO, 2) \
  X(kNeverAllowed,      HSA_AMD_MEMORY_POOL_ACCESS_NEVER_ALLOWED, 0) \
  X(kAllowed,           HSA_AMD_MEMORY_POOL_ACCESS_ALLOWED_BY_DEFAULT, 1) \
  X(kAllowedOnRequest,  HSA_AMD_MEMORY_POOL_ACCESS_DISALLOWED_BY_DEFAULT, 2) \
  X(kLinkPcie,          HSA_AMD_LINK_INFO_TYPE_PCIE, 2) \
  X(kLinkXgmi,          HSA_AMD_LINK_INFO_TYPE_XGMI, 4) \
  X(kReadWrite,         HSA_ACCESS_PERMISSION_RW, 3) \
  X(kTypeAllocated,     HSA_EXT_POINTER_TYPE_HSA, 1) \
  X(kTypeLocked,        HSA_EXT_POINTER_TYPE_LOCKED, 2) \
  X(kTypeGraphics,      HSA_EXT_POINTER_TYPE_GRAPHICS, 3) \
  X(kTypeIpc,           HSA_EXT_POINTER_TYPE_IPC, 4)

#define PTRKIND_EMULATOR_HSA_7_CONSTANTS(X) \
  X(kTypeReserved,      HSA_EXT_POINTER_TYPE_RESERVED_ADDR, 5) \
  X(kTypeVirtual,       HSA_EXT_POINTER_TYPE_HSA_VMEM, 6)
// clang-format on

namespace ptrkind::emulator::hsa {

PTRKIND_EMULATOR_HSA_CONSTANTS(PTRKIND_EMULATOR_CONSTANT)
PTRKIND_EMULATOR_HSA_7_CONSTANTS(PTRKIND_EMULATOR_CONSTANT)

// An agent's handle encodes its node: 0 for the CPU, then the devices. A pool's handle is its
// agent's plus its kind. A region is a pool by its older name.
using Agent = uint64_t;
using Pool = uint64_t;
enum PoolKind : uint8_t { kNoPool, kGroupPool, kFinePool, kCoarsePool, kPoolKinds };

constexpr int kCpuDevice = -1;
constexpr Agent kCpuHandle = 0xa6e00000;
constexpr Agent kHandleStep = 0x100;

constexpr Agent agent_of(int device) {
  return kCpuHandle + kHandleStep * static_cast<Agent>(device + 1);
}
constexpr int device_of(uint64_t handle) {
  return static_cast<int>((handle - kCpuHandle) / kHandleStep) - 1;
}
constexpr uint64_t kind_of(Pool pool) { return pool % kHandleStep; }
constexpr bool is_agent(Agent agent) {
  return agent >= kCpuHandle && agent < agent_of(kDeviceCount) && kind_of(agent) == kNoPool;
}
constexpr bool is_pool(Pool pool) {
  return is_agent(pool - kind_of(pool)) && kind_of(pool) != kNoPool && kind_of(pool) < kPoolKinds;
}
constexpr Accessors accessor_of(int device) {
  return device == kCpuDevice ? kCpu : device_bit(device);
}

// Whether one agent can ever be given access to another's memory.
bool can_reach(int device, int owner);

bool has_access(const Allocation &allocation, int device);

inline int owner_of(const Allocation &allocation) {
  return allocation.place == Place::kDevice ? allocation.device : kCpuDevice;
}

struct PointerInfo {
  uint32_t size;
  int type;
  uintptr_t agent_base;
  uintptr_t host_base;
  size_t bytes;
  void *user_data;
  Agent owner;
  uint32_t global_flags;
  bool registered;  // from ROCm 7: false for the reservation behind managed memory
};

struct LinkInfo {
  uint32_t latency_and_bandwidth[4];
  bool atomics_and_coherence[3];
  int type;
  uint32_t numa_distance;
};

struct AccessDescription {
  int permissions;
  Agent agent;
};

template <typename Body>
int query_call(const char *function, Body body, Effect effect = Effect::kOrdinary) {
  return enter(kHsa, function, effect, [&]() -> int {
    const bool open = is_open(kHsa) && !in_state(kHsa, PTRKIND_EMULATOR_SHUT_DOWN);
    return open ? body() : kNotInitialized;
  });
}

// A call that needs the kernel driver, which refuses a forked child.
template <typename Body>
int kernel_call(const char *function, Body body, Effect effect = Effect::kOrdinary) {
  return query_call(
      function, [&]() -> int { return state_of(kHsa).inherited ? kError : body(); }, effect);
}

inline int succeeds_if(bool valid) { return valid ? kSuccess : kInvalidArgument; }

template <typename T>
int put(void *out, T value) {
  if (out != nullptr) *static_cast<T *>(out) = value;
  return succeeds_if(out != nullptr);
}

}  // namespace ptrkind::emulator::hsa
