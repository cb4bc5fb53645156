/* Defines MPL_gpu_query_pointer_attr and MPL_gpu_get_buffer_id for a HIP build of MPICH. Include it
 * in one C file, after mpl.h, in place of those two. */
#ifndef PTRKIND_INTEROP_MPL_HIP_H
#define PTRKIND_INTEROP_MPL_HIP_H

#include <ptrkind/detail/mpl.h>
#include <ptrkind/detail/mpl_pinning.h>
#include <ptrkind/interop/hip_attributes.h>

/* MPICH's datatype engine asks HIP itself, so memory may read as plain here if it was registered,
 * or pinned before the watch began. But MPICH opens a peer's memory on the device that it is given
 * for pinned or managed memory. */
static inline ptrkind_attr ptrkind_detail_mpl_hip_query(const void *ptr) {
  const ptrkind_attr coarse = ptrkind_detail_mpl_query(ptr);
  if (coarse.kind == PTRKIND_KIND_HOST || coarse.device >= 0 || !ptrkind_attr_is_host(coarse)) {
    return coarse;
  }
  return ptrkind_detail_with_pinning(PTRKIND_BACKEND_HIP, ptr, coarse,
                                     ptrkind_detail_find_pinning(ptr, coarse.kind));
}

PTRKIND_DETAIL_MPL_SLOW_PATH int ptrkind_detail_mpl_fill(const void *ptr,
                                                         MPL_pointer_attr_t *attr) {
  const ptrkind_attr answer = ptrkind_detail_mpl_hip_query(ptr);
  const ptrkind_status status = ptrkind_to_hip_attributes(ptr, answer, &attr->device_attr);
  attr->type = ptrkind_detail_mpl_type(ptrkind_detail_kind_for(PTRKIND_BACKEND_HIP, answer));
  attr->device = attr->device_attr.device < 0 ? MPL_GPU_DEVICE_INVALID : attr->device_attr.device;
  return ptrkind_detail_mpl_status(status);
}

int MPL_gpu_query_pointer_attr(const void *ptr, MPL_pointer_attr_t *attr) {
  /* The types that stand for plain memory are 0, in MPL and in every HIP. */
  static const MPL_pointer_attr_t plain = {.device = MPL_GPU_DEVICE_INVALID,
                                           .device_attr.device = hipInvalidDeviceId};
  if (!ptrkind_detail_surely_cpu(ptr)) return ptrkind_detail_mpl_fill(ptr, attr);
  *attr = plain;
  return MPL_SUCCESS;
}

/* MPICH 4.3 and 5.0 declare neither this function nor its type, MPL_gpu_buffer_id_t. */
uint32_t MPL_gpu_get_buffer_id(void *ptr);
uint32_t MPL_gpu_get_buffer_id(void *ptr) {
  return (uint32_t)ptrkind_detail_mpl_id(ptr, UINT32_MAX);
}

#endif
