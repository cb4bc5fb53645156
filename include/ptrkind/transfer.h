/* Carries out the plans: copies and views. Link ptrkind-transfer. Unlike a query, these calls
 * allocate, pin, and may create a context on a device that they are asked to use. They leave the
 * thread's current context and device as they found them, and know nothing of the caller's
 * streams: finish the work that touches a buffer first. */
#ifndef PTRKIND_TRANSFER_H
#define PTRKIND_TRANSFER_H

#include <ptrkind/ptrkind.h>

/* The most bounce memory that is kept for reuse, and so the most that is ever pinned. */
#define PTRKIND_MAX_BOUNCE_BYTES 268435456

PTRKIND_BEGIN_C

/* Copies between any two kinds of memory, and is complete on return. Ranges that the CPU copies
 * may overlap. A bad range is refused before a byte is written. */
PTRKIND_API ptrkind_status ptrkind_copy(void *dst, const void *src, size_t size);

/* The same under a policy. `vendor_code`, if not NULL, receives a failing driver's own code. */
PTRKIND_API ptrkind_status ptrkind_copy_with(void *dst, const void *src, size_t size,
                                             ptrkind_policy policy, int32_t *vendor_code);

/* The facts that ptrkind_plan_reach and ptrkind_plan_view need about a buffer and a place. */
PTRKIND_API ptrkind_status ptrkind_query_route(const void *ptr, ptrkind_place place,
                                               ptrkind_route *out);

typedef struct ptrkind_view {
  void *data; /* valid at the place */
  size_t size;
  bool aliases;        /* a write through `data` is a write to the buffer */
  int32_t vendor_code; /* behind the last failure */
  struct {
    void *buffer;
    void *context;
    ptrkind_place place;
    ptrkind_policy policy;
    ptrkind_use use;
    uint64_t reserved[2];
  } internal;
} ptrkind_view;

/* Aliases the buffer where it can and copies where it must. Nothing is copied in without
 * PTRKIND_USE_READ. A failure leaves an empty view, which needs no release. */
PTRKIND_API ptrkind_status ptrkind_make_available(const void *buffer, size_t size,
                                                  ptrkind_place place, ptrkind_use use,
                                                  ptrkind_policy policy, ptrkind_view *out);

/* Copies the first `size` bytes of a view made with PTRKIND_USE_WRITE to its buffer; a receive may
 * be shorter than its buffer. An alias has nothing to copy. */
PTRKIND_API ptrkind_status ptrkind_view_write_back(ptrkind_view *view, size_t size);

/* Never writes back. The view is empty afterwards, whatever the status. */
PTRKIND_API ptrkind_status ptrkind_view_release(ptrkind_view *view);

/* Unpins and frees the bounce buffers that are not in use. */
PTRKIND_API ptrkind_status ptrkind_trim(void);

PTRKIND_END_C

#endif
