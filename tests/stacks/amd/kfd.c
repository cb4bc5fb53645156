/* The ioctls of /dev/kfd. */
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "amd.h"

#define REQUEST(name) _IOC_NR(AMDKFD_IOC_##name)

enum { FIRST_GPU_ID = 1001, PAGE_SHIFT = 12 };

/* Only AMD's own kernel module has these. */
enum { IPC_IMPORT = 0x80, IPC_EXPORT = 0x81 };

typedef struct {
  uint32_t pages, buffer_flags, export_flags, offset;
} IpcShare;

typedef struct {
  uint64_t handle;
  IpcShare share;
  uint32_t gpu_id, flags;
} IpcExport;

typedef struct {
  uint64_t handle, address, offset;
  IpcShare share;
  uint32_t gpu_id, flags;
} IpcImport;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static int get_version(struct kfd_ioctl_get_version_args *args) {
  args->major_version = 1;
  args->minor_version = 16;
  return 0;
}

static int get_apertures(struct kfd_ioctl_get_process_apertures_new_args *args) {
  const char *gpus = getenv("STAND_IN_GPUS");
  if (gpus == NULL) return ENODEV;
  const uint32_t count = (uint32_t)strtoul(gpus, NULL, 10);
  struct kfd_process_device_apertures *out = POINTER(args->kfd_process_device_apertures_ptr);
  for (uint32_t i = 0; i < count && i < args->num_of_nodes; ++i) {
    out[i] = (struct kfd_process_device_apertures){.lds_base = 1ULL << 48,
                                                   .lds_limit = (1ULL << 48) + UINT32_MAX,
                                                   .scratch_base = 2ULL << 48,
                                                   .scratch_limit = (2ULL << 48) + UINT32_MAX,
                                                   .gpuvm_base = 1 << 24,
                                                   .gpuvm_limit = (1ULL << 47) - 1,
                                                   .gpu_id = FIRST_GPU_ID + i};
  }
  args->num_of_nodes = count;
  return 0;
}

static int get_clocks(struct kfd_ioctl_get_clock_counters_args *args) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  args->system_clock_freq = 1000000000;
  args->system_clock_counter = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
  args->gpu_clock_counter = args->cpu_clock_counter = args->system_clock_counter;
  return 0;
}

static int set_xnack(struct kfd_ioctl_set_xnack_mode_args *args) {
  static int32_t enabled;
  if (args->xnack_enabled >= 0) enabled = args->xnack_enabled;
  args->xnack_enabled = enabled;
  return 0;
}

static int get_available(struct kfd_ioctl_get_available_memory_args *args) {
  args->available = 60ULL << 30;
  return 0;
}

static int allocate(struct kfd_ioctl_alloc_memory_of_gpu_args *args) {
  const Buffer *buffer = new_buffer(args->size, args->gpu_id, args->flags);
  args->handle = (uintptr_t)buffer;
  args->mmap_offset = buffer->offset;
  return 0;
}

static int deallocate(const struct kfd_ioctl_free_memory_of_gpu_args *args) {
  free_buffer(POINTER(args->handle));
  return 0;
}

static int change_mapping(struct kfd_ioctl_map_memory_to_gpu_args *args) {
  args->n_success = args->n_devices;
  return 0;
}

static int export_dmabuf(struct kfd_ioctl_export_dmabuf_args *args) {
  Buffer *buffer = POINTER(args->handle);
  if ((buffer->flags & KFD_IOC_ALLOC_MEM_FLAGS_USERPTR) != 0) return EPERM;
  const int fd = export_buffer(buffer);
  args->dmabuf_fd = (uint32_t)fd;
  return fd < 0 ? errno : 0;
}

static int describe_dmabuf(struct kfd_ioctl_get_dmabuf_info_args *args) {
  Buffer *buffer = import_buffer((int)args->dmabuf_fd);
  if (buffer == NULL) return EINVAL;
  args->size = buffer->size;
  args->gpu_id = buffer->gpu_id;
  args->flags = buffer->flags;
  args->metadata_size = 0;
  free_buffer(buffer);
  return 0;
}

