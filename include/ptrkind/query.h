/* Classifying pointers and ranges. Any thread may call these at any time, with no set-up.
 * Throughout ptrkind, outputs are written on failure too, and a null output is an error. */
#ifndef PTRKIND_QUERY_H
#define PTRKIND_QUERY_H

#include <sys/uio.h>

#include <ptrkind/attr.h>
#include <ptrkind/detail/shortcuts.h>
#include <ptrkind/status.h>

PTRKIND_BEGIN_C

/* A failed query makes all three false, so "not device" does not mean "host". */
PTRKIND_API bool ptrkind_is_host(const void *ptr);
PTRKIND_API bool ptrkind_is_device(const void *ptr);
PTRKIND_API bool ptrkind_is_cpu_accessible(const void *ptr);

PTRKIND_API ptrkind_status ptrkind_query_attr(const void *ptr, ptrkind_attr *out);

/* What a runtime calls for each message. As ptrkind_query_attr, but the process's own ordinary
 * memory is answered inline, as plain host, even if a driver (Level Zero too) has registered it.
 * Other memory in the host domain may read as plain host too, or name no device. */
PTRKIND_API ptrkind_status ptrkind_query_coarse(const void *ptr, ptrkind_attr *out);

/* One answer for [ptr, ptr + size), or MIXED, HOLE, PAST_END or RANGE_WRAPS. Size 0 gives the
 * answer for ptr. Plain host memory has no bounds, so only its first and last byte are seen. */
PTRKIND_API ptrkind_status ptrkind_query_range(const void *ptr, size_t size, ptrkind_attr *out);

/* One answer for `count` blocks, asking once for each allocation. Each block starts at
 * base + iov_base: pass NULL for absolute addresses. Empty blocks count for nothing, and no bytes
 * at all read as host. `each`, if not NULL, receives every block's own answer. */
PTRKIND_API ptrkind_status ptrkind_query_blocks(const void *base, const struct iovec *blocks,
                                                size_t count, ptrkind_attr *each,
                                                ptrkind_attr *out);

/* Each predicate tries first what is most often true of its callers' memory. */

PTRKIND_FAST bool ptrkind_detail_is_host(const void *ptr) {
  const uint64_t count = ptrkind_detail_load_count();
  unsigned page = 0;
  if (PTRKIND_DETAIL_OFTEN(count == PTRKIND_DETAIL_LOAD(ptrkind_shortcuts.all_host_at)))
    return true;
  if (PTRKIND_DETAIL_LIKELY(count == PTRKIND_DETAIL_LOAD(ptrkind_shortcuts.proof_is_host_at))) {
    if (ptrkind_detail_in_heap_or_stack(ptr)) return true;
    page = ptrkind_detail_page(ptr);
    if (PTRKIND_DETAIL_LIKELY((page & PTRKIND_DETAIL_ORDINARY) != 0)) return true;
  } else {
    page = ptrkind_detail_page(ptr);
  }
  if ((page & PTRKIND_DETAIL_RECORDED) != 0) return (page & PTRKIND_DETAIL_IS_HOST) != 0;
  return ptrkind_shortcuts.test(ptr, PTRKIND_DETAIL_IS_HOST);
}

PTRKIND_FAST bool ptrkind_detail_is_cpu_accessible(const void *ptr) {
  const uint64_t count = ptrkind_detail_load_count();
  if (PTRKIND_DETAIL_OFTEN(count == PTRKIND_DETAIL_LOAD(ptrkind_shortcuts.all_host_at)))
    return true;
  if (ptrkind_detail_in_heap_or_stack(ptr)) return true;
  if (PTRKIND_DETAIL_LIKELY(count == PTRKIND_DETAIL_LOAD(ptrkind_shortcuts.surveyed_at))) {
    const unsigned page = ptrkind_detail_page(ptr);
    if (PTRKIND_DETAIL_LIKELY(page != 0)) return (page & PTRKIND_DETAIL_IS_CPU) != 0;
  }
  return ptrkind_shortcuts.test(ptr, PTRKIND_DETAIL_IS_CPU);
}

PTRKIND_FAST bool ptrkind_detail_is_device(const void *ptr) {
  const uint64_t surveyed_at = PTRKIND_DETAIL_LOAD(ptrkind_shortcuts.surveyed_at);
  const unsigned page = ptrkind_detail_page(ptr);
  if (PTRKIND_DETAIL_LIKELY((page & PTRKIND_DETAIL_LASTING) != 0)) {
    return (page & PTRKIND_DETAIL_IS_DEVICE) != 0;
  }
  if (PTRKIND_DETAIL_LIKELY(page != 0 && ptrkind_detail_load_count() == surveyed_at) ||
      ptrkind_detail_in_heap(&ptrkind_shortcuts.proof, ptr) || ptrkind_detail_all_host()) {
    return false;
  }
  return ptrkind_shortcuts.test(ptr, PTRKIND_DETAIL_IS_DEVICE);
}

PTRKIND_FAST ptrkind_status ptrkind_detail_query_attr(const void *ptr, ptrkind_attr *out) {
  if (out == PTRKIND_NULL || !ptrkind_detail_all_host()) return ptrkind_query_attr(ptr, out);
  *out = ptrkind_attr_make(PTRKIND_KIND_HOST, PTRKIND_BACKEND_HOST, -1);
  return PTRKIND_OK;
}

PTRKIND_FAST ptrkind_status ptrkind_detail_query_coarse(const void *ptr, ptrkind_attr *out) {
  if (out == PTRKIND_NULL || !ptrkind_detail_surely_cpu(ptr)) return ptrkind_query_coarse(ptr, out);
  *out = ptrkind_attr_make(PTRKIND_KIND_HOST, PTRKIND_BACKEND_HOST, -1);
  return PTRKIND_OK;
}

/* As with getc, a call tries the inline shortcuts first, while the exported function of the same
 * name, complete in itself, serves function pointers, dlsym and other languages. */
#define ptrkind_is_host(...) ptrkind_detail_is_host(__VA_ARGS__)
#define ptrkind_is_device(...) ptrkind_detail_is_device(__VA_ARGS__)
#define ptrkind_is_cpu_accessible(...) ptrkind_detail_is_cpu_accessible(__VA_ARGS__)
#define ptrkind_query_attr(...) ptrkind_detail_query_attr(__VA_ARGS__)
#define ptrkind_query_coarse(...) ptrkind_detail_query_coarse(__VA_ARGS__)

PTRKIND_END_C

#endif
