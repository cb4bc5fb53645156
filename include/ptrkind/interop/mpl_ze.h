/* Defines MPL_gpu_query_pointer_attr and MPL_gpu_get_buffer_id for a Level Zero build of MPICH.
 * Include it in one C file, after mpl.h, in place of those two.
 *
 * The id would cost every query more driver calls, and MPICH needs it only to make an IPC handle.
 * So device_attr.prop.id is 0, and wherever MPICH reads it, it must call MPL_gpu_get_buffer_id. */
#ifndef PTRKIND_INTEROP_MPL_ZE_H
#define PTRKIND_INTEROP_MPL_ZE_H

#include <unistd.h>

#include <ptrkind/detail/mpl.h>
#include <ptrkind/detail/mpl_pinning.h>
#include <ptrkind/interop/ze_properties.h>

/* An ordinal keeps its handle for good, and describing a device takes several driver calls. */
static inline void *ptrkind_detail_ze_handle(ptrkind_attr attr) {
  static void *handles[256];
  const size_t ordinal = (size_t)attr.device;
  const bool has_slot = ordinal < sizeof handles / sizeof *handles;
  void *handle = NULL;
  ptrkind_device_info device;
  if (attr.backend != PTRKIND_BACKEND_ZE || attr.device < 0) return NULL;
  if (has_slot) handle = __atomic_load_n(&handles[ordinal], __ATOMIC_RELAXED);
  if (handle != NULL) return handle;
  if (ptrkind_query_device(attr.backend, attr.device, &device) != PTRKIND_OK) return NULL;
  if (has_slot) __atomic_store_n(&handles[ordinal], device.device_handle, __ATOMIC_RELAXED);
  return device.device_handle;
}

/* Intel's host memory can take the place of a freed array with no event, and MPICH must not give it
 * to XPMEM. So on a node that has XPMEM, the driver is asked about arrays each time, as in stock.
 */
PTRKIND_FAST bool ptrkind_detail_xpmem_may_get(const void *ptr) {
  static int has_xpmem = -1;
  if (__atomic_load_n(&has_xpmem, __ATOMIC_RELAXED) < 0) {
    __atomic_store_n(&has_xpmem, access("/dev/xpmem", F_OK) == 0, __ATOMIC_RELAXED);
  }
  return __atomic_load_n(&has_xpmem, __ATOMIC_RELAXED) != 0 && !ptrkind_detail_is_proven(ptr);
}

/* Only "plain" is taken from an entry, since MPICH has slower routes for Level Zero's own memory.
 */
static inline ptrkind_attr ptrkind_detail_mpl_ze_query(const void *ptr) {
  const ptrkind_attr plain = ptrkind_attr_make(PTRKIND_KIND_HOST, PTRKIND_BACKEND_HOST, -1);
  const ptrkind_attr answer = ptrkind_detail_surely_cpu(ptr)
                                  ? ptrkind_detail_ask_pinning(PTRKIND_BACKEND_ZE, ptr, plain)
                                  : ptrkind_detail_mpl_query(ptr);
  ptrkind_detail_note_answer(PTRKIND_BACKEND_ZE, NULL, answer); /* no entry was used */
  return answer;
}

PTRKIND_DETAIL_MPL_SLOW_PATH int ptrkind_detail_mpl_fill(const void *ptr,
                                                         MPL_pointer_attr_t *attr) {
  ptrkind_allocation answer;
  ptrkind_status status = PTRKIND_OK;
  answer.attr = ptrkind_detail_mpl_ze_query(ptr);
  answer.id = 0;
  answer.device_handle = ptrkind_detail_ze_handle(answer.attr);
  status = ptrkind_to_ze_properties(&answer, &attr->device_attr.prop, &attr->device_attr.device);
  attr->type = ptrkind_detail_mpl_type(ptrkind_detail_kind_for(PTRKIND_BACKEND_ZE, answer.attr));
  attr->device = attr->device_attr.device;
  return ptrkind_detail_mpl_status(status);
}

int MPL_gpu_query_pointer_attr(const void *ptr, MPL_pointer_attr_t *attr) {
  static const MPL_pointer_attr_t plain = {
      .type = MPL_GPU_POINTER_UNREGISTERED_HOST,
      .device_attr.prop.stype = ZE_STRUCTURE_TYPE_MEMORY_ALLOCATION_PROPERTIES};
  if (!ptrkind_detail_surely_cpu(ptr) || ptrkind_detail_xpmem_may_get(ptr) ||
      !ptrkind_detail_says_plain(ptrkind_detail_believe_pinning(ptr, PTRKIND_KIND_HOST))) {
    return ptrkind_detail_mpl_fill(ptr, attr);
  }
  *attr = plain;
  return MPL_SUCCESS;
}

/* MPICH 4.3 and 5.0 declare neither this function nor its type, MPL_gpu_buffer_id_t. */
uint64_t MPL_gpu_get_buffer_id(void *ptr);
uint64_t MPL_gpu_get_buffer_id(void *ptr) { return ptrkind_detail_mpl_id(ptr, UINT64_MAX); }

#endif
