#include "cuda_like.hpp"

#include <list>

namespace ptrkind::testing::detail {

using namespace vendor_abi::cuda_like;

void CudaLike::initialize() {
  if (source() == Source::real && !exporter_) {
    exporter_.emplace([this, kept = std::make_shared<std::list<Block>>()](std::size_t size,
                                                                          int device) {
      check(named("Init").c_str(), 0);
      check(names_.count_devices, &device_count_);
      IpcHandle handle{};
      on_device(device,
                [&] { handle = export_memory(kept->emplace_back(Memory::device, size, device)); });
      return handle;
    });
  }
  check(named("Init").c_str(), 0);
  check(names_.count_devices, &device_count_);
}

void CudaLike::allocate(Block &block) {
  block.copy = [this, device = block.device](void *dst, const void *src, std::size_t size) {
    on_device(device, [&] {
      copy_here(dst, src, size);
      check(named("StreamSynchronize").c_str(), nullptr);  // The blocking copies can return early.
    });
  };
  on_device(block.device, [&] { allocate_here(block); });
}

void CudaLike::allocate_here(Block &block) {
  switch (block.memory) {
    case Memory::device:
      check(names_.allocate, &block.data, block.size);
      on_free_here(block, names_.free, block.data);
      break;
    case Memory::managed:
      check(names_.allocate_managed, &block.data, block.size, kAttachGlobal);
      on_free_here(block, names_.free, block.data);
      break;
    case Memory::registered:
      map_pages(block);
      check(names_.register_host, block.data, block.size, kPortable | kMapped);
      on_free_here(block, names_.unregister_host, block.data);
      break;
    case Memory::pinned: allocate_pinned(block, 0); break;
    case Memory::write_combined: allocate_pinned(block, kWriteCombined); break;
    case Memory::pitched: allocate_pitched(block); break;
    case Memory::device_pool:
    case Memory::host_pool:
    case Memory::managed_pool: allocate_from_pool(block); break;
    case Memory::ipc_opened: open_ipc(block); break;
    case Memory::device_symbol:
    case Memory::managed_symbol: load_symbol(block); break;
    default: map_virtual(block);
  }
}

void CudaLike::allocate_pinned(Block &block, unsigned flags) {
  check(names_.allocate_pinned, &block.data, block.size, kPortable | kMapped | flags);
  on_free_here(block, names_.free_pinned, block.data);
}

void CudaLike::allocate_pitched(Block &block) {
  constexpr std::size_t kRows = 2;
  constexpr unsigned kElementSize = 4;
  std::size_t pitch = 0;
  check(names_.allocate_pitched, &block.data, &pitch, round_up(block.size, kRows) / kRows, kRows,
        kElementSize);
  on_free_here(block, names_.free, block.data);
  block.size = pitch * kRows;
}

void CudaLike::allocate_from_pool(Block &block) {
  const Location at = block.memory == Memory::host_pool ? host_ : Location{kOnDevice, block.device};
  const int type = block.memory == Memory::managed_pool ? kManagedType : kPinnedType;
  const Properties properties{type, 0, at.type, at.id, {}};
  void *pool = nullptr;
  check(named("MemPoolCreate").c_str(), &pool, &properties);
  on_free_here(block, named("MemPoolDestroy"), pool);
  on_free_here(block, named("StreamSynchronize"), nullptr);
  check(names_.allocate_from_pool, &block.data, block.size, pool, nullptr);
  on_free_here(block, names_.free_to_pool, block.data, nullptr);
  check(named("StreamSynchronize").c_str(), nullptr);
}

void CudaLike::map_virtual(Block &block) {
  const Location at =
      block.memory == Memory::virtual_device ? Location{kOnDevice, block.device} : host_;
  const Properties properties{kPinnedType, 0, at.type, at.id, {}};
  std::size_t granule = 0;
  check(named("MemGetAllocationGranularity").c_str(), &granule, &properties, 0);
  if (granule == 0) throw Unsupported("virtual memory has no granularity here");
  block.size = round_up(block.size, granule);

  check(named("MemAddressReserve").c_str(), &block.data, block.size, 0, nullptr, 0);
  on_free_here(block, named("MemAddressFree"), block.data, block.size);
  void *physical = nullptr;
  check(named("MemCreate").c_str(), &physical, block.size, &properties, 0);
  on_free_here(block, named("MemRelease"), physical);
  check(named("MemMap").c_str(), block.data, block.size, 0, physical, 0);
  on_free_here(block, named("MemUnmap"), block.data, block.size);

  const std::array<Access, 2> grants{
      {{kOnDevice, block.device, kReadWrite}, {host_.type, host_.id, kReadWrite}}};
  check(named("MemSetAccess").c_str(), block.data, block.size, grants.data(),
        block.memory == Memory::virtual_host ? 2 : 1);
}

IpcHandle CudaLike::export_memory(Block &block) {
  void *original = nullptr;
  check(names_.allocate, &original, block.size);
  on_free_here(block, names_.free, original);
  IpcHandle handle{};
  check(named("IpcGetMemHandle").c_str(), &handle, original);
  return handle;
}

void CudaLike::open_ipc(Block &block) {
  constexpr std::size_t kPage = 4096;  // HIP 5 opens only the size that HSA rounded to.
  if (vendor() == Vendor::hip5) block.size = round_up(block.size, kPage);
  // Only the emulators also open a handle in the process that made it.
  const IpcHandle handle =
      exporter_ ? exporter_->request(block.size, block.device) : export_memory(block);
  check(names_.open_ipc, &block.data, handle, kLazyPeerAccess);
  on_free_here(block, named("IpcCloseMemHandle"), block.data);
}

void CudaLike::load_symbol(Block &block) {
  const std::string variable = name_of(block.memory);
  const auto image = std::make_shared<std::string>(module_image(block, variable));
  block.undo.emplace_back([image] {});  // HIP reads the image for as long as the module lives.
  void *module = nullptr;
  check(named("ModuleLoadData").c_str(), &module, image->c_str());
  on_free_here(block, named("ModuleUnload"), module);
  check(names_.get_global, &block.data, &block.size, module, variable.c_str());
}

}  // namespace ptrkind::testing::detail
