/* Fills a hipPointerAttribute_t from an answer. It needs HIP's headers, but calls nothing. */
#ifndef PTRKIND_INTEROP_HIP_ATTRIBUTES_H
#define PTRKIND_INTEROP_HIP_ATTRIBUTES_H

#include <hip/hip_runtime_api.h>
#include <string.h>

#include <ptrkind/detail/interop.h>
#include <ptrkind/status.h>

PTRKIND_BEGIN_C

/* By name, since the numbers changed in HIP 6. */
PTRKIND_INLINE hipMemoryType ptrkind_detail_hip_type(ptrkind_kind kind) {
#if HIP_VERSION_MAJOR >= 6
  if (kind == PTRKIND_KIND_HOST) return hipMemoryTypeUnregistered;
#endif
#if HIP_VERSION >= 50300000
  if (kind == PTRKIND_KIND_MANAGED) return hipMemoryTypeManaged;
#else
  if (kind == PTRKIND_KIND_MANAGED) return hipMemoryTypeUnified;
#endif
  return kind == PTRKIND_KIND_HOST || kind == PTRKIND_KIND_PINNED ? hipMemoryTypeHost
                                                                  : hipMemoryTypeDevice;
}

/* As ptrkind_to_cuda_attributes; allocationFlags is left 0. HIP 5 has no type for plain memory,
 * which reads there as Host on an invalid device, with no pointers. */
PTRKIND_INLINE ptrkind_status ptrkind_to_hip_attributes(const void *ptr, ptrkind_attr attr,
                                                        hipPointerAttribute_t *out) {
  const ptrkind_kind kind = ptrkind_detail_kind_for(PTRKIND_BACKEND_HIP, attr);
  const bool owned = kind >= PTRKIND_KIND_PINNED;
  if (out == PTRKIND_NULL) return PTRKIND_ERROR_INVALID_ARGUMENT;
  memset(out, 0, sizeof *out);
#if HIP_VERSION_MAJOR >= 6
  out->type = ptrkind_detail_hip_type(kind);
#else
  out->memoryType = ptrkind_detail_hip_type(kind);
#endif
  out->device = owned ? attr.device : hipInvalidDeviceId;
  out->isManaged = kind == PTRKIND_KIND_MANAGED;
  out->devicePointer = ptrkind_detail_pointer_if(kind >= PTRKIND_KIND_MANAGED, ptr);
  out->hostPointer = ptrkind_detail_pointer_if(owned && kind != PTRKIND_KIND_DEVICE, ptr);
  return kind == PTRKIND_KIND_UNKNOWN ? PTRKIND_ERROR_NO_EQUIVALENT : PTRKIND_OK;
}

PTRKIND_END_C

#endif
