/* For mpl_cuda.h and mpl_hip.h. Not part of the API.
 *
 * ptrkind_query_coarse may leave out two things about host memory that MPICH's choice of a route
 * depends on: that it is registered, and for which device. Registering raises no event, so the
 * watch cannot keep them. They are kept here, as the driver last gave them for each page. An
 * entry that is out of date can cost time, but never changes whether the CPU may use the memory. */
#ifndef PTRKIND_DETAIL_MPL_PINNING_H
#define PTRKIND_DETAIL_MPL_PINNING_H

#include <ptrkind/query.h>

/* An entry is one word, so that threads need no lock: a key, and in the low bits the device's
 * ordinal plus 2, or 0 for memory that the vendor does not know. A bucket has its newest first. */
enum { PTRKIND_DETAIL_PINNING_WAYS = 4, PTRKIND_DETAIL_PINNING_MASK = 0xfff };

PTRKIND_FAST uint64_t *ptrkind_detail_pinning_bucket(const void *ptr) {
  static uint64_t buckets[1024][PTRKIND_DETAIL_PINNING_WAYS];
  return buckets[((uintptr_t)ptr >> 12) * UINT64_C(0x9e3779b97f4a7c15) >> 54];
}

/* The coarse kind is part of it, so a page that has changed its kind is asked about anew. */
PTRKIND_FAST uint64_t ptrkind_detail_pinning_key(const void *ptr, ptrkind_kind coarse) {
  return (uint64_t)(uintptr_t)ptr >> 12 << 16 | (uint64_t)coarse << 12 |
         PTRKIND_DETAIL_PINNING_MASK;
}

PTRKIND_FAST bool ptrkind_detail_pinning_matches(uint64_t entry, uint64_t key) {
  return (entry | PTRKIND_DETAIL_PINNING_MASK) == key;
}

/* Asks the driver, and returns the entry that it has stored. */
static inline uint64_t ptrkind_detail_ask_pinning(ptrkind_backend vendor, const void *ptr,
                                                  ptrkind_kind coarse) {
  const uint64_t key = ptrkind_detail_pinning_key(ptr, coarse);
  uint64_t *const bucket = ptrkind_detail_pinning_bucket(ptr);
  uint64_t entry = key - PTRKIND_DETAIL_PINNING_MASK;
  uint64_t moved = 0;
  ptrkind_attr exact;
  if (ptrkind_query_attr(ptr, &exact) == PTRKIND_OK && exact.backend == vendor &&
      exact.kind != PTRKIND_KIND_HOST && ptrkind_attr_is_host(exact)) {
    entry |= (uint64_t)(exact.device + 2) & PTRKIND_DETAIL_PINNING_MASK;
  }
  moved = entry;
  for (int way = 0; way < PTRKIND_DETAIL_PINNING_WAYS; ++way) {
    moved = __atomic_exchange_n(&bucket[way], moved, __ATOMIC_RELAXED);
    if (ptrkind_detail_pinning_matches(moved, key)) break;
  }
  return entry;
}

/* The entry for `ptr`, or 0 if there is none. */
PTRKIND_FAST uint64_t ptrkind_detail_recall_pinning(const void *ptr, ptrkind_kind coarse) {
  const uint64_t *const bucket = ptrkind_detail_pinning_bucket(ptr);
  for (int way = 0; way < PTRKIND_DETAIL_PINNING_WAYS; ++way) {
    const uint64_t entry = __atomic_load_n(&bucket[way], __ATOMIC_RELAXED);
    if (ptrkind_detail_pinning_matches(entry, ptrkind_detail_pinning_key(ptr, coarse)))
      return entry;
  }
  return 0;
}

static inline ptrkind_attr ptrkind_detail_with_pinning(ptrkind_backend vendor, ptrkind_attr coarse,
                                                       uint64_t entry) {
  const int32_t value = (int32_t)(entry & PTRKIND_DETAIL_PINNING_MASK);
  if (value == 0) return coarse;
  return ptrkind_attr_make(coarse.kind == PTRKIND_KIND_HOST ? PTRKIND_KIND_PINNED : coarse.kind,
                           vendor, value - 2);
}

#endif
