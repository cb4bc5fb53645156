/* Answers in the terms of MPICH's MPL layer, for a runtime that writes its own pointer functions.
 * It needs no header of MPICH. MPICH itself includes mpl_cuda.h, mpl_hip.h or mpl_ze.h, which
 * define the functions whole. */
#ifndef PTRKIND_INTEROP_MPICH_H
#define PTRKIND_INTEROP_MPICH_H

#include <ptrkind/allocation.h>
#include <ptrkind/detail/interop.h>
#include <ptrkind/query.h>

/* The numbers of MPL_pointer_type_t. */
#define PTRKIND_MPL_UNREGISTERED_HOST 0
#define PTRKIND_MPL_REGISTERED_HOST 1
#define PTRKIND_MPL_DEV 2
#define PTRKIND_MPL_MANAGED 3

PTRKIND_BEGIN_C

/* Loses the vendor, and gives DEV for all that the CPU cannot touch, so keep the attr for the
 * predicates. A failed query, or another accelerator's memory, gives NO_EQUIVALENT and -1. */
PTRKIND_PURE ptrkind_status ptrkind_to_mpl_type(ptrkind_attr attr, int *out) {
  if (out == PTRKIND_NULL) return PTRKIND_ERROR_INVALID_ARGUMENT;
  switch (ptrkind_detail_foreign_kind(attr)) {
    case PTRKIND_KIND_HOST: *out = PTRKIND_MPL_UNREGISTERED_HOST; break;
    case PTRKIND_KIND_PINNED: *out = PTRKIND_MPL_REGISTERED_HOST; break;
    case PTRKIND_KIND_MANAGED: *out = PTRKIND_MPL_MANAGED; break;
    case PTRKIND_KIND_DEVICE: *out = PTRKIND_MPL_DEV; break;
    case PTRKIND_KIND_UNKNOWN: *out = -1; return PTRKIND_ERROR_NO_EQUIVALENT;
  }
  return PTRKIND_OK;
}

PTRKIND_INLINE ptrkind_status ptrkind_detail_mpl_bounds(const void *ptr, void **base,
                                                        uintptr_t *length,
                                                        ptrkind_allocation *allocation) {
  const ptrkind_status status = ptrkind_query_allocation(ptr, allocation);
  if (base != PTRKIND_NULL) *base = allocation->base;
  if (length != PTRKIND_NULL) *length = allocation->size;
  if (base == PTRKIND_NULL || length == PTRKIND_NULL) return PTRKIND_ERROR_INVALID_ARGUMENT;
  return status == PTRKIND_OK && allocation->size == 0 ? PTRKIND_ERROR_UNSUPPORTED : status;
}

/* As MPL_gpu_get_buffer_bounds. UNSUPPORTED for memory with no known bounds. */
PTRKIND_INLINE ptrkind_status ptrkind_mpl_buffer_bounds(const void *ptr, void **base,
                                                        uintptr_t *length) {
  ptrkind_allocation allocation;
  return ptrkind_detail_mpl_bounds(ptr, base, length, &allocation);
}

/* The bounds to make an IPC handle of. UNSUPPORTED also where the vendor's IpcGetMemHandle is known
 * to refuse the memory, as it does CUDA's pools and virtual memory: send that by copying. */
PTRKIND_INLINE ptrkind_status ptrkind_mpl_ipc_bounds(const void *ptr, void **base,
                                                     uintptr_t *length) {
  ptrkind_allocation allocation;
  const ptrkind_status status = ptrkind_detail_mpl_bounds(ptr, base, length, &allocation);
  /* Where the driver does not say, only virtual memory is ruled out. */
  const unsigned ways = allocation.origin == PTRKIND_ORIGIN_VIRTUAL
                            ? PTRKIND_IPC_HANDLE
                            : PTRKIND_IPC_HANDLE | PTRKIND_IPC_UNKNOWN;
  return status == PTRKIND_OK && (allocation.ipc & ways) == 0 ? PTRKIND_ERROR_UNSUPPORTED : status;
}

/* UNSUPPORTED for memory with no id; `out` must then not be compared. It loses how much an equal
 * id proves: ptrkind_same_allocation is the better test. */
PTRKIND_INLINE ptrkind_status ptrkind_mpl_buffer_id(const void *ptr, uint64_t *out) {
  ptrkind_allocation allocation;
  const ptrkind_status status = ptrkind_query_allocation(ptr, &allocation);
  if (out == PTRKIND_NULL) return PTRKIND_ERROR_INVALID_ARGUMENT;
  *out = allocation.id;
  if (status != PTRKIND_OK) return status;
  return allocation.id_quality == PTRKIND_ID_NONE ? PTRKIND_ERROR_UNSUPPORTED : PTRKIND_OK;
}

PTRKIND_END_C

#endif
