// The addresses that all emulated drivers hand out. As with CUDA, they lie in PROT_NONE
// reservations: device memory comes and goes there with no mapping call, and the CPU's memory is
// mapped over them. A shadow of each block holds what a device would see there.
#pragma once

#include <cstddef>
#include <cstdint>

#include "testing/emulator/core/process.hpp"

namespace ptrkind::emulator {

constexpr size_t kPacking = 256;

struct Block {
  uintptr_t address = 0;  // 0: no block
  size_t size = 0;
  char *shadow = nullptr;
};

template <typename T = void>
T *to_pointer(uintptr_t address) {
  return reinterpret_cast<T *>(address);
}
inline uintptr_t to_address(const void *ptr) { return reinterpret_cast<uintptr_t>(ptr); }
constexpr size_t round_up(size_t size, size_t unit) { return (size + unit - 1) / unit * unit; }
size_t page_size();

// CUDA keeps a kernel's heap and a graph's memory far below where mmap places things.
enum class Placement { kAnywhere, kLow };

// Prefers the block that was returned last, whoever had it, but two vendors never share a page.
// `alignment` also rounds the size.
Block take_block(Driver driver, size_t size, size_t alignment,
                 Placement placement = Placement::kAnywhere);
void return_block(Block block);

// Gives the kernel back the reservation of a large block that has been returned.
void unmap_if_large(Driver driver, Block block);

// These map whole pages anew, which discards their contents. `file` names a device file to map.
bool open_pages(Driver driver, uintptr_t address, size_t size, const char *file = nullptr);
void close_pages(Driver driver, uintptr_t address, size_t size);

void discard_whole_pages(uintptr_t address, size_t size);

bool is_in_arena(uintptr_t address);

}  // namespace ptrkind::emulator
