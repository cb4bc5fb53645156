/* A UMF provider that wraps any other and keeps ptrkind_track's promise for its memory. */
#ifndef PTRKIND_INTEROP_UMF_H
#define PTRKIND_INTEROP_UMF_H

#include <string.h>

#include <ptrkind/detail/umf_ops.h>

PTRKIND_BEGIN_C

/* Makes a provider that tracks what `upstream` allocates, or declares it if `declare_as` is not
 * NULL. An allocation that cannot be tracked fails, with the ptrkind_status as its native error.
 * Destroy it with umfMemoryProviderDestroy, before `upstream`, which stays the caller's. */
PTRKIND_INLINE umf_result_t ptrkind_umf_provider_create(umf_memory_provider_handle_t upstream,
                                                        const ptrkind_attr *declare_as,
                                                        umf_memory_provider_handle_t *out) {
  umf_memory_provider_ops_t ops; /* UMF keeps a copy */
  ptrkind_detail_umf params;
  if (out != PTRKIND_NULL) *out = PTRKIND_NULL;
  if (out == PTRKIND_NULL || upstream == PTRKIND_NULL) return UMF_RESULT_ERROR_INVALID_ARGUMENT;

  memset(&params, 0, sizeof params);
  params.upstream = upstream;
  params.declares = declare_as != PTRKIND_NULL;
  if (params.declares) params.attr = *declare_as;

  memset(&ops, 0, sizeof ops);
  /* The version of what is filled in, not of the header: 1.2 has another mandatory operation. */
  ops.version = UMF_MAKE_VERSION(1, 0);
  ops.initialize = ptrkind_detail_umf_initialize;
  ops.finalize = ptrkind_detail_umf_finalize;
  ops.alloc = ptrkind_detail_umf_alloc;
  ops.free = ptrkind_detail_umf_free;
  ops.get_last_native_error = ptrkind_detail_umf_last_error;
  ops.get_recommended_page_size = ptrkind_detail_umf_page_size;
  ops.get_min_page_size = ptrkind_detail_umf_min_page_size;
  ops.get_name = ptrkind_detail_umf_name;
  ops.ext_purge_lazy = ptrkind_detail_umf_purge_lazy;
  ops.ext_purge_force = ptrkind_detail_umf_purge_force;
  ops.ext_allocation_merge = ptrkind_detail_umf_merge;
  ops.ext_allocation_split = ptrkind_detail_umf_split;
  ops.ext_get_ipc_handle_size = ptrkind_detail_umf_ipc_size;
  ops.ext_get_ipc_handle = ptrkind_detail_umf_get_ipc;
  ops.ext_put_ipc_handle = ptrkind_detail_umf_put_ipc;
  ops.ext_open_ipc_handle = ptrkind_detail_umf_open_ipc;
  ops.ext_close_ipc_handle = ptrkind_detail_umf_close_ipc;
  return umfMemoryProviderCreate(&ops, &params, out);
}

PTRKIND_END_C

#endif
