/* The ioctls of the xe kernel driver. */
#include <drm/xe_drm.h>
#include <errno.h>
#include <string.h>

#include "intel.h"

static size_t list_engines(struct drm_xe_query_engines *list) {
  static const uint16_t classes[] = {DRM_XE_ENGINE_CLASS_RENDER, DRM_XE_ENGINE_CLASS_COPY,
                                     DRM_XE_ENGINE_CLASS_COMPUTE};
  list->num_engines = COUNT(classes);
  for (size_t i = 0; i < COUNT(classes); ++i) list->engines[i].instance.engine_class = classes[i];
  return sizeof *list + list->num_engines * sizeof list->engines[0];
}

static size_t list_regions(struct drm_xe_query_mem_regions *list) {
  list->num_mem_regions = is_discrete ? 2 : 1;
  list->mem_regions[0] = (struct drm_xe_mem_region){.mem_class = DRM_XE_MEM_REGION_CLASS_SYSMEM,
                                                    .min_page_size = 4096,
                                                    .total_size = SYSTEM_BYTES};
  list->mem_regions[1] = (struct drm_xe_mem_region){.mem_class = DRM_XE_MEM_REGION_CLASS_VRAM,
                                                    .instance = 1,
                                                    .min_page_size = 65536,
                                                    .total_size = DEVICE_BYTES,
                                                    .cpu_visible_size = DEVICE_BYTES};
  return sizeof *list + list->num_mem_regions * sizeof list->mem_regions[0];
}

static size_t describe(struct drm_xe_query_config *config) {
  config->num_params = DRM_XE_QUERY_CONFIG_MAX_EXEC_QUEUE_PRIORITY + 1;
  config->info[DRM_XE_QUERY_CONFIG_REV_AND_DEVICE_ID] = pci_id;
  config->info[DRM_XE_QUERY_CONFIG_FLAGS] = is_discrete ? DRM_XE_QUERY_CONFIG_FLAG_HAS_VRAM : 0;
  config->info[DRM_XE_QUERY_CONFIG_MIN_ALIGNMENT] = 4096;
  config->info[DRM_XE_QUERY_CONFIG_VA_BITS] = 48;
  config->info[DRM_XE_QUERY_CONFIG_MAX_EXEC_QUEUE_PRIORITY] = 1;
  return sizeof *config + config->num_params * sizeof config->info[0];
}

static size_t list_tiles(struct drm_xe_query_gt_list *list) {
  list->num_gt = 1;
  list->gt_list[0].reference_clock = CLOCK_HZ;
  list->gt_list[0].near_mem_regions = is_discrete ? 2 : 1;
  return sizeof *list + sizeof list->gt_list[0];
}

/* Eight of each: subslices, cache banks, and EUs in a subslice. */
static size_t list_topology(char *out) {
  static const uint16_t types[] = {DRM_XE_TOPO_DSS_GEOMETRY, DRM_XE_TOPO_DSS_COMPUTE,
                                   DRM_XE_TOPO_L3_BANK, DRM_XE_TOPO_EU_PER_DSS};
  size_t size = 0;
  for (size_t i = 0; i < COUNT(types); ++i) {
    struct drm_xe_query_topology_mask *item = (void *)(out + size);
    item->type = types[i];
    item->num_bytes = 8;
    item->mask[0] = 0xff;
    size += sizeof *item + item->num_bytes;
  }
  return size;
}

/* Triples of key, length and value, as the firmware reports them. */
static size_t list_hardware(void *out) {
  enum { SLICES = 1, SUBSLICES = 2, EUS = 3, THREADS = 15, SAVE_AREA_MIB = 62, SLM_KIB = 65 };
  static const uint32_t table[][3] = {{SLICES, 1, 2},  {SUBSLICES, 1, 8},     {EUS, 1, 8},
                                      {THREADS, 1, 8}, {SAVE_AREA_MIB, 1, 1}, {SLM_KIB, 1, 128}};
  memcpy(out, table, sizeof table);
  return sizeof table;
}

