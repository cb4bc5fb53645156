// The calls that HIP took over from CUDA with the same layouts, numbers and meaning.
#pragma once

#include <vector>

#include "testing/emulator/core/copies.hpp"
#include "testing/emulator/core/ipc.hpp"
#include "testing/emulator/core/virtual_memory.hpp"

// clang-format off
#define PTRKIND_EMULATOR_CUDA_LIKE_CONSTANTS(X) \
  X(kSuccess,            CUDA_SUCCESS, 0) \
  X(kInvalidValue,       CUDA_ERROR_INVALID_VALUE, 1) \
  X(kOutOfMemory,        CUDA_ERROR_OUT_OF_MEMORY, 2) \
  X(kNotInitialized,     CUDA_ERROR_NOT_INITIALIZED, 3) \
  X(kDeinitialized,      CUDA_ERROR_DEINITIALIZED, 4) \
  X(kNoDevice,           CUDA_ERROR_NO_DEVICE, 100) \
  X(kInvalidDevice,      CUDA_ERROR_INVALID_DEVICE, 101) \
  X(kInvalidContext,     CUDA_ERROR_INVALID_CONTEXT, 201) \
  X(kPeerUnsupported,    CUDA_ERROR_PEER_ACCESS_UNSUPPORTED, 217) \
  X(kInvalidHandle,      CUDA_ERROR_INVALID_HANDLE, 400) \
  X(kNotFound,           CUDA_ERROR_NOT_FOUND, 500) \
  X(kIllegalAddress,     CUDA_ERROR_ILLEGAL_ADDRESS, 700) \
  X(kPeerAlreadyEnabled, CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED, 704) \
  X(kPeerNotEnabled,     CUDA_ERROR_PEER_ACCESS_NOT_ENABLED, 705) \
  X(kContextIsDestroyed, CUDA_ERROR_CONTEXT_IS_DESTROYED, 709) \
  X(kAlreadyRegistered,  CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED, 712) \
  X(kNotRegistered,      CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED, 713) \
  X(kNotSupported,       CUDA_ERROR_NOT_SUPPORTED, 801) \
  X(kIllegalState,       CUDA_ERROR_ILLEGAL_STATE, 401) \
  X(kNotReady,           CUDA_ERROR_NOT_READY, 600) \
  X(kNotPermitted,       CUDA_ERROR_NOT_PERMITTED, 800) \
  X(kCaptureUnsupported, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, 900) \
  X(kCaptureInvalidated, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, 901) \
  X(kCaptureMerge,       CUDA_ERROR_STREAM_CAPTURE_MERGE, 902) \
  X(kCaptureUnmatched,   CUDA_ERROR_STREAM_CAPTURE_UNMATCHED, 903) \
  X(kCaptureUnjoined,    CUDA_ERROR_STREAM_CAPTURE_UNJOINED, 904) \
  X(kCaptureIsolation,   CUDA_ERROR_STREAM_CAPTURE_ISOLATION, 905) \
  X(kCaptureImplicit,    CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, 906) \
  X(kCapturedEvent,      CUDA_ERROR_CAPTURED_EVENT, 907) \
  X(kCaptureWrongThread, CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD, 908) \
  X(kModeGlobal,         CU_STREAM_CAPTURE_MODE_GLOBAL, 0) \
  X(kModeRelaxed,        CU_STREAM_CAPTURE_MODE_RELAXED, 2) \
  X(kCaptureActive,      CU_STREAM_CAPTURE_STATUS_ACTIVE, 1) \
  X(kCaptureSpoilt,      CU_STREAM_CAPTURE_STATUS_INVALIDATED, 2) \
  X(kStreamNonBlocking,  CU_STREAM_NON_BLOCKING, 1) \
  X(kEventUntimed,       CU_EVENT_DISABLE_TIMING, 2) \
  X(kEventInterprocess,  CU_EVENT_INTERPROCESS, 4) \
  X(kAllocationPinned,   CU_MEM_ALLOCATION_TYPE_PINNED, 1) \
  X(kLocationDevice,     CU_MEM_LOCATION_TYPE_DEVICE, 1) \
  X(kAccessRead,         CU_MEM_ACCESS_FLAGS_PROT_READ, 1) \
  X(kAccessReadWrite,    CU_MEM_ACCESS_FLAGS_PROT_READWRITE, 3) \
  X(kWriteCombined,      CU_MEMHOSTALLOC_WRITECOMBINED, 4) \
  X(kHandleDescriptor,   CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, 1) \
  X(kReleaseThreshold,   CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, 4) \
  X(kPoolReserved,       CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT, 5) \
  X(kPoolUsed,           CU_MEMPOOL_ATTR_USED_MEM_CURRENT, 7) \
  X(kAttrContext,        CU_POINTER_ATTRIBUTE_CONTEXT, 1) \
  X(kAttrType,           CU_POINTER_ATTRIBUTE_MEMORY_TYPE, 2) \
  X(kAttrDevicePointer,  CU_POINTER_ATTRIBUTE_DEVICE_POINTER, 3) \
  X(kAttrHostPointer,    CU_POINTER_ATTRIBUTE_HOST_POINTER, 4) \
  X(kAttrSyncMemops,     CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, 6) \
  X(kAttrBufferId,       CU_POINTER_ATTRIBUTE_BUFFER_ID, 7) \
  X(kAttrIsManaged,      CU_POINTER_ATTRIBUTE_IS_MANAGED, 8) \
  X(kAttrOrdinal,        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, 9) \
  X(kAttrRangeStart,     CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, 11) \
  X(kAttrRangeSize,      CU_POINTER_ATTRIBUTE_RANGE_SIZE, 12) \
  X(kAttrMapped,         CU_POINTER_ATTRIBUTE_MAPPED, 13) \
  X(kAttrPool,           CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE, 17)

