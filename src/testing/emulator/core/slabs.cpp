#include "testing/emulator/core/slabs.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "testing/emulator/core/gaps.hpp"

namespace ptrkind::emulator {

// Allocations share slabs only if all of this is the same.
using SlabKind = std::tuple<Place, Origin, int, const Resource *, const Resource *, const char *>;

// The slabs of one kind, and the room in them.
struct Shelf {
  Gaps gaps;
  std::map<uintptr_t, std::weak_ptr<Slab>> slabs;
};

namespace {

// As an H100 showed them.
constexpr size_t kSlabSize = size_t{2} << 20;
constexpr size_t kPoolChunk = size_t{32} << 20;
constexpr size_t kSlabPacking = 512;

// The real default pool reserves far more.
constexpr size_t kDefaultPoolSlab = 4 * kPoolChunk;

std::map<SlabKind, Shelf> &shelves() {
  static auto *const instance = new std::map<SlabKind, Shelf>;
  return *instance;
}

bool comes_in_chunks(const Allocation &request) {
  return request.origin == Origin::kPool || request.origin == Origin::kGraph;
}

// The CPU's access to such a pool can change, so each allocation is mapped by itself.
bool is_from_host_pool(const Allocation &request) {
  return request.origin == Origin::kPool && request.place == Place::kHost;
}

}  // namespace

struct Slab {
  Slab(const Allocation &request, Block taken)
      : block(taken),
        mapping_size(comes_in_chunks(request) ? kPoolChunk : taken.size),
        is_open(request.place != Place::kDevice && !is_from_host_pool(request)) {}
  Slab(const Slab &) = delete;
  Slab &operator=(const Slab &) = delete;

  ~Slab() {
    if (is_shelved) {
      shelf->second.gaps.take(block.address, block.size);
      shelf->second.slabs.erase(block.address);
      if (shelf->second.slabs.empty()) shelves().erase(shelf);
    }
    if (is_open) close_pages(kCuda, block.address, block.size);
    return_block(block);
    unmap_if_large(kCuda, block);
  }

  Block block;
  size_t mapping_size;
  bool is_open;
  uint64_t serial = next_serial();
  bool is_shelved = false;  // else it holds one piece, and no other ever
  std::map<SlabKind, Shelf>::iterator shelf;
};

namespace {

std::shared_ptr<Slab> new_slab(const Allocation &request, size_t least) {
  size_t size = round_up(least, comes_in_chunks(request) ? kPoolChunk : kSlabSize);
  if (request.owner == builtin(kCuda, Type::kPool, request.device)) {
    size = std::max(size, kDefaultPoolSlab);
  }
  const bool is_low = request.origin == Origin::kGraph || request.origin == Origin::kKernelHeap;
  const Block block =
      take_block(kCuda, size, page_size(), is_low ? Placement::kLow : Placement::kAnywhere);
  if (block.address == 0) return nullptr;
  auto slab = std::make_shared<Slab>(request, block);
  if (slab->is_open && !open_pages(kCuda, block.address, size, device_file_of(request))) {
    return nullptr;
  }
  if (request.place == Place::kManaged) madvise(to_pointer(block.address), size, MADV_DONTFORK);
  return slab;
}

}  // namespace

SlabPiece::SlabPiece(std::shared_ptr<Slab> slab, uintptr_t address, size_t size)
    : slab_(std::move(slab)),
      block_{address, size, slab_->block.shadow + (address - slab_->block.address)} {
  if (slab_->is_shelved) slab_->shelf->second.gaps.take(address, size);
}

SlabPiece::~SlabPiece() {
  if (!slab_->is_shelved) return;
  const Block &whole = slab_->block;
  discard_whole_pages(to_address(block_.shadow), block_.size);
  slab_->shelf->second.gaps.give(block_.address, block_.size, whole.address,
                                 whole.address + whole.size);
}

bool SlabPiece::is_mapped_for_cpu() const { return slab_->is_open; }
size_t SlabPiece::offset_in_slab() const { return block_.address - slab_->block.address; }

Block SlabPiece::mapping_at(uintptr_t address) const {
  const size_t into_mapping = (address - slab_->block.address) % slab_->mapping_size;
  return {address - into_mapping, slab_->mapping_size, nullptr};
}

uint64_t SlabPiece::mapping_id(uintptr_t address) const {
  return slab_->serial + ((address - slab_->block.address) / slab_->mapping_size << 40);
}

std::shared_ptr<SlabPiece> take_piece(const Allocation &request) {
  const size_t size =
      round_up(request.size, is_from_host_pool(request) ? page_size() : kSlabPacking);
  if (request.origin == Origin::kIpc || (size > kSlabSize / 2 && !comes_in_chunks(request))) {
    const size_t offset = request.offset_in_exporters_slab % kSlabSize;
    const auto own = new_slab(request, offset + size);
    return own == nullptr ? nullptr
                          : std::make_shared<SlabPiece>(own, own->block.address + offset, size);
  }
  const SlabKind kind{request.place,   request.origin, request.device,
                      request.context, request.owner,  device_file_of(request)};
  if (const auto shelf = shelves().find(kind); shelf != shelves().end()) {
    if (const uintptr_t address = shelf->second.gaps.best_fit(size)) {
      const auto &holder = std::prev(shelf->second.slabs.upper_bound(address))->second;
      return std::make_shared<SlabPiece>(holder.lock(), address, size);
    }
  }
  const auto slab = new_slab(request, size);
  if (slab == nullptr) return nullptr;
  const Block &whole = slab->block;
  slab->is_shelved = true;
  slab->shelf = shelves().try_emplace(kind).first;
  slab->shelf->second.slabs.emplace(whole.address, slab);
  slab->shelf->second.gaps.give(whole.address, whole.size, whole.address,
                                whole.address + whole.size);
  return std::make_shared<SlabPiece>(slab, whole.address, size);
}

}  // namespace ptrkind::emulator