static int query(struct drm_xe_device_query *query) {
  uint64_t storage[64] = {0};
  void *data = storage;
  size_t size = 0;
  switch (query->query) {
    case DRM_XE_DEVICE_QUERY_ENGINES: size = list_engines(data); break;
    case DRM_XE_DEVICE_QUERY_MEM_REGIONS: size = list_regions(data); break;
    case DRM_XE_DEVICE_QUERY_CONFIG: size = describe(data); break;
    case DRM_XE_DEVICE_QUERY_GT_LIST: size = list_tiles(data); break;
    case DRM_XE_DEVICE_QUERY_GT_TOPOLOGY: size = list_topology(data); break;
    case DRM_XE_DEVICE_QUERY_HWCONFIG: size = list_hardware(data); break;
    default: return EINVAL;
  }
  if (query->size >= size) memcpy(POINTER(query->data), data, size);
  query->size = (uint32_t)size;
  return 0;
}

/* A bind's fences are CPU addresses. */
static int bind(int device, const struct drm_xe_vm_bind *bind) {
  const struct drm_xe_vm_bind_op *op =
      bind->num_binds == 1 ? &bind->bind : POINTER(bind->vector_of_binds);
  for (uint32_t i = 0; i < bind->num_binds; ++i, ++op) {
    if (op->op == DRM_XE_VM_BIND_OP_UNMAP) unbind_range(device, op->addr, op->range);
    if (op->op == DRM_XE_VM_BIND_OP_MAP_USERPTR ||
        (op->op == DRM_XE_VM_BIND_OP_MAP && op->obj != 0)) {
      bind_range(device, op->addr, op->range, op->obj, op->obj_offset);
    }
  }
  const struct drm_xe_sync *sync = POINTER(bind->syncs);
  for (uint32_t i = 0; i < bind->num_syncs; ++i, ++sync) {
    if (sync->type != DRM_XE_SYNC_TYPE_USER_FENCE || sync->addr == 0) continue;
    *(volatile uint64_t *)POINTER(sync->addr) = sync->timeline_value;
  }
  return 0;
}

/* A submission's fences are GPU addresses. */
static int execute(int device, const struct drm_xe_exec *batch) {
  run_batch(device, batch->address);
  const struct drm_xe_sync *sync = POINTER(batch->syncs);
  for (uint32_t i = 0; i < batch->num_syncs; ++i, ++sync) {
    if (sync->type != DRM_XE_SYNC_TYPE_USER_FENCE || sync->addr == 0) continue;
    store(device, sync->addr, sync->timeline_value, 8);
  }
  return 0;
}

int xe_ioctl(int device, unsigned long request, void *argument) {
  switch (request) {
    case DRM_IOCTL_XE_DEVICE_QUERY: return query(argument);
    case DRM_IOCTL_XE_VM_BIND: return bind(device, argument);
    case DRM_IOCTL_XE_EXEC: return execute(device, argument);
    case DRM_IOCTL_XE_GEM_CREATE: {
      struct drm_xe_gem_create *create = argument;
      return create_buffer(create->size, NULL, &create->handle);
    }
    case DRM_IOCTL_XE_GEM_MMAP_OFFSET: {
      struct drm_xe_gem_mmap_offset *map = argument;
      map->offset = mmap_offset_of(map->handle);
      return buffer_of(map->handle) != NULL ? 0 : ENOENT;
    }
    case DRM_IOCTL_XE_VM_CREATE: ((struct drm_xe_vm_create *)argument)->vm_id = new_id(); return 0;
    case DRM_IOCTL_XE_EXEC_QUEUE_CREATE:
      ((struct drm_xe_exec_queue_create *)argument)->exec_queue_id = new_id();
      return 0;
    case DRM_IOCTL_XE_VM_DESTROY:
    case DRM_IOCTL_XE_EXEC_QUEUE_DESTROY:
    case DRM_IOCTL_XE_EXEC_QUEUE_GET_PROPERTY:
    case DRM_IOCTL_XE_WAIT_USER_FENCE: return 0;
    default: return EINVAL;
  }
}
