// Buffers through the HSA runtime, alone or beneath HIP.
#pragma once

#include "allocator.hpp"

namespace ptrkind::testing::detail {

class HsaDriver final : public Allocator {
 public:
  HsaDriver(Source source, void *library) : Allocator(Vendor::hsa, source, library) {}

  [[nodiscard]] int device_count() const override { return static_cast<int>(gpus_.size()); }
  [[nodiscard]] void *device_handle(int device) const override;
  void allocate(Block &block) override { allocate_on(device_handle(block.device), block); }

  // HIP finds its devices' agents for itself, so these take an agent.
  void allocate_on(void *gpu, Block &block);
  void confirm_mapping(void *gpu, const Block &block) const;
  [[nodiscard]] bool is_apu(void *gpu) const;
  [[nodiscard]] bool is_at(void *gpu, unsigned pci_domain, unsigned bus, unsigned slot) const;

 private:
  void initialize() override;
  void put_visible_gpus_first();
  void *pool_of(void *agent, unsigned grain) const;
  void allocate_from(void *pool, Block &block);
  void map_virtual(void *gpu, Block &block);
  void attach_ipc(void *gpu, Block &block);

  // Agents and pools are structs of one 64-bit handle, which travel as pointers do.
  void *cpu_ = nullptr;
  std::vector<void *> gpus_;
};

}  // namespace ptrkind::testing::detail
