#include "testing/emulator/core/copies.hpp"

#include <algorithm>
#include <cstring>
#include <memory>
#include <vector>

namespace ptrkind::emulator {
namespace {

// The allocation that supplies the bytes at an address; registration does not.
const Allocation *supplier(uintptr_t address) {
  for (const Driver driver : {kCuda, kHip, kZe}) {
    const Allocation *allocation = find(driver, address);
    if (allocation != nullptr && !allocation->freed && !allocation->borrows_memory()) {
      return allocation;
    }
  }
  return nullptr;
}

struct Piece {
  char *bytes;
  size_t size;
};

Piece piece_at(uintptr_t address, size_t size) {
  const Allocation *allocation = supplier(address);
  if (allocation == nullptr) return {to_pointer<char>(address), size};
  const size_t offset = address - allocation->base;
  return {allocation->cpu_can_access() ? to_pointer<char>(address) : allocation->contents + offset,
          std::min(size, allocation->size - offset)};
}

void move_rows(Rows dst, Rows src, Shape shape) {
  if (!is_valid_range(dst.address, extent_of(dst, shape)) ||
      !is_valid_range(src.address, extent_of(src, shape))) {
    return;
  }
  for (size_t row = 0; row < shape.height; ++row) {
    move_bytes(dst.address + row * dst.pitch, src.address + row * src.pitch, shape.width);
  }
}

void fill_bytes(uintptr_t dst, const std::string &pattern, size_t size) {
  for (size_t done = 0; done < size;) {
    const Piece to = piece_at(dst + done, size - done);
    if (pattern.size() == 1) {
      std::memset(to.bytes, pattern[0], to.size);
    } else {
      for (size_t i = 0; i < to.size; ++i) to.bytes[i] = pattern[(done + i) % pattern.size()];
    }
    done += to.size;
  }
}

}  // namespace

bool is_valid_range(uintptr_t address, size_t size) {
  if (size == 0) return true;
  if (address == 0 || size > UINTPTR_MAX - address) return false;
  const uintptr_t end = address + size;
  const Allocation *allocation = supplier(address);
  if (allocation == nullptr) return !is_in_arena(address) && address <= INTPTR_MAX;
  while (end - allocation->base > allocation->size) {
    if (allocation->origin != Origin::kVirtual) return false;
    allocation = supplier(allocation->base + allocation->size);
    if (allocation == nullptr || allocation->origin != Origin::kVirtual) return false;
  }
  return true;
}

bool driver_can_copy(Driver driver, uintptr_t address, size_t size) {
  const Allocation *allocation = supplier(address);
  return is_valid_range(address, size) && (allocation == nullptr || allocation->cpu_can_access() ||
                                           vendor_of(allocation->driver) == vendor_of(driver));
}

void move_bytes(uintptr_t dst, uintptr_t src, size_t size) {
  for (size_t done = 0; done < size;) {
    const Piece from = piece_at(src + done, size - done);
    const Piece to = piece_at(dst + done, from.size);
    std::memmove(to.bytes, from.bytes, to.size);
    done += to.size;
  }
}

size_t extent_of(Rows rows, Shape shape) {
  if (shape.width == 0 || shape.height == 0) return 0;
  size_t extent = 0;
  const bool is_bad = (shape.height > 1 && rows.pitch < shape.width) ||
                      __builtin_mul_overflow(rows.pitch, shape.height - 1, &extent) ||
                      __builtin_add_overflow(extent, shape.width, &extent);
  return is_bad ? SIZE_MAX : extent;
}

Work copy_work(Rows dst, Rows src, Shape shape) {
  Work work;
  work.action = [=] { move_rows(dst, src, shape); };
  work.is_copy = true;
  work.touches[0] = dst.address;
  work.touches[1] = src.address;
  return work;
}

Work staged_copy_work(Rows dst, Rows src, Shape shape) {
  const auto staged = std::make_shared<std::vector<char>>(shape.width * shape.height);
  const Rows packed{to_address(staged->data()), shape.width};
  move_rows(packed, src, shape);
  Work work = copy_work(dst, packed, shape);
  work.action = [staged, copy = std::move(work.action)] { copy(); };
  return work;
}

Work fill_work(Rows dst, const void *pattern, size_t pattern_size, Shape shape) {
  Work work;
  work.action = [=, bytes = std::string(static_cast<const char *>(pattern), pattern_size)] {
    if (!is_valid_range(dst.address, extent_of(dst, shape))) return;
    for (size_t row = 0; row < shape.height; ++row) {
      fill_bytes(dst.address + row * dst.pitch, bytes, shape.width);
    }
  };
  work.touches[0] = dst.address;
  return work;
}

}  // namespace ptrkind::emulator
