/* The operations of the provider in <ptrkind/interop/umf.h>. Not part of the API. */
#ifndef PTRKIND_DETAIL_UMF_OPS_H
#define PTRKIND_DETAIL_UMF_OPS_H

#include <umf/memory_provider.h>

#include <ptrkind/detail/range_set.h>
#include <ptrkind/track.h>

PTRKIND_BEGIN_C

/* The provider remembers sizes itself, because UMF lets a caller free with size 0. No lock is held
 * while ptrkind or the upstream provider runs, so a release callback may use the provider. */
typedef struct ptrkind_detail_umf {
  umf_memory_provider_handle_t upstream;
  bool declares;
  ptrkind_attr attr;
  ptrkind_detail_range_set ranges;
} ptrkind_detail_umf;

#define PTRKIND_DETAIL_UMF(provider) PTRKIND_CAST(ptrkind_detail_umf *, provider)
#define PTRKIND_DETAIL_UPSTREAM(provider) (PTRKIND_DETAIL_UMF(provider)->upstream)

/* Why this thread's last call failed; PTRKIND_OK if the upstream provider did. */
PTRKIND_INLINE ptrkind_status *ptrkind_detail_umf_last_status(void) {
  static __thread ptrkind_status status;
  return &status;
}

PTRKIND_INLINE umf_result_t ptrkind_detail_umf_refuse(ptrkind_status status) {
  *ptrkind_detail_umf_last_status() = status;
  if (status == PTRKIND_ERROR_NO_MEMORY) return UMF_RESULT_ERROR_OUT_OF_HOST_MEMORY;
  if (status == PTRKIND_ERROR_INVALID_ARGUMENT) return UMF_RESULT_ERROR_INVALID_ARGUMENT;
  return UMF_RESULT_ERROR_MEMORY_PROVIDER_SPECIFIC;
}

PTRKIND_INLINE umf_result_t ptrkind_detail_umf_pass(umf_result_t upstream_result) {
  if (upstream_result != UMF_RESULT_SUCCESS) *ptrkind_detail_umf_last_status() = PTRKIND_OK;
  return upstream_result;
}

PTRKIND_INLINE ptrkind_status ptrkind_detail_umf_track(const ptrkind_detail_umf *self,
                                                       const void *ptr, size_t size) {
  return self->declares ? ptrkind_declare(ptr, size, self->attr) : ptrkind_track(ptr, size);
}

PTRKIND_INLINE ptrkind_status ptrkind_detail_umf_adopt(ptrkind_detail_umf *self, const void *ptr,
                                                       size_t size) {
  ptrkind_status status =
      ptrkind_detail_range_set_add(&self->ranges, ptrkind_detail_range_at(ptr, size));
  if (status != PTRKIND_OK) return status;
  status = ptrkind_detail_umf_track(self, ptr, size);
  if (status != PTRKIND_OK) ptrkind_detail_range_set_resize(&self->ranges, ptr, 0);
  return status;
}

PTRKIND_INLINE void ptrkind_detail_umf_drop(ptrkind_detail_umf *self, const void *ptr) {
  const ptrkind_detail_range range = ptrkind_detail_range_set_resize(&self->ranges, ptr, 0);
  if (range.size != 0) ptrkind_untrack(range.begin, range.size);
}

PTRKIND_INLINE umf_result_t ptrkind_detail_umf_initialize(const void *params, void **provider) {
  ptrkind_detail_umf *self = PTRKIND_DETAIL_UMF(malloc(sizeof *self));
  if (self == PTRKIND_NULL) return UMF_RESULT_ERROR_OUT_OF_HOST_MEMORY;
  *self = *PTRKIND_CAST(const ptrkind_detail_umf *, params);
  pthread_mutex_init(&self->ranges.mutex, PTRKIND_NULL);
  *provider = self;
  return UMF_RESULT_SUCCESS;
}

/* Some providers unmap whatever is left when they are destroyed. */
PTRKIND_INLINE umf_result_t ptrkind_detail_umf_finalize(void *provider) {
  ptrkind_detail_umf *self = PTRKIND_DETAIL_UMF(provider);
  while (self->ranges.root != PTRKIND_NULL) {
    ptrkind_detail_umf_drop(self, ptrkind_detail_range_in(self->ranges.root)->begin);
  }
  pthread_mutex_destroy(&self->ranges.mutex);
  free(self);
  return UMF_RESULT_SUCCESS;
}

PTRKIND_INLINE umf_result_t ptrkind_detail_umf_alloc(void *provider, size_t size, size_t alignment,
                                                     void **ptr) {
  ptrkind_detail_umf *self = PTRKIND_DETAIL_UMF(provider);
  const umf_result_t result = umfMemoryProviderAlloc(self->upstream, size, alignment, ptr);
  ptrkind_status status = PTRKIND_OK;
  if (result != UMF_RESULT_SUCCESS || size == 0) return ptrkind_detail_umf_pass(result);
  status = ptrkind_detail_umf_adopt(self, *ptr, size);
  if (status == PTRKIND_OK) return UMF_RESULT_SUCCESS;
  umfMemoryProviderFree(self->upstream, *ptr, size);
  *ptr = PTRKIND_NULL;
  return ptrkind_detail_umf_refuse(status);
}

