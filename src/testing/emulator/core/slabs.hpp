// CUDA maps memory in slabs, and hands out pieces of them with no further mapping call. It disowns
// the rest of a slab, though the CPU can use all of a pinned or managed one.
#pragma once

#include <memory>

#include "testing/emulator/core/memory.hpp"

namespace ptrkind::emulator {

struct Slab;

// A piece of a slab. The slab goes back to the arena with the last reference to it.
class SlabPiece {
 public:
  SlabPiece(std::shared_ptr<Slab> slab, uintptr_t address, size_t size);
  SlabPiece(const SlabPiece &) = delete;
  SlabPiece &operator=(const SlabPiece &) = delete;
  ~SlabPiece();

  [[nodiscard]] const Block &block() const { return block_; }
  [[nodiscard]] const std::shared_ptr<Slab> &slab() const { return slab_; }
  [[nodiscard]] bool is_mapped_for_cpu() const;
  [[nodiscard]] size_t offset_in_slab() const;

  // What the driver reports as the mapping: the slab, or 32 MiB of a pool's or a graph's.
  [[nodiscard]] Block mapping_at(uintptr_t address) const;
  [[nodiscard]] uint64_t mapping_id(uintptr_t address) const;

 private:
  std::shared_ptr<Slab> slab_;
  Block block_;
};

// Null when out of memory.
std::shared_ptr<SlabPiece> take_piece(const Allocation &request);

}  // namespace ptrkind::emulator