#define PTRKIND_EMULATOR_CUDA_13_CONSTANTS(X) \
  X(kAllocationManaged,  CU_MEM_ALLOCATION_TYPE_MANAGED, 2) \
  X(kContextSyncMemops,  CU_CTX_SYNC_MEMOPS, 0x80) \
  X(kGreenDefaultStream, CU_GREEN_CTX_DEFAULT_STREAM, 1) \
  X(kResourceProcessors, CU_DEV_RESOURCE_TYPE_SM, 1) \
  X(kLocationHost,       CU_MEM_LOCATION_TYPE_HOST, 2) \
  X(kLocationThisNuma,   CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT, 4)
// clang-format on

namespace ptrkind::emulator::cuda_like {

PTRKIND_EMULATOR_CUDA_LIKE_CONSTANTS(PTRKIND_EMULATOR_CONSTANT)
PTRKIND_EMULATOR_CUDA_13_CONSTANTS(PTRKIND_EMULATOR_CONSTANT)

constexpr int kInvalidOrdinal = -2;

struct Location {
  int type;
  int id;
};

// How both CUmemAllocationProp and CUmemPoolProps begin.
struct Properties {
  int type;
  unsigned handle_types;
  Location location;
  void *win32_data;
  uint64_t flags;
};

struct AccessDescription {
  Location location;
  int flags;
};

// The devices behind the ordinals: all of them, unless HIP has been told otherwise.
std::vector<int> &visible_devices(Driver driver);
int device_at(Driver driver, int ordinal);  // -1: none
int ordinal_of(Driver driver, int device);
Link link_of(Driver driver);

// The calling thread's. CUDA's driver and its runtime both read it.
struct ContextStack {
  static constexpr int kLimit = 64;
  Resource *entries[kLimit];
  int depth;

  [[nodiscard]] Resource *top() const { return depth > 0 ? entries[depth - 1] : nullptr; }
};
ContextStack &cuda_context_stack();

// A value, and the number of bytes of it that the driver writes. Width 0: nothing is written.
struct Output {
  uint64_t value = 0;
  size_t width = 0;
};
void write_output(void *out, Output output);

// The device address and the host address of a byte in an allocation, or 0.
uintptr_t device_address(const Allocation &allocation, uintptr_t address);
uintptr_t host_address(const Allocation &allocation, uintptr_t address);

// The rest return the driver's code.
int device_name(Driver driver, char *out, int size, int ordinal);
int device_uuid(Driver driver, void *out, int ordinal);
int device_pci_address(Driver driver, char *out, int size, int ordinal);
int device_by_pci_address(Driver driver, int *out, const char *address);
int memory_info(const Resource &context, size_t *free, size_t *total);
int advise(Driver driver, const void *ptr, size_t size);
int can_access_peer(Driver driver, int *out, int ordinal, int peer);
int set_peer_access(Resource *context, int peer_device, bool enabled);

// For a call that frees or unpins. It waits for the work of the memory's context, as the real ones
// do, and so gives up the lock.
int prepare_to_free(Driver driver, const void *ptr);

int allocate_into(void **out, Allocation request, bool with_alias = false);
int allocate_pitched(void **out, size_t *pitch, Allocation row, size_t height);
int register_host(Allocation request, void *ptr, bool with_alias);
int unregister_host(Driver driver, void *ptr);
int host_device_pointer(Driver driver, void **out, void *ptr);
int host_flags(Driver driver, unsigned *out, void *ptr);
int export_memory(Driver driver, IpcHandle *out, void *ptr);
int open_memory(Resource *context, void **out, const IpcHandle &handle);
int close_imported(Driver driver, void *ptr);

int create_in_context(Resource **out, Type type, Resource *context);
int destroy_handle(Driver driver, Type type, Resource *handle);
int load_module(Resource **out, const void *image, Resource *context);
int module_global(Driver driver, void **out, size_t *size, Resource *module, const char *name);
int module_function(Driver driver, const void **out, Resource *module, const char *name);
int refuse_launch(Driver driver, const void *kernel);
void reset_context(Resource *context);

int create_pool(Driver driver, Resource **out, const Properties *properties);
int default_pool(Driver driver, Resource **out, int ordinal);
int allocate_from_pool(Driver driver, void **out, size_t size, Resource *pool);
int set_pool_access(Driver driver, Resource *pool, const AccessDescription *list, size_t count);
int get_pool_access(Driver driver, int *out, Resource *pool, const Location *location);
int set_pool_attribute(Driver driver, Resource *pool, int attribute, const void *value);
int get_pool_attribute(Driver driver, Resource *pool, int attribute, void *out);

int reserve(Driver driver, void **out, size_t size, size_t alignment);
int create_memory(Driver driver, Resource **out, size_t size, const Properties *properties);
int map(Driver driver, void *ptr, size_t size, size_t offset, Resource *physical);
int set_access(Driver driver, void *ptr, size_t size, const AccessDescription *list, size_t count);
int get_access(Driver driver, uint64_t *out, const Location *location, void *ptr);
int retain_memory(Driver driver, Resource **out, void *ptr);
int memory_properties(Driver driver, Properties *out, Resource *physical);
int export_descriptor(Driver driver, int *out, Resource *physical, int handle_type);
int import_descriptor(Driver driver, Resource **out, intptr_t descriptor, int handle_type);

inline int succeeds_if(bool valid) { return valid ? kSuccess : kInvalidValue; }

template <typename T, typename Value>
int put(T *out, Value value) {
  if (out != nullptr) *out = static_cast<T>(value);
  return succeeds_if(out != nullptr);
}

}  // namespace ptrkind::emulator::cuda_like
