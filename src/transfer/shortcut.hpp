// The shortcut that every form of copy tries first.
#pragma once

#include <ptrkind/query.h>

#include "os/base.hpp"

namespace ptrkind::transfer {

PTRKIND_FAST bool likely(bool condition) { return __builtin_expect(condition, 1); }

// The shortcuts hold for whole pages, so a range within one needs a single look.
PTRKIND_FAST bool is_within_a_page(const void *ptr, size_t size) {
  constexpr uintptr_t kSmallestPage = 4096;
  return size <= 0 - (os::address_of(ptr) | (0 - kSmallestPage));
}

PTRKIND_FAST bool surely_cpu(const void *ptr, size_t size) {
  const uintptr_t last = os::address_of(ptr) + (size - 1);
  // One comparison rules out a null pointer, an empty range and a range that wraps.
  return os::address_of(ptr) - 1 < last && ptrkind_detail_surely_cpu(ptr) &&
         (is_within_a_page(ptr, size) || ptrkind_detail_surely_cpu(os::pointer_to(last)));
}

// Whether the shortcuts show, with no call, that both ranges are the CPU's.
PTRKIND_FAST bool surely_memmove(const void *dst, const void *src, size_t size) {
  return surely_cpu(dst, size) && surely_cpu(src, size);
}

// The two commonest cases of that.

PTRKIND_FAST bool are_both_in_heap(const void *dst, const void *src, size_t size) {
  const ptrkind_detail_proof &proof = ptrkind_shortcuts.proof;
  uintptr_t highest = 0;
  if (__builtin_sub_overflow(os::load(*os::load(proof.heap_end)), size, &highest) ||
      os::address_of(dst) > highest || os::address_of(src) > highest) {
    return false;
  }
  const uintptr_t lowest = os::load(proof.heap_start);
  return likely(os::address_of(dst) >= lowest) && likely(os::address_of(src) >= lowest);
}

PTRKIND_FAST bool are_both_on_ordinary_pages(const void *dst, const void *src, size_t size) {
  return likely(is_within_a_page(dst, size)) && likely(is_within_a_page(src, size)) &&
         likely(ptrkind_detail_on_ordinary_page(dst)) &&
         likely(ptrkind_detail_on_ordinary_page(src));
}

}  // namespace ptrkind::transfer
