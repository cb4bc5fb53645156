/* Fills a cudaPointerAttributes from an answer. It needs CUDA's headers, but calls nothing. */
#ifndef PTRKIND_INTEROP_CUDA_ATTRIBUTES_H
#define PTRKIND_INTEROP_CUDA_ATTRIBUTES_H

#include <cuda_runtime_api.h>
#include <string.h>

#include <ptrkind/detail/interop.h>
#include <ptrkind/status.h>

PTRKIND_BEGIN_C

/* `attr` is the answer for `ptr`. Pinned memory gets no devicePointer, since it may differ from
 * `ptr`. Another vendor's device memory, or no known device, gives NO_EQUIVALENT and device memory
 * on an invalid device. */
PTRKIND_INLINE ptrkind_status ptrkind_to_cuda_attributes(const void *ptr, ptrkind_attr attr,
                                                         struct cudaPointerAttributes *out) {
  const ptrkind_kind kind = ptrkind_detail_kind_for(PTRKIND_BACKEND_CUDA, attr);
  if (out == PTRKIND_NULL) return PTRKIND_ERROR_INVALID_ARGUMENT;
  memset(out, 0, sizeof *out);
  out->type = cudaMemoryTypeDevice;
  out->device = cudaInvalidDeviceId;
  if (kind == PTRKIND_KIND_UNKNOWN) return PTRKIND_ERROR_NO_EQUIVALENT;
  if (kind == PTRKIND_KIND_HOST) out->type = cudaMemoryTypeUnregistered;
  if (kind == PTRKIND_KIND_PINNED) out->type = cudaMemoryTypeHost;
  if (kind == PTRKIND_KIND_MANAGED) out->type = cudaMemoryTypeManaged;
  if (kind != PTRKIND_KIND_HOST) out->device = attr.device;
  out->devicePointer = ptrkind_detail_pointer_if(kind >= PTRKIND_KIND_MANAGED, ptr);
  out->hostPointer = ptrkind_detail_pointer_if(kind != PTRKIND_KIND_DEVICE, ptr);
  return PTRKIND_OK;
}

PTRKIND_END_C

#endif
