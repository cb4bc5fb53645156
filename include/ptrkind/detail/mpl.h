/* What mpl_cuda.h, mpl_hip.h and mpl_ze.h share. Not part of the API. */
#ifndef PTRKIND_DETAIL_MPL_H
#define PTRKIND_DETAIL_MPL_H

#ifndef MPL_HAVE_GPU
#error "Include MPICH's mpl.h, configured for a GPU, before <ptrkind/interop/mpl_*.h>."
#endif

#include <ptrkind/interop/mpich.h>
#include <ptrkind/learn.h>

/* MPICH asks nine times for a message, and compiles MPL with no -O unless CFLAGS has one. So each
 * header answers ordinary memory in a few lines that are always inlined, and keeps the rest apart.
 */
#define PTRKIND_DETAIL_MPL_SLOW_PATH static __attribute__((noinline))

/* The first query to come here starts the watch, unless PTRKIND_MPL_NO_WATCH leaves that to MPICH.
 * Without it, the answers cost more. A failure gives kind unknown, which is refused. */
static inline ptrkind_attr ptrkind_detail_mpl_query(const void *ptr) {
  ptrkind_attr answer;
#ifndef PTRKIND_MPL_NO_WATCH
  static bool has_started;
  if (!__atomic_load_n(&has_started, __ATOMIC_RELAXED) &&
      !__atomic_exchange_n(&has_started, true, __ATOMIC_RELAXED)) {
    ptrkind_watch();
  }
#endif
  (ptrkind_query_coarse)(ptr, &answer); /* the function: the caller has tried the inline steps */
  return answer;
}

/* MPICH often ignores a query's status, and calls memcpy on any type but DEV. So a refusal, like a
 * failure, is DEV. */
static inline MPL_pointer_type_t ptrkind_detail_mpl_type(ptrkind_kind kind) {
  if (kind == PTRKIND_KIND_HOST) return MPL_GPU_POINTER_UNREGISTERED_HOST;
  if (kind == PTRKIND_KIND_PINNED) return MPL_GPU_POINTER_REGISTERED_HOST;
  return kind == PTRKIND_KIND_MANAGED ? MPL_GPU_POINTER_MANAGED : MPL_GPU_POINTER_DEV;
}

static inline int ptrkind_detail_mpl_status(ptrkind_status status) {
  return status == PTRKIND_OK ? MPL_SUCCESS : MPL_ERR_GPU_INTERNAL;
}

/* MPICH's registration cache takes equal ids for the same allocation. Drivers count up from 1, so
 * memory with no id, or with one above `largest`, gets a new one counted down from there. */
static inline uint64_t ptrkind_detail_mpl_id(const void *ptr, uint64_t largest) {
  static uint64_t made_up;
  uint64_t id = 0;
  if (ptrkind_mpl_buffer_id(ptr, &id) == PTRKIND_OK && id <= largest) return id;
  return largest - __atomic_fetch_add(&made_up, 1, __ATOMIC_RELAXED);
}

#endif
