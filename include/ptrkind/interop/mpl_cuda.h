/* Defines MPL_gpu_query_pointer_attr, MPL_gpu_get_buffer_id and MPL_gpu_get_buffer_bounds for a
 * CUDA build of MPICH. Include it in one C file, after mpl.h, in place of those three. */
#ifndef PTRKIND_INTEROP_MPL_CUDA_H
#define PTRKIND_INTEROP_MPL_CUDA_H

#include <ptrkind/detail/mpl.h>
#include <ptrkind/detail/mpl_pinning.h>
#include <ptrkind/interop/cuda_attributes.h>

/* MPICH asks about a copy's source, then its target, and hands both answers to its datatype engine,
 * which stages whatever reads as unregistered. So the driver is asked about the host address that
 * comes just after a device's. So it is about one that came just before, for its next copy. */
static __thread struct ptrkind_detail_mpl_last_query {
  bool was_device;
  ptrkind_kind kind;
  const void *recalled; /* the address, if its pinning was recalled and not asked for */
} ptrkind_detail_mpl_last;

/* The entry that can stand for the driver's answer, or 0. */
PTRKIND_FAST uint64_t ptrkind_detail_mpl_recall(const void *ptr, ptrkind_kind kind) {
  const uint64_t entry = ptrkind_detail_recall_pinning(ptr, kind);
  struct ptrkind_detail_mpl_last_query *const last = &ptrkind_detail_mpl_last;
  if (entry == 0 || last->was_device) return 0;
  last->kind = kind;
  last->recalled = ptr;
  return entry;
}

static inline ptrkind_attr ptrkind_detail_mpl_cuda_query(const void *ptr) {
  struct ptrkind_detail_mpl_last_query *const last = &ptrkind_detail_mpl_last;
  const ptrkind_attr coarse = ptrkind_detail_mpl_query(ptr);
  const bool is_device = !ptrkind_attr_is_host(coarse);
  uint64_t entry = 0;
  if (is_device && last->recalled != NULL) {
    ptrkind_detail_ask_pinning(PTRKIND_BACKEND_CUDA, last->recalled, last->kind);
  }
  last->recalled = NULL;
  if (!is_device && coarse.device < 0) {
    entry = ptrkind_detail_mpl_recall(ptr, coarse.kind);
    if (entry == 0) entry = ptrkind_detail_ask_pinning(PTRKIND_BACKEND_CUDA, ptr, coarse.kind);
  }
  last->was_device = is_device;
  return ptrkind_detail_with_pinning(PTRKIND_BACKEND_CUDA, coarse, entry);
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
  const uint64_t entry =
      ptrkind_detail_surely_cpu(ptr) ? ptrkind_detail_mpl_recall(ptr, PTRKIND_KIND_HOST) : 0;
  if (entry == 0 || (entry & PTRKIND_DETAIL_PINNING_MASK) != 0) {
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
