/* Defines accelerator_cuda_check_addr, accelerator_cuda_get_address_range and
 * accelerator_cuda_get_buffer_id for Open MPI's CUDA component. Include it in accelerator_cuda.c,
 * after Open MPI's headers, in place of those three and their helpers. */
#ifndef PTRKIND_INTEROP_OPAL_CUDA_H
#define PTRKIND_INTEROP_OPAL_CUDA_H

#include <cuda.h>

#include <ptrkind/allocation.h>
#include <ptrkind/detail/opal.h>

/* The first device that may write host memory of a pool or a virtual mapping, or no device. Other
 * pinned memory has a context, and counts as the host's although every device may write it. */
static int ptrkind_detail_opal_cuda_writer(const void *addr) {
  CUpointer_attribute attributes[] = {CU_POINTER_ATTRIBUTE_CONTEXT,
                                      CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE};
  CUcontext context = NULL;
  CUmemoryPool pool = NULL;
  void *values[] = {&context, &pool};
  CUmemLocation device = {CU_MEM_LOCATION_TYPE_DEVICE, 0};
  int count = 0;
  if (cuPointerGetAttributes(2, attributes, values, PTRKIND_ADDRESS(addr)) != CUDA_SUCCESS ||
      context != NULL || cuDeviceGetCount(&count) != CUDA_SUCCESS) {
    return MCA_ACCELERATOR_NO_DEVICE_ID;
  }
  for (; device.id < count; ++device.id) {
    CUmemAccess_flags to_pool = CU_MEM_ACCESS_FLAGS_PROT_NONE;
    unsigned long long to_mapping = CU_MEM_ACCESS_FLAGS_PROT_NONE;
    if (pool != NULL) {
      cuMemPoolGetAccess(&to_pool, pool, &device);
    } else {
      cuMemGetAccess(&to_mapping, &device, PTRKIND_ADDRESS(addr));
    }
    if ((to_pool | to_mapping) == CU_MEM_ACCESS_FLAGS_PROT_READWRITE) return device.id;
  }
  return MCA_ACCELERATOR_NO_DEVICE_ID;
}

/* The component's copies need a context. A thread that has none gets the allocation's. Pools and
 * virtual memory have none either, so there it gets the device's primary context, if that is in
 * use. Otherwise the copy reports the error. */
static void ptrkind_detail_opal_cuda_lend_context(const void *addr, int device) {
  CUcontext context = NULL;
  ptrkind_allocation allocation;
  unsigned context_flags = 0;
  int is_active = 0;
  if (cuCtxGetCurrent(&context) != CUDA_SUCCESS || context != NULL) return;
  ptrkind_query_allocation(addr, &allocation);
  if (allocation.attr.backend == PTRKIND_BACKEND_CUDA && allocation.context != NULL) {
    cuCtxSetCurrent((CUcontext)allocation.context);
  } else if (cuDevicePrimaryCtxGetState(device, &context_flags, &is_active) == CUDA_SUCCESS &&
             is_active != 0 && cuDevicePrimaryCtxRetain(&context, device) == CUDA_SUCCESS) {
    cuCtxSetCurrent(context);
    cuDevicePrimaryCtxRelease(device); /* whoever made it active keeps it so */
  }
}

static int accelerator_cuda_check_addr(const void *addr, int *dev_id, uint64_t *flags) {
  ptrkind_attr attr;
  const int is_off_limits =
      ptrkind_detail_opal_check(PTRKIND_BACKEND_CUDA, addr, dev_id, flags, &attr);
  if (attr.backend != PTRKIND_BACKEND_CUDA) return is_off_limits;
  if (attr.kind == PTRKIND_KIND_MANAGED) {
    if (attr.device < 0) ptrkind_query_attr(addr, &attr); /* the watch kept no device */
    *dev_id = attr.device;
    *flags = MCA_ACCELERATOR_FLAGS_UNIFIED_MEMORY;
  } else if (attr.kind == PTRKIND_KIND_PINNED) {
    const int writer = ptrkind_detail_opal_cuda_writer(addr);
    if (writer != MCA_ACCELERATOR_NO_DEVICE_ID) *dev_id = writer;
    if (writer == MCA_ACCELERATOR_NO_DEVICE_ID && is_off_limits == 0) return 0;
  }
  ptrkind_detail_opal_cuda_lend_context(addr, *dev_id);
  (void)opal_accelerator_cuda_delayed_init();
  return 1;
}

/* Needs no context. It gives the mapping of virtual memory, also where that lies on the host. */
static int accelerator_cuda_get_address_range(int dev_id, const void *ptr, void **base,
                                              size_t *size) {
  ptrkind_allocation allocation;
  (void)dev_id;
  if (ptr == NULL || base == NULL || size == NULL) return OPAL_ERR_BAD_PARAM;
  ptrkind_query_allocation(ptr, &allocation);
  *base = allocation.base;
  *size = allocation.size;
  return allocation.size != 0 ? OPAL_SUCCESS : OPAL_ERROR;
}

/* Open MPI also counts on this to make blocking copies to the buffer complete before they return.
 * Virtual memory has no such switch. */
static int accelerator_cuda_get_buffer_id(int dev_id, const void *addr,
                                          opal_accelerator_buffer_id_t *buf_id) {
  const unsigned on = 1;
  ptrkind_allocation allocation;
  (void)dev_id;
  if (buf_id == NULL) return OPAL_ERR_BAD_PARAM;
  ptrkind_query_allocation(addr, &allocation);
  *buf_id = allocation.id;
  if (allocation.id_quality == PTRKIND_ID_NONE) return OPAL_ERROR;
  if (allocation.origin == PTRKIND_ORIGIN_VIRTUAL) return OPAL_SUCCESS;
  return cuPointerSetAttribute(&on, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, PTRKIND_ADDRESS(addr)) ==
                 CUDA_SUCCESS
             ? OPAL_SUCCESS
             : OPAL_ERROR;
}

#endif
