/* libfabric's fi_hmem_iface, with the flags and the device that fi_mr_regattr takes. */
#ifndef PTRKIND_INTEROP_LIBFABRIC_H
#define PTRKIND_INTEROP_LIBFABRIC_H

#include <rdma/fi_domain.h>

#include <ptrkind/detail/interop.h>

PTRKIND_BEGIN_C

typedef struct ptrkind_fi_hmem {
  int iface;      /* an enum fi_hmem_iface; -1 after a refusal, since 0 is FI_HMEM_SYSTEM */
  int device;     /* for fi_mr_attr.device; a sub-device gives its root. -1: none, or not known */
  uint64_t flags; /* FI_HMEM_DEVICE_ONLY, FI_HMEM_HOST_ALLOC or neither */
} ptrkind_fi_hmem;

/* As fi_hmem_ze_device, which older headers lack. libfabric copies Level Zero's shared memory on
 * the device named, and checks no bounds, so such memory of no device gets the first. */
PTRKIND_INLINE int ptrkind_detail_fi_device(ptrkind_attr attr) {
  const ptrkind_detail_root root = ptrkind_detail_root_of(attr);
  if (root.in_driver >= 0) return root.driver << 16 | root.in_driver;
  return attr.backend == PTRKIND_BACKEND_ZE && attr.kind == PTRKIND_KIND_MANAGED ? 0 : -1;
}

/* Loses that CUDA or HIP memory is pinned: libfabric itself calls it system memory. A failed query,
 * or another accelerator's memory, gives NO_EQUIVALENT. */
PTRKIND_INLINE ptrkind_status ptrkind_to_fi_hmem(ptrkind_attr attr, ptrkind_fi_hmem *out) {
  const ptrkind_fi_hmem refused = {-1, -1, 0};
  const ptrkind_kind kind = ptrkind_detail_foreign_kind(attr);
  if (out == PTRKIND_NULL) return PTRKIND_ERROR_INVALID_ARGUMENT;
  *out = refused;
  if (kind == PTRKIND_KIND_UNKNOWN) return PTRKIND_ERROR_NO_EQUIVALENT;
  if (ptrkind_attr_is_host(attr) && kind != PTRKIND_KIND_MANAGED) {
    out->iface = FI_HMEM_SYSTEM;
    return PTRKIND_OK;
  }
  if (attr.backend == PTRKIND_BACKEND_CUDA) out->iface = FI_HMEM_CUDA;
  if (attr.backend == PTRKIND_BACKEND_HIP) out->iface = FI_HMEM_ROCR;
  if (attr.backend == PTRKIND_BACKEND_ZE) out->iface = FI_HMEM_ZE;
  if (kind == PTRKIND_KIND_PINNED) out->flags = FI_HMEM_HOST_ALLOC;
  if (ptrkind_attr_is_device(attr)) out->flags = FI_HMEM_DEVICE_ONLY;
  out->device = ptrkind_detail_fi_device(attr);
  return PTRKIND_OK;
}

PTRKIND_END_C

#endif
