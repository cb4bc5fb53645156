/* An LD_PRELOAD stand-in for the kernel side of ROCm: /dev/kfd, the render nodes, libdrm_amdgpu and
 * the topology in sysfs. It hands out buffer handles and retires queue packets without running
 * them. It keeps no addresses, so every answer about a pointer is the runtime's own.
 *
 *   STAND_IN_FILES  the folder that topology.sh wrote
 *   STAND_IN_GPUS   how many GPUs that holds
 *   STAND_IN_APU    if set, the GPUs call themselves APUs
 */
#ifndef AMD_H
#define AMD_H

#include <linux/kfd_ioctl.h>

#include "stand_in.h"

/* A handle is the address of a buffer. Its dma-buf is a file: a copy of it, then its metadata. */
typedef struct amdgpu_bo {
  uint64_t size;
  uint64_t offset; /* in the device file */
  uint32_t gpu_id;
  uint32_t flags;
  int dmabuf;
} Buffer;

enum { OFFSET_SHIFT = 21 }; /* offsets are multiples of 2 MiB */

/* files.c */
int open_device(void);

/* buffers.c. An importer gets the size and the owner, but not the contents. */
Buffer *new_buffer(uint64_t size, uint32_t gpu_id, uint32_t flags);
void free_buffer(Buffer *buffer);
int export_buffer(Buffer *buffer);
Buffer *import_buffer(int fd);

/* queues.c. Like all that serves an ioctl, these return 0 or an errno value. */
int create_queue(struct kfd_ioctl_create_queue_args *args);
int destroy_queue(const struct kfd_ioctl_destroy_queue_args *args);

#endif
