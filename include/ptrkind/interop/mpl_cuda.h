/* Defines MPL_gpu_query_pointer_attr, MPL_gpu_get_buffer_id and MPL_gpu_get_buffer_bounds for a
 * CUDA build of MPICH. Include it in one C file, after mpl.h, in place of those three. */
#ifndef PTRKIND_INTEROP_MPL_CUDA_H
#define PTRKIND_INTEROP_MPL_CUDA_H

#include <ptrkind/detail/mpl.h>
#include <ptrkind/detail/mpl_pinning.h>
#include <ptrkind/interop/cuda_attributes.h>

static inline ptrkind_attr ptrkind_detail_mpl_cuda_query(const void *ptr) {
  ptrkind_attr answer = ptrkind_detail_mpl_query(ptr);
  if (ptrkind_attr_is_host(answer) && answer.device < 0) {
    answer = ptrkind_detail_with_pinning(PTRKIND_BACKEND_CUDA, ptr, answer,
                                         ptrkind_detail_believe_pinning(ptr, answer.kind));
  }
  ptrkind_detail_note_answer(PTRKIND_BACKEND_CUDA, ptr, answer);
  return answer;
}

PTRKIND_DETAIL_MPL_SLOW_PATH int ptrkind_detail_mpl_fill(const void *ptr,
                                                         MPL_pointer_attr_t *attr) {
  const ptrkind_attr answer = ptrkind_detail_mpl_cuda_query(ptr);
  const ptrkind_status status = ptrkind_to_cuda_attributes(ptr, answer, &attr->device_attr);
  attr->type = ptrkind_detail_mpl_type(ptrkind_detail_kind_for(PTRKIND_BACKEND_CUDA, answer));
  attr->device = attr->device_attr.device < 0 ? MPL_GPU_DEVICE_INVALID : attr->device_attr.device;
  return ptrkind_detail_mpl_status(status);
}

int MPL_gpu_query_pointer_attr(const void *ptr, MPL_pointer_attr_t *attr) {
  static const MPL_pointer_attr_t plain = {
      MPL_GPU_POINTER_UNREGISTERED_HOST,
      MPL_GPU_DEVICE_INVALID,
      {.type = cudaMemoryTypeUnregistered, .device = cudaInvalidDeviceId}};
  if (!ptrkind_detail_surely_cpu(ptr) ||
      !ptrkind_detail_says_plain(ptrkind_detail_believe_pinning(ptr, PTRKIND_KIND_HOST))) {
    return ptrkind_detail_mpl_fill(ptr, attr);
  }
  *attr = plain;
  attr->device_attr.hostPointer = (void *)(uintptr_t)ptr;
  return MPL_SUCCESS;
}

/* MPICH 4.3 and 5.0 declare neither this function nor its type, MPL_gpu_buffer_id_t. */
unsigned long long MPL_gpu_get_buffer_id(void *ptr);
unsigned long long MPL_gpu_get_buffer_id(void *ptr) {
  return ptrkind_detail_mpl_id(ptr, UINT64_MAX);
}

/* Needs no current device, which MPICH's own has to set and restore. */
int MPL_gpu_get_buffer_bounds(const void *ptr, void **pbase, uintptr_t *len) {
  return ptrkind_detail_mpl_status(ptrkind_mpl_buffer_bounds(ptr, pbase, len));
}

#endif
