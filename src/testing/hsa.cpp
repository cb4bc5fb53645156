#include "hsa.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <sstream>

#include "vendor_abi.hpp"

namespace ptrkind::testing::detail {
namespace {

using namespace vendor_abi::hsa;

int collect(void *handle, void *list) {
  static_cast<std::vector<void *> *>(list)->push_back(handle);
  return 0;
}

}  // namespace

void HsaDriver::initialize() {
  check("hsa_init");
  std::vector<void *> agents;
  check("hsa_iterate_agents", collect, &agents);
  gpus_.clear();
  for (void *agent : agents) {
    int type = -1;
    check("hsa_agent_get_info", agent, kAgentDeviceType, &type);
    if (type == kGpu) gpus_.push_back(agent);
    if (type == kCpu && cpu_ == nullptr) cpu_ = agent;
  }
  put_visible_gpus_first();
}

// HSA has no ordinals, so ptrkind gives its GPUs the ones that HIP would.
void HsaDriver::put_visible_gpus_first() {
  const char *visible = std::getenv("HIP_VISIBLE_DEVICES");
  if (visible == nullptr || *visible == '\0') visible = std::getenv("CUDA_VISIBLE_DEVICES");
  if (visible == nullptr) return;
  const std::vector<void *> listed = gpus_;
  const auto named = [&](const std::string &item) -> void * {
    for (std::size_t index = 0; index < listed.size(); ++index) {
      std::array<char, 32> uuid{};
      check("hsa_agent_get_info", listed[index], kAgentUuid, uuid.data());
      const bool by_uuid =
          item.rfind("GPU-", 0) == 0 && std::string(uuid.data()).rfind(item, 0) == 0;
      if (by_uuid || item == std::to_string(index)) return listed[index];
    }
    return nullptr;
  };
  auto rest = gpus_.begin();
  std::istringstream items(visible);
  for (std::string item; std::getline(items, item, ',');) {
    void *gpu = named(item);
    if (gpu == nullptr) break;
    const auto found = std::find(rest, gpus_.end(), gpu);
    if (found == gpus_.end()) continue;  // named twice
    std::rotate(rest, found, found + 1);
    ++rest;
  }
}

void *HsaDriver::device_handle(int device) const {
  if (device < 0 || device >= device_count()) {
    throw Unsupported("hsa has no device " + std::to_string(device));
  }
  return gpus_[static_cast<std::size_t>(device)];
}

bool HsaDriver::is_apu(void *gpu) const {
  std::array<std::uint8_t, 8> bits{};  // Older runtimes lack the attribute, and the APUs.
  return call("hsa_agent_get_info", gpu, kAgentMemoryProperties, bits.data()) == 0 &&
         (bits[0] & 1U << kApuBit) != 0;
}

// HIP 6.1 maps nothing, and 7.2 takes a device's memory when asked for the host's. Both succeed.
void HsaDriver::confirm_mapping(void *gpu, const Block &block) const {
  int permissions = 0;
  if (call("hsa_amd_vmem_get_access", block.data, &permissions, gpu) != 0) {
    throw Unsupported("hipMemMap mapped nothing");
  }
  PointerInfo info;
  check("hsa_amd_pointer_info", block.data, &info, nullptr, nullptr, nullptr);
  if (block.memory != Memory::virtual_device && info.owner == gpu) {
    throw Unsupported("hipMemCreate ignored the host location");
  }
}

bool HsaDriver::is_at(void *gpu, unsigned pci_domain, unsigned bus, unsigned slot) const {
  std::uint32_t domain = 0;
  std::uint32_t bdf = 0;
  check("hsa_agent_get_info", gpu, kAgentDomain, &domain);
  check("hsa_agent_get_info", gpu, kAgentBdf, &bdf);
  return domain == pci_domain && (bdf & 0xfff8U) == (bus << 8 | slot << 3);
}

void *HsaDriver::pool_of(void *agent, unsigned grain) const {
  std::vector<void *> pools;
  check("hsa_amd_agent_iterate_memory_pools", agent, collect, &pools);
  for (void *pool : pools) {
    int segment = -1;
    check("hsa_amd_memory_pool_get_info", pool, kPoolSegment, &segment);
    if (segment != kGlobalSegment) continue;
    std::uint32_t flags = 0;
    check("hsa_amd_memory_pool_get_info", pool, kPoolGlobalFlags, &flags);
    if ((flags & grain) != 0) return pool;
  }
  throw Unsupported("the agent has no such memory pool");
}

void HsaDriver::allocate_on(void *gpu, Block &block) {
  block.copy = [this](void *dst, const void *src, std::size_t size) {
    check("hsa_memory_copy", dst, src, size);
  };
  block.cpu_mapped = is_cpu_mapped_on_apu(block.memory) && is_apu(gpu);
  switch (block.memory) {
    case Memory::device:
    case Memory::hsa_device: allocate_from(pool_of(gpu, kCoarseGrained), block); break;
    case Memory::fine_grained: allocate_from(pool_of(gpu, kFineGrained), block); break;
    case Memory::pinned:
    case Memory::hsa_pinned:
      allocate_from(pool_of(cpu_, kFineGrained), block);
      check("hsa_amd_agents_allow_access", gpus_.size(), gpus_.data(), nullptr, block.data);
      break;
    case Memory::registered: {
      map_pages(block);
      void *alias = nullptr;
      check("hsa_amd_memory_lock", block.data, block.size, nullptr, 0, &alias);
      on_free(block, "hsa_amd_memory_unlock", block.data);
      break;
    }
    case Memory::ipc_opened: attach_ipc(gpu, block); break;
    default: map_virtual(gpu, block);
  }
}

void HsaDriver::allocate_from(void *pool, Block &block) {
  check("hsa_amd_memory_pool_allocate", pool, block.size, 0, &block.data);
  on_free(block, "hsa_amd_memory_pool_free", block.data);
}

void HsaDriver::map_virtual(void *gpu, Block &block) {
  void *pool = block.memory == Memory::virtual_device ? pool_of(gpu, kCoarseGrained)
                                                      : pool_of(cpu_, kFineGrained);
  std::size_t granule = 0;
  check("hsa_amd_memory_pool_get_info", pool, kPoolGranule, &granule);
  if (granule == 0) throw Unsupported("the pool has no allocation granule");
  block.size = round_up(block.size, granule);

  check("hsa_amd_vmem_address_reserve", &block.data, block.size, 0, 0);
  on_free(block, "hsa_amd_vmem_address_free", block.data, block.size);
  void *physical = nullptr;
  check("hsa_amd_vmem_handle_create", pool, block.size, kPinnedType, 0, &physical);
  on_free(block, "hsa_amd_vmem_handle_release", physical);
  check("hsa_amd_vmem_map", block.data, block.size, 0, physical, 0);
  on_free(block, "hsa_amd_vmem_unmap", block.data, block.size);

  PointerInfo info;
  check("hsa_amd_pointer_info", block.data, &info, nullptr, nullptr, nullptr);
  if (info.owner == cpu_ && block.memory == Memory::virtual_device) {
    block.copy = [](void *, const void *, std::size_t) {
      throw Unsupported("hsa_memory_copy would take this mapping for the host's memory");
    };
  }

  const std::array<Access, 2> grants{{{kReadWrite, gpu}, {kReadWrite, cpu_}}};
  check("hsa_amd_vmem_set_access", block.data, block.size, grants.data(),
        block.memory == Memory::virtual_host ? 2 : 1);
}

void HsaDriver::attach_ipc(void *gpu, Block &block) {
  block.size = round_up(block.size, kPage);  // ROCm 5 exports only the size that it rounded to.
  allocate_from(pool_of(gpu, kCoarseGrained), block);
  std::array<std::uint32_t, 8> handle{};
  check("hsa_amd_ipc_memory_create", block.data, block.size, handle.data());
  check("hsa_amd_ipc_memory_attach", handle.data(), block.size, 1, &gpu, &block.data);
  on_free(block, "hsa_amd_ipc_memory_detach", block.data);
}

std::unique_ptr<Allocator> make_hsa_driver(Source source, void *library) {
  return std::make_unique<HsaDriver>(source, library);
}

}  // namespace ptrkind::testing::detail
