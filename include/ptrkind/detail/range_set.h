/* The disjoint ranges that an adapter has tracked, for any thread. Not part of the API. */
#ifndef PTRKIND_DETAIL_RANGE_SET_H
#define PTRKIND_DETAIL_RANGE_SET_H

#include <pthread.h>
#include <search.h>
#include <stdlib.h>

#include <ptrkind/status.h>

PTRKIND_BEGIN_C

typedef struct ptrkind_detail_range {
  const char *begin;
  size_t size; /* 0: no range */
} ptrkind_detail_range;

typedef struct ptrkind_detail_range_set {
  pthread_mutex_t mutex;
  void *root; /* of a tsearch tree */
} ptrkind_detail_range_set;

PTRKIND_INLINE ptrkind_detail_range ptrkind_detail_range_at(const void *ptr, size_t size) {
  const ptrkind_detail_range range = {PTRKIND_CAST(const char *, ptr), size};
  return range;
}

/* Ranges that overlap compare equal. */
PTRKIND_INLINE int ptrkind_detail_range_order(const void *left, const void *right) {
  const ptrkind_detail_range *a = PTRKIND_CAST(const ptrkind_detail_range *, left);
  const ptrkind_detail_range *b = PTRKIND_CAST(const ptrkind_detail_range *, right);
  const uintptr_t a_begin = PTRKIND_ADDRESS(a->begin);
  const uintptr_t b_begin = PTRKIND_ADDRESS(b->begin);
  if (a_begin < b_begin) return b_begin - a_begin < a->size ? 0 : -1;
  return a_begin - b_begin < b->size ? 0 : 1;
}

/* A node of the tree starts with its key. */
PTRKIND_INLINE ptrkind_detail_range *ptrkind_detail_range_in(void *node) {
  return node == PTRKIND_NULL ? PTRKIND_NULL : *PTRKIND_CAST(ptrkind_detail_range **, node);
}

PTRKIND_INLINE ptrkind_status ptrkind_detail_range_set_add(ptrkind_detail_range_set *set,
                                                           ptrkind_detail_range range) {
  ptrkind_detail_range *entry = PTRKIND_CAST(ptrkind_detail_range *, malloc(sizeof range));
  const ptrkind_detail_range *stored = PTRKIND_NULL;
  if (entry == PTRKIND_NULL) return PTRKIND_ERROR_NO_MEMORY;
  *entry = range;
  pthread_mutex_lock(&set->mutex);
  stored = ptrkind_detail_range_in(tsearch(entry, &set->root, ptrkind_detail_range_order));
  pthread_mutex_unlock(&set->mutex);
  if (stored == entry) return PTRKIND_OK;
  free(entry);
  return stored == PTRKIND_NULL ? PTRKIND_ERROR_NO_MEMORY : PTRKIND_ERROR_CONFLICT;
}

/* Gives the range that holds `ptr` as it was, and changes its size: 0 removes it, and
 * PTRKIND_DETAIL_KEEP only looks. It needs no memory. */
#define PTRKIND_DETAIL_KEEP SIZE_MAX
PTRKIND_INLINE ptrkind_detail_range ptrkind_detail_range_set_resize(ptrkind_detail_range_set *set,
                                                                    const void *ptr, size_t size) {
  const ptrkind_detail_range key = ptrkind_detail_range_at(ptr, 1);
  ptrkind_detail_range found = {PTRKIND_NULL, 0};
  ptrkind_detail_range *entry = PTRKIND_NULL;
  pthread_mutex_lock(&set->mutex);
  entry = ptrkind_detail_range_in(tfind(&key, &set->root, ptrkind_detail_range_order));
  if (entry != PTRKIND_NULL) {
    found = *entry;
    if (size == 0) {
      tdelete(&key, &set->root, ptrkind_detail_range_order);
      free(entry);
    } else if (size != PTRKIND_DETAIL_KEEP) {
      entry->size = size;
    }
  }
  pthread_mutex_unlock(&set->mutex);
  return found;
}

PTRKIND_INLINE ptrkind_detail_range ptrkind_detail_range_set_find(ptrkind_detail_range_set *set,
                                                                  const void *ptr) {
  return ptrkind_detail_range_set_resize(set, ptr, PTRKIND_DETAIL_KEEP);
}

PTRKIND_END_C

#endif