/* Freeing a part would leave a stale record: it must be split off first. */
PTRKIND_INLINE umf_result_t ptrkind_detail_umf_free(void *provider, void *ptr, size_t size) {
  ptrkind_detail_umf *self = PTRKIND_DETAIL_UMF(provider);
  const ptrkind_detail_range range = ptrkind_detail_range_set_find(&self->ranges, ptr);
  if (range.size != 0) {
    if (range.begin != ptr || (size != 0 && size != range.size)) {
      return ptrkind_detail_umf_refuse(PTRKIND_ERROR_INVALID_ARGUMENT);
    }
    ptrkind_detail_umf_drop(self, ptr);
    size = range.size;
  }
  return ptrkind_detail_umf_pass(umfMemoryProviderFree(self->upstream, ptr, size));
}

/* Split and merge track the new shape before they untrack the old, so nothing is released. */
PTRKIND_INLINE umf_result_t ptrkind_detail_umf_split(void *provider, void *ptr, size_t total,
                                                     size_t first) {
  ptrkind_detail_umf *self = PTRKIND_DETAIL_UMF(provider);
  const ptrkind_detail_range range = ptrkind_detail_range_set_find(&self->ranges, ptr);
  umf_result_t result = UMF_RESULT_SUCCESS;
  ptrkind_status status = PTRKIND_OK;
  if (range.size == 0) { /* a pool tests for support with a made-up address */
    return ptrkind_detail_umf_pass(
        umfMemoryProviderAllocationSplit(self->upstream, ptr, total, first));
  }
  if (range.begin != ptr || range.size != total) {
    return ptrkind_detail_umf_refuse(PTRKIND_ERROR_INVALID_ARGUMENT);
  }
  status = ptrkind_detail_umf_track(self, ptr, first);
  if (status != PTRKIND_OK) return ptrkind_detail_umf_refuse(status);
  ptrkind_detail_range_set_resize(&self->ranges, ptr, first);
  status = ptrkind_detail_umf_adopt(self, range.begin + first, total - first);
  result = status != PTRKIND_OK ? ptrkind_detail_umf_refuse(status)
                                : ptrkind_detail_umf_pass(umfMemoryProviderAllocationSplit(
                                      self->upstream, ptr, total, first));
  if (result != UMF_RESULT_SUCCESS) {
    ptrkind_detail_umf_drop(self, range.begin + first);
    ptrkind_detail_range_set_resize(&self->ranges, ptr, total);
  }
  ptrkind_untrack(ptr, result == UMF_RESULT_SUCCESS ? total : first);
  return result;
}

PTRKIND_INLINE umf_result_t ptrkind_detail_umf_merge(void *provider, void *low, void *high,
                                                     size_t total) {
  ptrkind_detail_umf *self = PTRKIND_DETAIL_UMF(provider);
  const ptrkind_detail_range first = ptrkind_detail_range_set_find(&self->ranges, low);
  const ptrkind_detail_range second = ptrkind_detail_range_set_find(&self->ranges, high);
  umf_result_t result = UMF_RESULT_SUCCESS;
  ptrkind_status status = PTRKIND_ERROR_INVALID_ARGUMENT;
  if (first.begin == low && second.begin == high && first.begin + first.size == high &&
      first.size + second.size == total) {
    status = ptrkind_detail_umf_track(self, low, total);
  }
  if (status != PTRKIND_OK) return ptrkind_detail_umf_refuse(status);
  result = umfMemoryProviderAllocationMerge(self->upstream, low, high, total);
  if (result == UMF_RESULT_SUCCESS) {
    ptrkind_detail_umf_drop(self, high);
    ptrkind_detail_range_set_resize(&self->ranges, low, total);
  }
  ptrkind_untrack(low, result == UMF_RESULT_SUCCESS ? first.size : total);
  return ptrkind_detail_umf_pass(result);
}

/* A purge keeps the mapping but replaces its pages, which spoils any registration of them. So the
 * purged bytes, and no others, are released to subscribers and then tracked anew. */