static int import_dmabuf(struct kfd_ioctl_import_dmabuf_args *args) {
  args->handle = (uintptr_t)import_buffer((int)args->dmabuf_fd);
  return args->handle != 0 ? 0 : EINVAL;
}

static int export_ipc(IpcExport *args) {
  const Buffer *buffer = POINTER(args->handle);
  if ((buffer->flags & KFD_IOC_ALLOC_MEM_FLAGS_USERPTR) != 0) return EPERM;
  args->share = (IpcShare){(uint32_t)(buffer->size >> PAGE_SHIFT), buffer->flags, args->flags,
                           (uint32_t)(buffer->offset >> OFFSET_SHIFT)};
  return 0;
}

static int import_ipc(IpcImport *args) {
  const Buffer *buffer =
      new_buffer((uint64_t)args->share.pages << PAGE_SHIFT, args->gpu_id, args->share.buffer_flags);
  args->handle = (uintptr_t)buffer;
  args->offset = buffer->offset;
  args->flags = args->share.export_flags;
  return 0;
}

static int create_event(struct kfd_ioctl_create_event_args *args) {
  static uint32_t events;
  args->event_id = args->event_trigger_data = ++events;
  args->event_slot_index = events % KFD_SIGNAL_EVENT_LIMIT;
  args->event_page_offset = 1 << 20;
  return 0;
}

/* No event ever fires. After a time-out, the runtime reads its signals again. */
static int wait_for_events(struct kfd_ioctl_wait_events_args *args) {
  usleep(2000);
  args->wait_result = KFD_IOC_WAIT_RESULT_TIMEOUT;
  return 0;
}

static int serve(unsigned request, void *args) {
  switch (request) {
    case REQUEST(GET_VERSION): return get_version(args);
    case REQUEST(GET_PROCESS_APERTURES_NEW): return get_apertures(args);
    case REQUEST(GET_CLOCK_COUNTERS): return get_clocks(args);
    case REQUEST(SET_XNACK_MODE): return set_xnack(args);
    case REQUEST(AVAILABLE_MEMORY): return get_available(args);
    case REQUEST(ALLOC_MEMORY_OF_GPU): return allocate(args);
    case REQUEST(FREE_MEMORY_OF_GPU): return deallocate(args);
    case REQUEST(MAP_MEMORY_TO_GPU):
    case REQUEST(UNMAP_MEMORY_FROM_GPU): return change_mapping(args);
    case REQUEST(EXPORT_DMABUF): return export_dmabuf(args);
    case REQUEST(GET_DMABUF_INFO): return describe_dmabuf(args);
    case REQUEST(IMPORT_DMABUF): return import_dmabuf(args);
    case IPC_EXPORT: return export_ipc(args);
    case IPC_IMPORT: return import_ipc(args);
    case REQUEST(CREATE_EVENT): return create_event(args);
    case REQUEST(CREATE_QUEUE): return create_queue(args);
    case REQUEST(DESTROY_QUEUE): return destroy_queue(args);
    default: return 0; /* The rest succeed and do nothing. */
  }
}

EXPORT int ioctl(int fd, unsigned long request, ...) {
  va_list rest;
  va_start(rest, request);
  void *args = va_arg(rest, void *);
  va_end(rest);
  if (_IOC_TYPE(request) != AMDKFD_IOCTL_BASE) return (int)syscall(SYS_ioctl, fd, request, args);
  count_request();
  if (_IOC_NR(request) == REQUEST(WAIT_EVENTS)) return wait_for_events(args);
  pthread_mutex_lock(&lock);
  const int error = serve(_IOC_NR(request), args);
  pthread_mutex_unlock(&lock);
  if (error == 0) return 0;
  errno = error;
  return -1;
}
