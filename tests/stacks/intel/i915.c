/* The ioctls of the i915 kernel driver. */
#include <drm/i915_drm.h>
#include <errno.h>
#include <string.h>

#include "intel.h"

static int get_parameter(drm_i915_getparam_t *get) {
  switch (get->param) {
    case I915_PARAM_CHIPSET_ID: *get->value = (int)pci_id; return 0;
    case I915_PARAM_REVISION: *get->value = pci_id == 0x0bd5 ? 0x2f : 8; return 0;
    case I915_PARAM_HAS_EXEC_SOFTPIN: *get->value = 1; return 0;
    case I915_PARAM_EU_TOTAL: *get->value = 32; return 0;
    case I915_PARAM_SUBSLICE_TOTAL: *get->value = 4; return 0;
    case I915_PARAM_CS_TIMESTAMP_FREQUENCY: *get->value = CLOCK_HZ; return 0;
    default: return EINVAL;
  }
}

/* Writes the answer to a query and returns its length, or a negative errno value. */
static int32_t answer(uint64_t query, void *out) {
  if (query == DRM_I915_QUERY_ENGINE_INFO) {
    static const uint16_t classes[] = {I915_ENGINE_CLASS_RENDER, I915_ENGINE_CLASS_COPY,
                                       I915_ENGINE_CLASS_COMPUTE};
    struct drm_i915_query_engine_info *list = out;
    list->num_engines = COUNT(classes);
    for (size_t i = 0; i < COUNT(classes); ++i) list->engines[i].engine.engine_class = classes[i];
    return (int32_t)(sizeof *list + list->num_engines * sizeof list->engines[0]);
  }
  if (query == DRM_I915_QUERY_MEMORY_REGIONS) {
    struct drm_i915_query_memory_regions *list = out;
    list->num_regions = is_discrete ? 2 : 1;
    for (uint32_t i = 0; i < list->num_regions; ++i) {
      struct drm_i915_memory_region_info *region = &list->regions[i];
      region->region.memory_class = i == 0 ? I915_MEMORY_CLASS_SYSTEM : I915_MEMORY_CLASS_DEVICE;
      region->probed_size = region->unallocated_size = i == 0 ? SYSTEM_BYTES : DEVICE_BYTES;
      region->probed_cpu_visible_size = region->probed_size;
    }
    return (int32_t)(sizeof *list + list->num_regions * sizeof list->regions[0]);
  }
  if (query == DRM_I915_QUERY_TOPOLOGY_INFO) { /* one slice of four subslices of eight EUs */
    static const uint8_t masks[] = {0x01, 0x0f, 0xff, 0xff, 0xff, 0xff};
    struct drm_i915_query_topology_info *topology = out;
    topology->max_slices = topology->subslice_offset = 1;
    topology->subslice_stride = topology->eu_stride = 1;
    topology->max_subslices = 4;
    topology->max_eus_per_subslice = 8;
    topology->eu_offset = 2;
    memcpy(topology->data, masks, sizeof masks);
    return sizeof *topology + sizeof masks;
  }
  return -EINVAL;
}

static int query(const struct drm_i915_query *queries) {
  struct drm_i915_query_item *item = POINTER(queries->items_ptr);
  for (uint32_t i = 0; i < queries->num_items; ++i, ++item) {
    uint64_t data[64] = {0};
    const int32_t length = answer(item->query_id, data);
    if (length > 0 && item->length >= length) memcpy(POINTER(item->data_ptr), data, (size_t)length);
    item->length = length;
  }
  return 0;
}

/* Every object is soft-pinned, and the batch is the last. */
static int execute(int device, const struct drm_i915_gem_execbuffer2 *batch) {
  const struct drm_i915_gem_exec_object2 *objects = POINTER(batch->buffers_ptr);
  if (batch->buffer_count == 0) return EINVAL;
  for (uint32_t i = 0; i < batch->buffer_count; ++i) {
    const Memory *memory = buffer_of(objects[i].handle);
    if (memory == NULL) return ENOENT;
    bind_range(device, objects[i].offset, memory->size, objects[i].handle, 0);
  }
  run_batch(device, objects[batch->buffer_count - 1].offset + batch->batch_start_offset);
  return 0;
}

int i915_ioctl(int device, unsigned long request, void *argument) {
  switch (request) {
    case DRM_IOCTL_I915_GETPARAM: return get_parameter(argument);
    case DRM_IOCTL_I915_QUERY: return query(argument);
    case DRM_IOCTL_I915_GEM_EXECBUFFER2: return execute(device, argument);
    case DRM_IOCTL_I915_GEM_CREATE:
    case DRM_IOCTL_I915_GEM_CREATE_EXT: { /* both begin with the size and the handle */
      struct drm_i915_gem_create *create = argument;
      return create_buffer(create->size, NULL, &create->handle);
    }
    case DRM_IOCTL_I915_GEM_USERPTR: {
      struct drm_i915_gem_userptr *user = argument;
      return create_buffer(user->user_size, POINTER(user->user_ptr), &user->handle);
    }
    case DRM_IOCTL_I915_GEM_MMAP_OFFSET: {
      struct drm_i915_gem_mmap_offset *map = argument;
      map->offset = mmap_offset_of(map->handle);
      return 0;
    }
    case DRM_IOCTL_I915_GEM_CONTEXT_GETPARAM: {
      struct drm_i915_gem_context_param *parameter = argument;
      if (parameter->param != I915_CONTEXT_PARAM_GTT_SIZE) return EINVAL;
      parameter->value = 1ULL << 48;
      return 0;
    }
    case DRM_IOCTL_I915_GEM_CONTEXT_CREATE_EXT:
      ((struct drm_i915_gem_context_create_ext *)argument)->ctx_id = new_id();
      return 0;
    case DRM_IOCTL_I915_GEM_VM_CREATE:
      ((struct drm_i915_gem_vm_control *)argument)->vm_id = new_id();
      return 0;
    case DRM_IOCTL_I915_GEM_CONTEXT_SETPARAM:
    case DRM_IOCTL_I915_GEM_CONTEXT_DESTROY:
    case DRM_IOCTL_I915_GEM_VM_DESTROY:
    case DRM_IOCTL_I915_GEM_SET_DOMAIN:
    case DRM_IOCTL_I915_GEM_WAIT:
    case DRM_IOCTL_I915_GET_RESET_STATS:
    case DRM_IOCTL_I915_REG_READ: return 0;
    default: return EINVAL;
  }
}
