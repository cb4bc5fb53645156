/* Fills Level Zero's allocation properties from an answer. It needs ze_api.h, but calls nothing. */
#ifndef PTRKIND_INTEROP_ZE_PROPERTIES_H
#define PTRKIND_INTEROP_ZE_PROPERTIES_H

#include <level_zero/ze_api.h>
#include <string.h>

#include <ptrkind/allocation.h>
#include <ptrkind/detail/interop.h>

PTRKIND_BEGIN_C

/* The two outputs of zeMemGetAllocProperties. pageSize is left 0: ptrkind_query_placement has it.
 * Another vendor's device memory, or no known device handle, gives NO_EQUIVALENT and device memory
 * on a null device. */
PTRKIND_INLINE ptrkind_status ptrkind_to_ze_properties(const ptrkind_allocation *allocation,
                                                       ze_memory_allocation_properties_t *out,
                                                       ze_device_handle_t *device) {
  ptrkind_kind kind = PTRKIND_KIND_UNKNOWN;
  if (device != PTRKIND_NULL) *device = PTRKIND_NULL;
  if (out == PTRKIND_NULL) return PTRKIND_ERROR_INVALID_ARGUMENT;
  memset(out, 0, sizeof *out);
  out->stype = ZE_STRUCTURE_TYPE_MEMORY_ALLOCATION_PROPERTIES;
  out->type = ZE_MEMORY_TYPE_DEVICE;
  if (allocation == PTRKIND_NULL || device == PTRKIND_NULL) return PTRKIND_ERROR_INVALID_ARGUMENT;

  kind = ptrkind_detail_kind_for(PTRKIND_BACKEND_ZE, allocation->attr);
  if (kind == PTRKIND_KIND_UNKNOWN ||
      (kind == PTRKIND_KIND_DEVICE && allocation->device_handle == PTRKIND_NULL)) {
    return PTRKIND_ERROR_NO_EQUIVALENT;
  }
  if (kind == PTRKIND_KIND_HOST) {
    out->type = ZE_MEMORY_TYPE_UNKNOWN;
    return PTRKIND_OK;
  }
  if (kind == PTRKIND_KIND_PINNED) out->type = ZE_MEMORY_TYPE_HOST;
  if (kind == PTRKIND_KIND_MANAGED) out->type = ZE_MEMORY_TYPE_SHARED;
  out->id = allocation->id;
  *device = PTRKIND_CAST(ze_device_handle_t, allocation->device_handle);
  return PTRKIND_OK;
}

PTRKIND_END_C

#endif
