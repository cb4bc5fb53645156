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

/* What a runtime calls for each message. As ptrkind_query_attr, but these may read as plain host:
 * anything in the host domain, and the process's own ordinary memory even if a driver (Level Zero
 * too) has registered it. So the heap, stacks and static data are answered inline. */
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

PTRKIND_FAST bool ptrkind_detail_is_host(const void *ptr) {
  return ptrkind_detail_surely_host(ptr) || ptrkind_is_host(ptr);
}

PTRKIND_FAST bool ptrkind_detail_is_device(const void *ptr) {
  return !ptrkind_detail_surely_cpu(ptr) && ptrkind_is_device(ptr);
}

PTRKIND_FAST bool ptrkind_detail_is_cpu_accessible(const void *ptr) {
  return ptrkind_detail_surely_cpu(ptr) || ptrkind_is_cpu_accessible(ptr);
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
