#include "testing/emulator/core/copies.hpp"

#include <algorithm>
#include <cstring>
#include <list>
#include <vector>

namespace ptrkind::emulator {
namespace {

struct PendingCopy {
  Driver driver;
  const void *queue;
  uintptr_t dst;
  uintptr_t src;
  size_t size;
  std::vector<char> staged;
};

std::list<PendingCopy> &pending() {
  static auto *const instance = new std::list<PendingCopy>;
  return *instance;
}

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

template <typename Predicate>
void finish_if(Predicate selects) {
  for (auto copy = pending().begin(); copy != pending().end();) {
    if (!selects(*copy)) {
      ++copy;
      continue;
    }
    // The other vendor may have freed its host memory meanwhile.
    if (is_valid_range(copy->dst, copy->size) && is_valid_range(copy->src, copy->size)) {
      move_bytes(copy->dst, copy->src, copy->size);
    }
    --counters_of(copy->driver).copies_pending;
    copy = pending().erase(copy);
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

void fill_bytes(uintptr_t dst, const void *pattern, size_t pattern_size, size_t size) {
  for (size_t done = 0; done < size;) {
    const Piece to = piece_at(dst + done, size - done);
    for (size_t i = 0; i < to.size; ++i) {
      to.bytes[i] = static_cast<const char *>(pattern)[(done + i) % pattern_size];
    }
    done += to.size;
  }
}

void submit_copy(Driver driver, const void *queue, uintptr_t dst, uintptr_t src, size_t size,
                 bool deferred) {
  ++counters_of(driver).copies;
  if (!deferred || size == 0) {
    finish_copies(driver, queue);
    move_bytes(dst, src, size);
    return;
  }
  PendingCopy &copy = pending().emplace_back(PendingCopy{driver, queue, dst, src, size, {}});
  ++counters_of(driver).copies_pending;
  if (find(driver, src) == nullptr) {
    copy.staged.resize(size);
    copy.src = to_address(copy.staged.data());
    move_bytes(copy.src, src, size);
  }
}

void finish_copies(Driver driver, const void *queue) {
  finish_if([&](const PendingCopy &copy) { return copy.driver == driver && copy.queue == queue; });
}

void finish_all_copies(Driver driver) {
  finish_if([&](const PendingCopy &copy) { return vendor_of(copy.driver) == vendor_of(driver); });
}

}  // namespace ptrkind::emulator
