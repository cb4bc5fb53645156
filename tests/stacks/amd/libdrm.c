/* The calls of libdrm and libdrm_amdgpu that ROCm makes. A device is its descriptor. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#pragma GCC visibility push(default)
#include <amdgpu.h>
#include <amdgpu_drm.h>
#include <xf86drm.h>
#pragma GCC visibility pop

#include "amd.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

int drmOpenRender(int minor) { return open_device(); }
int drmClose(int fd) { return close(fd); }

int amdgpu_device_initialize(int fd, uint32_t *major, uint32_t *minor, amdgpu_device_handle *out) {
  *major = 3;
  *minor = 57;
  *out = POINTER(open_device());
  return 0;
}

int amdgpu_device_deinitialize(amdgpu_device_handle device) { return 0; }
EXPORT int amdgpu_device_get_fd(amdgpu_device_handle device) { return (int)(intptr_t)device; }
const char *amdgpu_get_marketing_name(amdgpu_device_handle device) { return "Stand-in GPU"; }

int amdgpu_query_gpu_info(amdgpu_device_handle device, struct amdgpu_gpu_info *out) {
  const uint64_t flags = getenv("STAND_IN_APU") != NULL ? AMDGPU_IDS_FLAGS_FUSION : 0;
  *out = (struct amdgpu_gpu_info){.family_id = AMDGPU_FAMILY_AI, .ids_flags = flags};
  return 0;
}

int amdgpu_bo_import(amdgpu_device_handle device, enum amdgpu_bo_handle_type type, uint32_t fd,
                     struct amdgpu_bo_import_result *out) {
  count_request();
  out->buf_handle = import_buffer((int)fd);
  if (out->buf_handle == NULL) return -EINVAL;
  out->alloc_size = out->buf_handle->size;
  return 0;
}

int amdgpu_bo_free(Buffer *buffer) {
  count_request();
  free_buffer(buffer);
  return 0;
}

int amdgpu_bo_va_op(Buffer *buffer, uint64_t offset, uint64_t size, uint64_t address,
                    uint64_t flags, uint32_t operation) {
  count_request();
  return 0;
}

int amdgpu_bo_set_metadata(Buffer *buffer, struct amdgpu_bo_metadata *metadata) {
  count_request();
  return pwrite(buffer->dmabuf, metadata, sizeof *metadata, sizeof *buffer) < 0 ? -errno : 0;
}

int amdgpu_bo_query_info(Buffer *buffer, struct amdgpu_bo_info *out) {
  count_request();
  *out = (struct amdgpu_bo_info){.alloc_size = buffer->size};
  const ssize_t size = pread(buffer->dmabuf, &out->metadata, sizeof out->metadata, sizeof *buffer);
  return size < 0 ? -errno : 0;
}

/* A GEM handle is the buffer's offset in units of 2 MiB, which DRM_AMDGPU_GEM_MMAP turns back. */
int amdgpu_bo_export(Buffer *buffer, enum amdgpu_bo_handle_type type, uint32_t *out) {
  count_request();
  *out = type == amdgpu_bo_handle_type_dma_buf_fd ? (uint32_t)export_buffer(buffer)
                                                  : (uint32_t)(buffer->offset >> OFFSET_SHIFT);
  return 0;
}

int drmCommandWriteRead(int fd, unsigned long command, void *data, unsigned long size) {
  count_request();
  union drm_amdgpu_gem_mmap *request = data;
  if (command != DRM_AMDGPU_GEM_MMAP) return -EINVAL;
  request->out.addr_ptr = (uint64_t)request->in.handle << OFFSET_SHIFT;
  return 0;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
