/* An LD_PRELOAD stand-in for the DRM kernel interface, enough for Intel's Level Zero driver. It
 * keeps no CPU addresses. Everything that is declared here is used under one lock.
 *
 *   STAND_IN_GPU    kernel:pci_id:discrete|integrated, such as xe:e20b:discrete
 *   STAND_IN_FILES  a folder that is listed in place of /dev/dri/by-path; each empty file named
 *                   like pci-0000:03:00.0-render is one device
 *   STAND_IN_TRACE  if set, every ioctl is printed
 */
#ifndef INTEL_H
#define INTEL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "stand_in.h"

#define SYSTEM_BYTES (16ULL << 30)
#define DEVICE_BYTES (8ULL << 30)
#define CLOCK_HZ 19200000

/* A buffer object is a memfd, which other processes can share, or a range of user memory. */
typedef struct {
  int fd;
  char *user;
  uint64_t size;
} Memory;

extern unsigned pci_id;
extern bool is_discrete;

/* drm.c. Functions that serve an ioctl return 0 or an errno value. */
int create_buffer(uint64_t size, void *user, uint32_t *handle);
const Memory *buffer_of(uint32_t handle);
uint64_t mmap_offset_of(uint32_t handle);
uint32_t new_id(void);

/* engine.c */
void bind_range(int device, uint64_t address, uint64_t size, uint32_t handle, uint64_t offset);
void unbind_range(int device, uint64_t address, uint64_t size);
void unbind_buffer(uint32_t handle);
void store(int device, uint64_t address, uint64_t value, size_t size);
void run_batch(int device, uint64_t address);

/* i915.c and xe.c */
int i915_ioctl(int device, unsigned long request, void *argument);
int xe_ioctl(int device, unsigned long request, void *argument);

#endif
