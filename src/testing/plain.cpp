// Host memory that no driver knows.
#include <sys/mman.h>

#include <array>
#include <atomic>
#include <cstdlib>

#include "allocator.hpp"

namespace ptrkind::testing::detail {
namespace {

struct StaticSlot {
  std::atomic<bool> taken;
  alignas(64) std::array<char, 65536> bytes;
};

void take_static_slot(Block &block) {
  static std::array<StaticSlot, 16> slots;
  for (StaticSlot &slot : slots) {
    if (block.size > slot.bytes.size() || slot.taken.exchange(true)) continue;
    block.data = slot.bytes.data();
    block.undo.emplace_back([&slot] { slot.taken = false; });
    return;
  }
  throw Error("static_data buffers hold at most 64 KiB, and there are only 16");
}

void take_from_heap(Block &block) {
  block.data = std::malloc(block.size);
  if (block.data == nullptr) throw Error("malloc failed");
  block.undo.emplace_back([data = block.data] { std::free(data); });
}

}  // namespace

void map_pages(Block &block) {
  void *data =
      mmap(nullptr, block.size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (data == MAP_FAILED) throw Error("mmap failed");
  block.data = data;
  block.undo.emplace_back([data, size = block.size] { munmap(data, size); });
}

void allocate_plain(Block &block) {
  switch (block.memory) {
    case Memory::heap: take_from_heap(block); break;
    case Memory::static_data: take_static_slot(block); break;
    default: map_pages(block);
  }
}

}  // namespace ptrkind::testing::detail
