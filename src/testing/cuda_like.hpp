// HIP copies CUDA's pools, virtual memory, modules and IPC, with the same layouts and numbers.
#pragma once

#include <optional>
#include <string>

#include "allocator.hpp"
#include "exporter.hpp"

namespace ptrkind::testing::detail {

class CudaLike : public Allocator {
 public:
  [[nodiscard]] int device_count() const override { return device_count_; }
  void allocate(Block &block) override;

 protected:
  // The entry points whose names differ by more than the prefix.
  struct Names {
    const char *prefix;
    const char *count_devices;
    const char *allocate;
    const char *allocate_managed;
    const char *allocate_pinned;
    const char *allocate_pitched;
    const char *allocate_from_pool;
    const char *free;
    const char *free_pinned;
    const char *free_to_pool;
    const char *register_host;
    const char *unregister_host;
    const char *open_ipc;
    const char *get_global;
  };

  struct Location {
    int type;
    int id;
  };

  CudaLike(Vendor vendor, Source source, void *library, const Names &names, Location host)
      : Allocator(vendor, source, library), names_(names), host_(host) {}

  void initialize() override;

  // Runs with the block's device current.
  virtual void allocate_here(Block &block);

  // Runs `work` with the device current, then restores what was.
  virtual void on_device(int device, const std::function<void()> &work) = 0;

  virtual void copy_here(void *dst, const void *src, std::size_t size) = 0;

  // What ModuleLoadData takes: a module with one variable of the block's size.
  virtual std::string module_image(const Block &block, const std::string &variable) = 0;

  template <class... Args>
  void on_free_here(Block &block, const std::string &name, Args... args) {
    block.undo.emplace_back([this, device = block.device, name, args...] {
      on_device(device, [&] { call(name.c_str(), args...); });
    });
  }

  [[nodiscard]] const Names &names() const { return names_; }

 private:
  [[nodiscard]] std::string named(const char *rest) const {
    return names_.prefix + std::string(rest);
  }

  void allocate_pinned(Block &block, unsigned flags);
  void allocate_pitched(Block &block);
  void allocate_from_pool(Block &block);
  void map_virtual(Block &block);
  void open_ipc(Block &block);
  void load_symbol(Block &block);
  IpcHandle export_memory(Block &block);

  Names names_;
  Location host_;
  int device_count_ = 0;
  std::optional<Exporter> exporter_;
};

}  // namespace ptrkind::testing::detail
