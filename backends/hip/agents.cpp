#include "hip/agents.hpp"

#include <cstring>
#include <iterator>
#include <mutex>

#include "os/base.hpp"

namespace ptrkind::hip {
namespace {

struct Agent {
  std::atomic<uint64_t> handle{0};
  std::atomic<uint32_t> node{0};  // the same in every opening of HSA
  std::atomic<Owner> owner{Owner{}};
};

constexpr size_t kMaxAgents = 160;
Agent agents[kMaxAgents];
os::Mutex listing;

struct List {
  const hsa::Api &api;
  size_t count = 0;
  hsa::Handle handles[kMaxAgents] = {};
  Owner owners[kMaxAgents] = {};
};

const Agent *find_agent(uint64_t handle) {
  for (const Agent &agent : agents) {
    const uint64_t known = agent.handle.load(std::memory_order_acquire);
    if (known == 0) break;
    if (known == handle) return &agent;
  }
  return nullptr;
}

int add_agent(hsa::Handle agent, void *context) {
  List &list = *static_cast<List *>(context);
  int type = -1;
  const int result = list.api.hsa_agent_get_info(agent, hsa::kAgentType, &type);
  if (result != hsa::kSuccess || list.count == kMaxAgents) return result;
  if (type == hsa::kAgentCpu) list.owners[list.count].type = Owner::cpu;
  if (type == hsa::kAgentGpu) list.owners[list.count].type = Owner::gpu;
  list.handles[list.count++] = agent;
  return hsa::kSuccess;
}

// The GPU that one item of HIP_VISIBLE_DEVICES names, by its index or by the start of its UUID.
Owner *find_visible(List &list, const char *item, size_t length) {
  const bool by_uuid = strncmp(item, "GPU-", 4) == 0;
  if (length == 0 || (!by_uuid && strspn(item, "0123456789") != length)) return nullptr;
  unsigned long skip = strtoul(item, nullptr, 10);
  for (size_t i = 0; i < list.count; ++i) {
    if (list.owners[i].type != Owner::gpu) continue;
    char uuid[32] = {};
    if (by_uuid) list.api.hsa_agent_get_info(list.handles[i], hsa::kAgentUuid, uuid);
    if (by_uuid ? strncmp(uuid, item, length) == 0 : skip-- == 0) return &list.owners[i];
  }
  return nullptr;
}

// HIP reads its list up to the first bad item. GPUs that it hides come last here.
void number_gpus(List &list) {
  const char *visible = getenv("HIP_VISIBLE_DEVICES");
  if (visible == nullptr || *visible == '\0') visible = getenv("CUDA_VISIBLE_DEVICES");
  int16_t next = 0;
  while (visible != nullptr) {
    const size_t length = strcspn(visible, ",");
    Owner *gpu = find_visible(list, visible, length);
    if (gpu != nullptr && gpu->ordinal < 0) gpu->ordinal = next++;
    visible = gpu == nullptr || visible[length] == '\0' ? nullptr : visible + length + 1;
  }
  for (Owner &owner : list.owners) {
    if (owner.type == Owner::gpu && owner.ordinal < 0) owner.ordinal = next++;
  }
}

int list_agents(const hsa::Api &api) {
  List list{api};
  if (const int result = api.hsa_iterate_agents(add_agent, &list); result != hsa::kSuccess) {
    return result;
  }
  // Taken only while HSA is open, and a child of such a process never comes here.
  const std::lock_guard<os::Mutex> lock(listing);
  number_gpus(list);
  for (size_t i = 0; i < list.count; ++i) {
    uint32_t node = 0;
    const int result = api.hsa_agent_get_info(list.handles[i], hsa::kAgentNode, &node);
    if (result != hsa::kSuccess) return result;
    list.owners[i].shares_memory_with_cpu =
        list.owners[i].type == Owner::gpu && is_apu(api, list.handles[i]) &&
        link_between(api, cpu_agent(api), list.handles[i]) != Link::none;
    agents[i].node = node;
    agents[i].owner = list.owners[i];
    agents[i].handle = list.handles[i].handle;
  }
  if (list.count < kMaxAgents) agents[list.count].handle = 0;
  return hsa::kSuccess;
}

}  // namespace

int find_owner(const hsa::Api &api, hsa::Handle agent, bool verify, Owner &out) {
  out = {};
  if (agent.handle == 0) return hsa::kSuccess;
  const Agent *known = find_agent(agent.handle);
  int result = hsa::kSuccess;
  if (known != nullptr && verify) {
    uint32_t node = 0;
    result = api.hsa_agent_get_info(agent, hsa::kAgentNode, &node);
    if (node != known->node) known = nullptr;
  }
  if (known == nullptr && result == hsa::kSuccess) {
    result = list_agents(api);
    known = find_agent(agent.handle);
  }
  if (known != nullptr) out = known->owner;
  return result;
}

int count_gpus(const hsa::Api &api, int32_t &out) {
  const int result = list_agents(api);
  out = 0;
  while (result == hsa::kSuccess && gpu_agent(out).handle != 0) ++out;
  return result;
}

hsa::Handle gpu_agent(int32_t ordinal) {
  for (const Agent &agent : agents) {
    if (agent.handle == 0) break;
    if (agent.owner.load().ordinal == ordinal) return {agent.handle};
  }
  return {};
}

hsa::Handle cpu_agent(const hsa::Api &api) {
  hsa::Handle first{};  // HSA lists a CPU first
  const auto keep_first = [](hsa::Handle agent, void *out) {
    if (auto *kept = static_cast<hsa::Handle *>(out); kept->handle == 0) *kept = agent;
    return hsa::kSuccess;
  };
  api.hsa_iterate_agents(keep_first, &first);
  return first;
}

Link link_between(const hsa::Api &api, hsa::Handle agent, hsa::Handle owner) {
  const auto ask = api.hsa_amd_agent_memory_pool_get_info;
  if (ask == nullptr || api.hsa_amd_agent_iterate_memory_pools == nullptr ||
      api.hsa_amd_memory_pool_get_info == nullptr) {
    return Link::none;
  }
  struct Search {
    const hsa::Api &api;
    hsa::Handle pool;
  } search{api, {}};
  const auto keep_first_global = [](hsa::Handle pool, void *context) {
    Search &state = *static_cast<Search *>(context);
    int segment = -1;
    state.api.hsa_amd_memory_pool_get_info(pool, hsa::kPoolSegment, &segment);
    if (state.pool.handle == 0 && segment == hsa::kSegmentGlobal) state.pool = pool;
    return hsa::kSuccess;
  };
  api.hsa_amd_agent_iterate_memory_pools(owner, keep_first_global, &search);

  int access = hsa::kAccessNever;
  if (search.pool.handle != 0) ask(agent, search.pool, hsa::kPoolAccess, &access);
  if (access == hsa::kAccessNever) return Link::none;
  uint32_t hops = 0;
  hsa::LinkInfo links[4] = {};
  ask(agent, search.pool, hsa::kPoolLinkHops, &hops);
  if (hops != 0 && hops <= std::size(links)) ask(agent, search.pool, hsa::kPoolLinks, links);
  return links[0].type == hsa::kLinkXgmi ? Link::fast : Link::slow;
}

bool is_apu(const hsa::Api &api, hsa::Handle agent) {
  uint8_t bits[8] = {};
  api.hsa_agent_get_info(agent, hsa::kAgentMemoryProperties, bits);
  // The constant is an index into these bits, though the header spells it like a mask.
  return (bits[0] >> hsa::kPropertyIsApu & 1) != 0;
}

}  // namespace ptrkind::hip
