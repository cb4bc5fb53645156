// The shortcut that every form of copy tries first.
#pragma once

#include <ptrkind/query.h>

#include "os/base.hpp"

namespace ptrkind::transfer {

// The shortcuts hold for whole pages, so a range within one needs a single look.
PTRKIND_FAST bool surely_cpu(uintptr_t first, uintptr_t last) {
  constexpr uintptr_t kSmallestPage = 4096;
  return ptrkind_detail_surely_cpu(os::pointer_to(first)) &&
         (__builtin_expect((first ^ last) < kSmallestPage, 1) ||
          ptrkind_detail_surely_cpu(os::pointer_to(last)));
}

// Whether the shortcuts show, with no call, that both ranges are the CPU's.
PTRKIND_FAST bool surely_memmove(const void *dst, const void *src, size_t size) {
  const uintptr_t dst_last = os::address_of(dst) + (size - 1);
  const uintptr_t src_last = os::address_of(src) + (size - 1);
  // One comparison rules out a null pointer, an empty range and a range that wraps.
  if (os::address_of(dst) - 1 >= dst_last || os::address_of(src) - 1 >= src_last) return false;
  return surely_cpu(os::address_of(dst), dst_last) && surely_cpu(os::address_of(src), src_last);
}

}  // namespace ptrkind::transfer
