// The addresses that all emulated drivers hand out. They fault until the CPU is given access; a
// shadow of each block holds what a device would see there.
#pragma once

#include <cstddef>
#include <cstdint>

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

// Prefers the block that was returned last, whoever had it. `alignment` also rounds the size.
Block take_block(size_t size, size_t alignment);
void return_block(Block block);

// Whole pages only. Closing discards the contents.
bool open_pages(uintptr_t address, size_t size);
void close_pages(uintptr_t address, size_t size);
void discard_whole_pages(uintptr_t address, size_t size);

bool is_in_arena(uintptr_t address);

}  // namespace ptrkind::emulator
