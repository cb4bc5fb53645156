// Opening HSA, and its agents and memory pools.
#include <array>
#include <cstdio>

#include "testing/emulator/rocm/hsa.hpp"

namespace ptrkind::emulator::hsa {
namespace {

constexpr size_t kNameSize = 64;
constexpr size_t kUuidSize = 21;

using Visitor = int (*)(uint64_t handle, void *data);

int write_name(char *out, int device) {
  if (device == kCpuDevice) {
    (void)std::snprintf(out, kNameSize, "Emulated CPU");
  } else {
    write_device_name(out, kNameSize, "ROCm", device);
  }
  return kSuccess;
}

int agent_info(int device, int attribute, void *out) {
  const bool is_gpu = device != kCpuDevice;
  switch (attribute) {
    case kAgentName:
    case kAgentProductName: return write_name(static_cast<char *>(out), device);
    case kAgentNode: return put(out, device + 1);
    case kAgentType: return put(out, is_gpu ? kGpuAgent : kCpuAgent);
    case kAgentPciId: return put(out, is_gpu ? pci_bus(kHsa, device) << 8 : 0);
    case kAgentPciDomain: return put(out, 0);
    case kAgentUuid:
      (void)std::snprintf(static_cast<char *>(out), kUuidSize, "%s",
                          is_gpu ? ("GPU-" + hsa_uuid_digits(device)).c_str() : "CPU-XX");
      return kSuccess;
    case kAgentMemory: {
      // The header's constant looks like a mask, but the runtime uses it as the bit's index.
      std::array<uint8_t, 8> bits{};
      if (is_gpu && machine()->rocm_is_apu) bits[0] = 1U << kApuBitIndex;
      return put(out, bits);
    }
    default: return kInvalidArgument;
  }
}

int pool_info(Pool pool, int attribute, void *out) {
  const bool global = kind_of(pool) != kGroupPool;
  const int grain = kind_of(pool) == kFinePool ? kFineGrained : kCoarseGrained;
  switch (attribute) {
    case kPoolSegment: return put(out, global ? kSegmentGlobal : kSegmentGroup);
    case kPoolFlags: return put(out, global ? grain : 0);
    case kPoolSize: return put(out, global ? kDeviceMemoryBytes : size_t{64} << 10);
    case kPoolAllocates: return put(out, global);
    case kPoolGranule:
    case kPoolAlignment: return put(out, global ? page_size() : 0);
    default: return kInvalidArgument;
  }
}

int route_info(int device, Pool pool, int attribute, void *out) {
  const int owner = device_of(pool);
  const bool reachable = kind_of(pool) != kGroupPool && can_reach(device, owner);
  const bool linked = reachable && device != owner;
  const bool between_gpus = device != kCpuDevice && owner != kCpuDevice;
  const bool fast = between_gpus ? machine()->rocm_link == Link::kFast : machine()->rocm_is_apu;
  switch (attribute) {
    case kRouteAccess:
      if (device == owner) return put(out, kAllowed);
      return put(out, reachable ? kAllowedOnRequest : kNeverAllowed);
    case kRouteHops: return put(out, linked ? 1 : 0);
    case kRouteLinks:
      return linked ? put(out, LinkInfo{{}, {}, fast ? kLinkXgmi : kLinkPcie, 20}) : kSuccess;
    default: return kInvalidArgument;
  }
}

// Null for a status that the emulator never gives.
const char *name_of_status(int status) {
  switch (status) {
    case kSuccess: return "HSA_STATUS_SUCCESS";
    case kInvalidPool: return "HSA_STATUS_ERROR_INVALID_MEMORY_POOL";
    case kError: return "HSA_STATUS_ERROR";
    case kInvalidArgument: return "HSA_STATUS_ERROR_INVALID_ARGUMENT";
    case kInvalidAllocation: return "HSA_STATUS_ERROR_INVALID_ALLOCATION";
    case kInvalidAgent: return "HSA_STATUS_ERROR_INVALID_AGENT";
    case kInvalidRegion: return "HSA_STATUS_ERROR_INVALID_REGION";
    case kInvalidSignal: return "HSA_STATUS_ERROR_INVALID_SIGNAL";
    case kOutOfResources: return "HSA_STATUS_ERROR_OUT_OF_RESOURCES";
    case kResourceFree: return "HSA_STATUS_ERROR_RESOURCE_FREE";
    case kNotInitialized: return "HSA_STATUS_ERROR_NOT_INITIALIZED";
    default: return nullptr;
  }
}

}  // namespace

bool can_reach(int device, int owner) {
  if (device == owner || owner == kCpuDevice) return true;
  return device == kCpuDevice ? machine()->rocm_is_apu : machine()->rocm_link != Link::kNone;
}

extern "C" {

int hsa_init() {
  return enter(kHsa, __func__, Effect::kOrdinary, [] {
    if (in_state(kHsa, PTRKIND_EMULATOR_NO_DEVICE)) return kOutOfResources;
    if (in_state(kHsa, PTRKIND_EMULATOR_SHUT_DOWN)) return kNotInitialized;
    open_driver(kHsa);
    return kSuccess;
  });
}

int hsa_shut_down() {
  const auto close = [] {
    if (--state_of(kHsa).openings == 0)
      deallocate_if(kHsa, [](const Allocation &) { return true; });
    return kSuccess;
  };
  return query_call(__func__, close, Effect::kReleases);
}

int hsa_system_get_info(int attribute, void *out) {
  return query_call(__func__, [&] {
    if (attribute == kSystemSvm) return put(out, has_svm());
    if (attribute == kSystemVirtual) return put(out, true);
    if (attribute != kSystemSvmDefault && attribute != kSystemXnack) return kInvalidArgument;
    return put(out, machine()->rocm_xnack);
  });
}

// The visitors run outside the lock, since they call the runtime.
int hsa_iterate_agents(Visitor visit, void *data) {
  int status = query_call(__func__, [&] { return succeeds_if(visit != nullptr); });
  for (int device = kCpuDevice; status == kSuccess && device < kDeviceCount; ++device) {
    status = visit(agent_of(device), data);
  }
  return status;
}

int hsa_amd_agent_iterate_memory_pools(Agent agent, Visitor visit, void *data) {
  int status = query_call(
      __func__, [&] { return is_agent(agent) ? succeeds_if(visit != nullptr) : kInvalidAgent; });
  const uint64_t first = agent == kCpuHandle ? kFinePool : kGroupPool;
  for (uint64_t kind = first; status == kSuccess && kind < kPoolKinds; ++kind) {
    status = visit(agent + kind, data);
  }
  return status;
}

// A GPU lists its own memory first, then its group memory, then the host's.
int hsa_agent_iterate_regions(Agent agent, Visitor visit, void *data) {
  int status = query_call(
      __func__, [&] { return is_agent(agent) ? succeeds_if(visit != nullptr) : kInvalidAgent; });
  const Pool regions[] = {agent + kCoarsePool, agent + kGroupPool, kCpuHandle + kFinePool,
                          kCpuHandle + kCoarsePool};
  for (size_t i = agent == kCpuHandle ? 2 : 0; status == kSuccess && i < std::size(regions); ++i) {
    status = visit(regions[i], data);
  }
  return status;
}

int hsa_region_get_info(Pool region, int attribute, void *out) {
  return query_call(__func__, [&] {
    if (!is_pool(region)) return kInvalidRegion;
    return pool_info(region, attribute == kRegionLargest ? kPoolSize : attribute, out);
  });
}

int hsa_status_string(int status, const char **out) {
  return enter(kHsa, __func__, Effect::kOrdinary, [&] {
    const char *name = name_of_status(status);
    return name == nullptr ? kInvalidArgument : put(out, name);
  });
}

int hsa_agent_get_info(Agent agent, int attribute, void *out) {
  return query_call(__func__, [&] {
    if (!is_agent(agent)) return kInvalidAgent;
    return out == nullptr ? kInvalidArgument : agent_info(device_of(agent), attribute, out);
  });
}

int hsa_amd_memory_pool_get_info(Pool pool, int attribute, void *out) {
  return query_call(__func__,
                    [&] { return is_pool(pool) ? pool_info(pool, attribute, out) : kInvalidPool; });
}

int hsa_amd_agent_memory_pool_get_info(Agent agent, Pool pool, int attribute, void *out) {
  return query_call(__func__, [&] {
    if (!is_agent(agent)) return kInvalidAgent;
    return is_pool(pool) ? route_info(device_of(agent), pool, attribute, out) : kInvalidPool;
  });
}

}  // extern "C"
}  // namespace ptrkind::emulator::hsa
