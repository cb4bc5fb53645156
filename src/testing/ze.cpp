// Buffers through Level Zero, in one context for each driver.
#include <unistd.h>

#include <map>
#include <string>

#include "allocator.hpp"
#include "vendor_abi.hpp"

namespace ptrkind::testing::detail {
namespace {

using namespace vendor_abi::ze;

constexpr Desc<Flags> kOnDevice{kDeviceAllocDesc, nullptr, {}};

class ZeDriver final : public Allocator {
 public:
  ZeDriver(Source source, void *library) : Allocator(Vendor::ze, source, library) {}

  [[nodiscard]] int device_count() const override { return static_cast<int>(roots_.size()); }
  [[nodiscard]] void *device_handle(int device) const override { return root(device).handle; }
  [[nodiscard]] void *driver_handle(int device) const override { return root(device).driver; }

  void *context(int device) override {
    const std::lock_guard lock(mutex_);
    void *&context = contexts_[driver_handle(device)];
    const Desc<Flags> desc{kContextDesc, nullptr, {}};
    if (context == nullptr) check("zeContextCreate", driver_handle(device), &desc, &context);
    return context;
  }

  void allocate(Block &block) override {
    const Root &owner = root(block.device);
    Site site{context(block.device), owner.handle};
    block.device = owner.ordinal;
    if (block.memory == Memory::sub_device) {
      if (owner.tiles.empty()) throw Unsupported("the device has no sub-devices");
      site.device = owner.tiles.front();
      block.device = owner.first_tile_ordinal;
    }
    block.copy = [this, site](void *dst, const void *src, std::size_t size) {
      copy(site, dst, src, size);
    };
    switch (block.memory) {
      case Memory::imported: import_pages(owner.driver, block); break;
      case Memory::virtual_device:
      case Memory::virtual_host: map_virtual(site, block); break;
      case Memory::ipc_opened: open_ipc(site, block); break;
      default: allocate_usm(site, block);
    }
  }

 private:
  struct Root {
    void *driver;
    void *handle;
    std::vector<void *> tiles;
    int ordinal;
    int first_tile_ordinal;
  };

  struct Site {
    void *context;
    void *device;
  };

  template <class... Parent>
  std::vector<void *> list(const char *name, Parent... parent) const {
    std::uint32_t count = 0;
    check(name, parent..., &count, nullptr);
    std::vector<void *> handles(count);
    if (count != 0) check(name, parent..., &count, handles.data());
    return handles;
  }

  void initialize() override {
    check("zeInit", kGpuOnly);
    roots_.clear();
    int ordinal = 0;  // ptrkind numbers each driver's roots, then their sub-devices.
    for (void *driver : list("zeDriverGet")) {
      const std::size_t first = roots_.size();
      for (void *device : list("zeDeviceGet", driver)) {
        roots_.push_back({driver, device, list("zeDeviceGetSubDevices", device), ordinal++, 0});
      }
      for (std::size_t index = first; index < roots_.size(); ++index) {
        roots_[index].first_tile_ordinal = ordinal;
        ordinal += static_cast<int>(roots_[index].tiles.size());
      }
    }
  }

  [[nodiscard]] const Root &root(int device) const {
    if (device < 0 || device >= device_count()) {
      throw Unsupported("ze has no device " + std::to_string(device));
    }
    return roots_[static_cast<std::size_t>(device)];
  }

  void allocate_usm(Site site, Block &block) {
    Desc<Flags> host{kHostAllocDesc, nullptr, {}};
    Desc<SystemMemory> pages{kSystemMemoryDesc, nullptr, {}};
    if (block.memory == Memory::write_combined) host.fields.flags = kWriteCombined;
    if (block.memory == Memory::registered) {
      block.size = round_up(block.size, page_size());
      map_pages(block);
      // Intel's driver can keep its wrapper after zeMemFree, and would claim whatever came next.
      block.undo.pop_back();
      pages.fields = {block.data, block.size};
      host.next = &pages;
    }
    switch (block.memory) {
      case Memory::managed:
        check("zeMemAllocShared", site.context, &kOnDevice, &host, block.size, 0, site.device,
              &block.data);
        break;
      case Memory::pinned:
      case Memory::write_combined:
      case Memory::registered:
        check("zeMemAllocHost", site.context, &host, block.size, 0, &block.data);
        break;
      default:
        check("zeMemAllocDevice", site.context, &kOnDevice, block.size, 0, site.device,
              &block.data);
    }
    on_free(block, "zeMemFree", site.context, block.data);
    if (block.memory == Memory::registered && block.data != pages.fields.data) {
      throw Unsupported("the driver does not map system memory");
    }
  }

  void import_pages(void *driver, Block &block) {
    void *import = nullptr;
    void *release = nullptr;
    check("zeDriverGetExtensionFunctionAddress", driver, "zexDriverImportExternalPointer", &import);
    check("zeDriverGetExtensionFunctionAddress", driver, "zexDriverReleaseImportedPointer",
          &release);
    if (import == nullptr || release == nullptr) throw Unsupported("the driver imports no memory");
    map_pages(block);
    throw_if_failed("zexDriverImportExternalPointer",
                    invoke(import, driver, block.data, block.size));
    block.undo.emplace_back([=, data = block.data] { invoke(release, driver, data); });
  }

  void map_virtual(Site site, Block &block) {
    std::size_t granule = 0;
    check("zeVirtualMemQueryPageSize", site.context, site.device, block.size, &granule);
    if (granule == 0) throw Unsupported("virtual memory has no page size here");
    block.size = round_up(block.size, granule);

    check("zeVirtualMemReserve", site.context, nullptr, block.size, &block.data);
    on_free(block, "zeVirtualMemFree", site.context, block.data, block.size);
    Desc<Physical> desc{kPhysicalDesc, nullptr, {0, block.size}};
    if (block.memory == Memory::virtual_host) desc.fields.flags = kOnHost;
    void *physical = nullptr;
    check("zePhysicalMemCreate", site.context, site.device, &desc, &physical);
    on_free(block, "zePhysicalMemDestroy", site.context, physical);
    check("zeVirtualMemMap", site.context, block.data, block.size, physical, 0, kReadWrite);
    on_free(block, "zeVirtualMemUnmap", site.context, block.data, block.size);
  }

  void open_ipc(Site site, Block &block) {
    allocate_usm(site, block);
    IpcHandle handle{};
    check("zeMemGetIpcHandle", site.context, block.data, &handle);
    check("zeMemOpenIpcHandle", site.context, site.device, handle, 0, &block.data);
    on_free(block, "zeMemCloseIpcHandle", site.context, block.data);
  }

  void copy(Site site, void *dst, const void *src, std::size_t size) const {
    const Desc<Queue> desc{kQueueDesc, nullptr, {0, 0, 0, kSynchronous, 0}};
    void *commands = nullptr;
    check("zeCommandListCreateImmediate", site.context, site.device, &desc, &commands);
    finally(
        [&] {
          check("zeCommandListAppendMemoryCopy", commands, dst, src, size, nullptr, 0, nullptr);
        },
        [&] { call("zeCommandListDestroy", commands); });
  }

  static std::size_t page_size() { return static_cast<std::size_t>(sysconf(_SC_PAGESIZE)); }

  std::vector<Root> roots_;
  std::mutex mutex_;
  std::map<void *, void *> contexts_;  // by driver
};

}  // namespace

std::unique_ptr<Allocator> make_ze_driver(Source source, void *library) {
  return std::make_unique<ZeDriver>(source, library);
}

}  // namespace ptrkind::testing::detail