PTRKIND_INLINE umf_result_t ptrkind_detail_umf_purged(umf_result_t result, void *provider,
                                                      const void *ptr, size_t size) {
  ptrkind_detail_umf *self = PTRKIND_DETAIL_UMF(provider);
  const ptrkind_detail_range range = ptrkind_detail_range_set_find(&self->ranges, ptr);
  const size_t head = PTRKIND_ADDRESS(ptr) - PTRKIND_ADDRESS(range.begin);
  size_t tail = 0;
  bool head_held = false;
  bool tail_held = false;
  if (result != UMF_RESULT_SUCCESS || range.size == 0 || size == 0) {
    return ptrkind_detail_umf_pass(result);
  }
  if (size < range.size - head) tail = range.size - head - size;
  head_held = head != 0 && ptrkind_detail_umf_track(self, range.begin, head) == PTRKIND_OK;
  tail_held =
      tail != 0 && ptrkind_detail_umf_track(self, range.begin + head + size, tail) == PTRKIND_OK;
  ptrkind_untrack(range.begin, range.size);
  if (ptrkind_detail_umf_track(self, range.begin, range.size) != PTRKIND_OK) {
    ptrkind_detail_range_set_resize(&self->ranges, ptr, 0);
  }
  if (head_held) ptrkind_untrack(range.begin, head);
  if (tail_held) ptrkind_untrack(range.begin + head + size, tail);
  return UMF_RESULT_SUCCESS;
}

PTRKIND_INLINE umf_result_t ptrkind_detail_umf_purge_lazy(void *provider, void *ptr, size_t size) {
  return ptrkind_detail_umf_purged(
      umfMemoryProviderPurgeLazy(PTRKIND_DETAIL_UPSTREAM(provider), ptr, size), provider, ptr,
      size);
}

PTRKIND_INLINE umf_result_t ptrkind_detail_umf_purge_force(void *provider, void *ptr, size_t size) {
  return ptrkind_detail_umf_purged(
      umfMemoryProviderPurgeForce(PTRKIND_DETAIL_UPSTREAM(provider), ptr, size), provider, ptr,
      size);
}

/* UMF does not say how much was mapped, so only what a driver gives bounds for can be tracked. The
 * rest is classified as usual. */
PTRKIND_INLINE umf_result_t ptrkind_detail_umf_open_ipc(void *provider, void *data, void **ptr) {
  ptrkind_detail_umf *self = PTRKIND_DETAIL_UMF(provider);
  const umf_result_t result = umfMemoryProviderOpenIPCHandle(self->upstream, data, ptr);
  ptrkind_allocation mapped;
  if (result == UMF_RESULT_SUCCESS && !self->declares &&
      ptrkind_query_allocation(*ptr, &mapped) == PTRKIND_OK && mapped.base == *ptr) {
    ptrkind_detail_umf_adopt(self, mapped.base, mapped.size);
  }
  return ptrkind_detail_umf_pass(result);
}

PTRKIND_INLINE umf_result_t ptrkind_detail_umf_close_ipc(void *provider, void *ptr, size_t size) {
  ptrkind_detail_umf_drop(PTRKIND_DETAIL_UMF(provider), ptr);
  return ptrkind_detail_umf_pass(
      umfMemoryProviderCloseIPCHandle(PTRKIND_DETAIL_UPSTREAM(provider), ptr, size));
}

PTRKIND_INLINE umf_result_t ptrkind_detail_umf_ipc_size(void *provider, size_t *size) {
  return ptrkind_detail_umf_pass(
      umfMemoryProviderGetIPCHandleSize(PTRKIND_DETAIL_UPSTREAM(provider), size));
}

PTRKIND_INLINE umf_result_t ptrkind_detail_umf_get_ipc(void *provider, const void *ptr, size_t size,
                                                       void *data) {
  return ptrkind_detail_umf_pass(
      umfMemoryProviderGetIPCHandle(PTRKIND_DETAIL_UPSTREAM(provider), ptr, size, data));
}

PTRKIND_INLINE umf_result_t ptrkind_detail_umf_put_ipc(void *provider, void *data) {
  return ptrkind_detail_umf_pass(
      umfMemoryProviderPutIPCHandle(PTRKIND_DETAIL_UPSTREAM(provider), data));
}

PTRKIND_INLINE umf_result_t ptrkind_detail_umf_page_size(void *provider, size_t size, size_t *out) {
  return ptrkind_detail_umf_pass(
      umfMemoryProviderGetRecommendedPageSize(PTRKIND_DETAIL_UPSTREAM(provider), size, out));
}

PTRKIND_INLINE umf_result_t ptrkind_detail_umf_min_page_size(void *provider, const void *ptr,
                                                             size_t *out) {
  return ptrkind_detail_umf_pass(
      umfMemoryProviderGetMinPageSize(PTRKIND_DETAIL_UPSTREAM(provider), ptr, out));
}

PTRKIND_INLINE umf_result_t ptrkind_detail_umf_name(void *provider, const char **name) {
  (void)provider;
  *name = "ptrkind";
  return UMF_RESULT_SUCCESS;
}

PTRKIND_INLINE umf_result_t ptrkind_detail_umf_last_error(void *provider, const char **message,
                                                          int32_t *code) {
  const ptrkind_status status = *ptrkind_detail_umf_last_status();
  if (status == PTRKIND_OK) {
    return umfMemoryProviderGetLastNativeError(PTRKIND_DETAIL_UPSTREAM(provider), message, code);
  }
  *message = ptrkind_status_text(status);
  *code = status;
  return UMF_RESULT_SUCCESS;
}

PTRKIND_END_C

#endif
