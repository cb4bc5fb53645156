/* Defines MPL_gpu_query_pointer_attr and MPL_gpu_get_buffer_id for a HIP build of MPICH. Include it
 * in one C file, after mpl.h, in place of those two. */
#ifndef PTRKIND_INTEROP_MPL_HIP_H
#define PTRKIND_INTEROP_MPL_HIP_H

#include <ptrkind/detail/mpl.h>
#include <ptrkind/interop/hip_attributes.h>

int MPL_gpu_query_pointer_attr(const void *ptr, MPL_pointer_attr_t *attr) {
  ptrkind_attr answer;
  ptrkind_status status = PTRKIND_OK;
  ptrkind_query_coarse(ptr, &answer); /* a failure gives kind unknown, which is refused */
  status = ptrkind_to_hip_attributes(ptr, answer, &attr->device_attr);
  attr->type = ptrkind_detail_mpl_type(ptrkind_detail_kind_for(PTRKIND_BACKEND_HIP, answer));
  attr->device = attr->device_attr.device < 0 ? MPL_GPU_DEVICE_INVALID : attr->device_attr.device;
  return ptrkind_detail_mpl_status(status);
}

#endif
