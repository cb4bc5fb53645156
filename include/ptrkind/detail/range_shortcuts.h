/* The inline look-ups for whole ranges, which ptrkind-transfer uses. Not part of the API.
 * For each, true is proof and false proves nothing. */
#ifndef PTRKIND_DETAIL_RANGE_SHORTCUTS_H
#define PTRKIND_DETAIL_RANGE_SHORTCUTS_H

#include <ptrkind/detail/shortcuts.h>

PTRKIND_BEGIN_C

/* The shortcuts hold for whole pages, so a range within one needs a single look. */
PTRKIND_FAST bool ptrkind_detail_is_within_a_page(const void *ptr, size_t size) {
  return size <= 0 - (PTRKIND_ADDRESS(ptr) | (0 - PTRKIND_CAST(uintptr_t, 4096)));
}

/* One comparison gives null for a null pointer, an empty range and a range that wraps. */
PTRKIND_FAST const void *ptrkind_detail_last_byte(const void *ptr, size_t size) {
  if (PTRKIND_ADDRESS(ptr) - 1 >= PTRKIND_ADDRESS(ptr) + (size - 1)) return PTRKIND_NULL;
  return PTRKIND_CAST(const char *, ptr) + (size - 1);
}

PTRKIND_FAST bool ptrkind_detail_range_surely_cpu(const void *ptr, size_t size) {
  const void *last = ptrkind_detail_last_byte(ptr, size);
  return last != PTRKIND_NULL && ptrkind_detail_surely_cpu(ptr) &&
         (ptrkind_detail_is_within_a_page(ptr, size) || ptrkind_detail_surely_cpu(last));
}

PTRKIND_FAST bool ptrkind_detail_range_surely_host(const void *ptr, size_t size) {
  return ptrkind_detail_proof_is_host() && ptrkind_detail_range_surely_cpu(ptr, size);
}

/* Whether both ends of a copy are the CPU's, so that it is a memmove. */
PTRKIND_FAST bool ptrkind_detail_both_surely_cpu(const void *a, const void *b, size_t size) {
  return ptrkind_detail_range_surely_cpu(a, size) && ptrkind_detail_range_surely_cpu(b, size);
}

/* The two commonest cases of that. */

PTRKIND_FAST bool ptrkind_detail_both_in_heap(const void *a, const void *b, size_t size) {
  const ptrkind_detail_proof *proof = &ptrkind_shortcuts.proof;
  uintptr_t highest = 0;
  uintptr_t lowest = 0;
  if (__builtin_sub_overflow(PTRKIND_DETAIL_LOAD(*PTRKIND_DETAIL_LOAD(proof->heap_end)), size,
                             &highest) ||
      PTRKIND_ADDRESS(a) > highest || PTRKIND_ADDRESS(b) > highest) {
    return false;
  }
  lowest = PTRKIND_DETAIL_LOAD(proof->heap_start);
  return PTRKIND_DETAIL_LIKELY(PTRKIND_ADDRESS(a) >= lowest) &&
         PTRKIND_DETAIL_LIKELY(PTRKIND_ADDRESS(b) >= lowest);
}

PTRKIND_FAST bool ptrkind_detail_both_on_ordinary_pages(const void *a, const void *b, size_t size) {
  return PTRKIND_DETAIL_LIKELY(ptrkind_detail_is_within_a_page(a, size)) &&
         PTRKIND_DETAIL_LIKELY(ptrkind_detail_is_within_a_page(b, size)) &&
         PTRKIND_DETAIL_LIKELY(ptrkind_detail_on_ordinary_page(a)) &&
         PTRKIND_DETAIL_LIKELY(ptrkind_detail_on_ordinary_page(b));
}

PTRKIND_END_C

#endif
