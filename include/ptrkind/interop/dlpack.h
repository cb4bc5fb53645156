/* DLPack's DLDevice. */
#ifndef PTRKIND_INTEROP_DLPACK_H
#define PTRKIND_INTEROP_DLPACK_H

#include <dlpack/dlpack.h>

#include <ptrkind/detail/interop.h>

PTRKIND_BEGIN_C

/* kDLExtDev where there is no name. */
PTRKIND_PURE DLDeviceType ptrkind_detail_dl_type(ptrkind_kind kind, ptrkind_backend backend) {
  if (kind == PTRKIND_KIND_UNKNOWN) return kDLExtDev;
  if (kind == PTRKIND_KIND_HOST) return kDLCPU;
  if (backend == PTRKIND_BACKEND_CUDA) {
    if (kind == PTRKIND_KIND_PINNED) return kDLCUDAHost;
    return kind == PTRKIND_KIND_MANAGED ? kDLCUDAManaged : kDLCUDA;
  }
  if (backend == PTRKIND_BACKEND_HIP) {
    if (kind == PTRKIND_KIND_PINNED) return kDLROCMHost;
    return kind == PTRKIND_KIND_MANAGED ? kDLExtDev : kDLROCM;
  }
#if defined(DLPACK_MAJOR_VERSION) || DLPACK_VERSION >= 70
  return kDLOneAPI;
#else
  return kDLExtDev;
#endif
}

/* kDLOneAPI loses the kind, and its id counts Level Zero's root devices, which is as
 * SYCL does only if SYCL sees no other devices. NO_EQUIVALENT, and kDLExtDev with id -1, for a
 * failed query, another accelerator's memory, HIP's managed memory, device memory on no known
 * device, and Level Zero's memory before DLPack 0.7. */
PTRKIND_INLINE ptrkind_status ptrkind_to_dl_device(ptrkind_attr attr, DLDevice *out) {
  const ptrkind_kind kind = ptrkind_detail_foreign_kind(attr);
  if (out == PTRKIND_NULL) return PTRKIND_ERROR_INVALID_ARGUMENT;
  out->device_type = ptrkind_detail_dl_type(kind, attr.backend);
  out->device_id = kind == PTRKIND_KIND_DEVICE ? ptrkind_detail_root_of(attr).overall : 0;
  if (out->device_type != kDLExtDev && out->device_id >= 0) return PTRKIND_OK;
  out->device_type = kDLExtDev;
  out->device_id = -1;
  return PTRKIND_ERROR_NO_EQUIVALENT;
}

PTRKIND_END_C

#endif
