/* What mpl_cuda.h, mpl_hip.h and mpl_ze.h keep about host memory. Not part of the API.
 *
 * ptrkind_query_coarse may leave out two things that MPICH's choice of a route depends on: that
 * memory is registered, and for which device. Registering raises no event, so the watch cannot keep
 * them. They are kept here, as the driver last gave them for each page. An entry that is out of
 * date can cost time, but never changes whether the CPU may use the memory. */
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
  return (uint64_t)(uintptr_t)ptr >> 12 << 16 | (uint64_t)coarse << 12;
}

/* The entry for `ptr`, or 0 if there is none. */
PTRKIND_FAST uint64_t ptrkind_detail_find_pinning(const void *ptr, ptrkind_kind coarse) {
  const uint64_t *const bucket = ptrkind_detail_pinning_bucket(ptr);
  const uint64_t key = ptrkind_detail_pinning_key(ptr, coarse);
  for (int way = 0; way < PTRKIND_DETAIL_PINNING_WAYS; ++way) {
    const uint64_t entry = __atomic_load_n(&bucket[way], __ATOMIC_RELAXED);
    if ((entry ^ key) <= PTRKIND_DETAIL_PINNING_MASK) return entry;
  }
  return 0;
}

PTRKIND_FAST bool ptrkind_detail_says_plain(uint64_t entry) {
  return entry != 0 && (entry & PTRKIND_DETAIL_PINNING_MASK) == 0;
}

/* Asks the driver, and stores an entry. Gives `coarse` back if the vendor has nothing to add. */
static inline ptrkind_attr ptrkind_detail_ask_pinning(ptrkind_backend vendor, const void *ptr,
                                                      ptrkind_attr coarse) {
  const uint64_t key = ptrkind_detail_pinning_key(ptr, coarse.kind);
  uint64_t *const bucket = ptrkind_detail_pinning_bucket(ptr);
  ptrkind_attr exact;
  const bool is_vendors = ptrkind_query_attr(ptr, &exact) == PTRKIND_OK &&
                          exact.backend == vendor && ptrkind_attr_is_cpu_accessible(exact);
  uint64_t moved = key;
  if (is_vendors) moved |= (uint64_t)(exact.device + 2) & PTRKIND_DETAIL_PINNING_MASK;
  for (int way = 0; way < PTRKIND_DETAIL_PINNING_WAYS; ++way) {
    moved = __atomic_exchange_n(&bucket[way], moved, __ATOMIC_RELAXED);
    if ((moved ^ key) <= PTRKIND_DETAIL_PINNING_MASK) break;
  }
  return is_vendors ? exact : coarse;
}

/* Completes `coarse` from an entry, or by asking if that is 0. */
static inline ptrkind_attr ptrkind_detail_with_pinning(ptrkind_backend vendor, const void *ptr,
                                                       ptrkind_attr coarse, uint64_t entry) {
  if (entry == 0) return ptrkind_detail_ask_pinning(vendor, ptr, coarse);
  if (ptrkind_detail_says_plain(entry)) return coarse;
  return ptrkind_attr_make(coarse.kind == PTRKIND_KIND_HOST ? PTRKIND_KIND_PINNED : coarse.kind,
                           vendor, (int32_t)(entry & PTRKIND_DETAIL_PINNING_MASK) - 2);
}

/* MPICH asks about a copy's source, then its target, and hands both answers to its datatype engine,
 * which stages whatever reads as unregistered. So no entry is believed just after a device address.
 * One that was believed just before such an address is renewed, for the sake of the next copy. */
static __thread struct ptrkind_detail_last_query {
  bool was_device;
  ptrkind_kind kind;
  const void *believed; /* the address, if an entry stood for the driver's answer */
} ptrkind_detail_last_query;

/* As ptrkind_detail_find_pinning, but 0 just after a device address. */
PTRKIND_FAST uint64_t ptrkind_detail_believe_pinning(const void *ptr, ptrkind_kind coarse) {
  const uint64_t entry = ptrkind_detail_find_pinning(ptr, coarse);
  struct ptrkind_detail_last_query *const last = &ptrkind_detail_last_query;
  if (last->was_device) return 0;
  last->kind = coarse;
  last->believed = entry != 0 ? ptr : NULL;
  return entry;
}

/* Ends each query that left the fast path. */
static inline void ptrkind_detail_note_answer(ptrkind_backend vendor, const void *ptr,
                                              ptrkind_attr answer) {
  struct ptrkind_detail_last_query *const last = &ptrkind_detail_last_query;
  last->was_device = ptrkind_attr_is_device(answer) || !ptrkind_attr_is_cpu_accessible(answer);
  if (last->was_device && last->believed != NULL) {
    ptrkind_detail_ask_pinning(vendor, last->believed, ptrkind_attr_make(last->kind, vendor, -1));
  }
  if (last->was_device || last->believed != ptr) last->believed = NULL;
}

#endif
