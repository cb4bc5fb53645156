// The slice of Level Zero that the emulated driver implements.
#pragma once

#include "testing/emulator/core/ipc.hpp"

// clang-format off
#define PTRKIND_EMULATOR_ZE_CONSTANTS(X) \
  X(kSuccess,            ZE_RESULT_SUCCESS, 0) \
  X(kNotReady,           ZE_RESULT_NOT_READY, 1) \
  X(kDeviceLost,         ZE_RESULT_ERROR_DEVICE_LOST, 0x70000001) \
  X(kOutOfHostMemory,    ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY, 0x70000002) \
  X(kOutOfDeviceMemory,  ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY, 0x70000003) \
  X(kUninitialized,      ZE_RESULT_ERROR_UNINITIALIZED, 0x78000001) \
  X(kUnsupportedVersion, ZE_RESULT_ERROR_UNSUPPORTED_VERSION, 0x78000002) \
  X(kUnsupportedFeature, ZE_RESULT_ERROR_UNSUPPORTED_FEATURE, 0x78000003) \
  X(kInvalidArgument,    ZE_RESULT_ERROR_INVALID_ARGUMENT, 0x78000004) \
  X(kInvalidHandle,      ZE_RESULT_ERROR_INVALID_NULL_HANDLE, 0x78000005) \
  X(kInvalidPointer,     ZE_RESULT_ERROR_INVALID_NULL_POINTER, 0x78000007) \
  X(kInvalidSize,        ZE_RESULT_ERROR_INVALID_SIZE, 0x78000008) \
  X(kUnsupportedSize,    ZE_RESULT_ERROR_UNSUPPORTED_SIZE, 0x78000009) \
  X(kUnsupportedAlign,   ZE_RESULT_ERROR_UNSUPPORTED_ALIGNMENT, 0x7800000a) \
  X(kInvalidSignal,      ZE_RESULT_ERROR_INVALID_SYNCHRONIZATION_OBJECT, 0x7800000b) \
  X(kUnknownError,       ZE_RESULT_ERROR_UNKNOWN, 0x7ffffffe) \
  X(kInitGpu,            ZE_INIT_FLAG_GPU_ONLY, 1) \
  X(kGpu,                ZE_DEVICE_TYPE_GPU, 1) \
  X(kIsSubdevice,        ZE_DEVICE_PROPERTY_FLAG_SUBDEVICE, 2) \
  X(kCapReadWrite,       ZE_MEMORY_ACCESS_CAP_FLAG_RW, 1) \
  X(kStypePeerBandwidth, ZE_STRUCTURE_TYPE_DEVICE_P2P_BANDWIDTH_EXP_PROPERTIES, 0x2000a) \
  X(kPeerAccess,         ZE_DEVICE_P2P_PROPERTY_FLAG_ACCESS, 1) \
  X(kPeerAtomics,        ZE_DEVICE_P2P_PROPERTY_FLAG_ATOMICS, 2) \
  X(kQueueComputes,      ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE, 1) \
  X(kQueueCopies,        ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COPY, 2) \
  X(kModeSynchronous,    ZE_COMMAND_QUEUE_MODE_SYNCHRONOUS, 1) \
  X(kFenceSignaled,      ZE_FENCE_FLAG_SIGNALED, 1) \
  X(kPoolIsShared,       ZE_EVENT_POOL_FLAG_IPC, 2) \
  X(kAccessNone,         ZE_MEMORY_ACCESS_ATTRIBUTE_NONE, 0) \
  X(kAccessReadWrite,    ZE_MEMORY_ACCESS_ATTRIBUTE_READWRITE, 1) \
  X(kStypeImportFd,      ZE_STRUCTURE_TYPE_EXTERNAL_MEMORY_IMPORT_FD, 0x19) \
  X(kStypeExportFd,      ZE_STRUCTURE_TYPE_EXTERNAL_MEMORY_EXPORT_FD, 0x1a) \
  X(kExternalDmaBuf,     ZE_EXTERNAL_MEMORY_TYPE_FLAG_DMA_BUF, 2) \
  X(kIpcMemory,          ZE_IPC_PROPERTY_FLAG_MEMORY, 1) \
  X(kIpcEventPool,       ZE_IPC_PROPERTY_FLAG_EVENT_POOL, 2) \
  X(kTypeUnknown,        ZE_MEMORY_TYPE_UNKNOWN, 0) \
  X(kTypeHost,           ZE_MEMORY_TYPE_HOST, 1) \
  X(kTypeDevice,         ZE_MEMORY_TYPE_DEVICE, 2) \
  X(kTypeShared,         ZE_MEMORY_TYPE_SHARED, 3)

#define PTRKIND_EMULATOR_ZE_RECENT_CONSTANTS(X) \
  X(kAddressNotFound,    ZE_RESULT_ERROR_ADDRESS_NOT_FOUND, 0x78000021) \
  X(kTypeHostImported,   ZE_MEMORY_TYPE_HOST_IMPORTED, 4) \
  X(kPhysicalOnHost,     ZE_PHYSICAL_MEM_FLAG_ALLOCATE_ON_HOST, 2) \
  X(kStypeSystemMapping, ZE_STRUCTURE_TYPE_EXTERNAL_MEMMAP_SYSMEM_EXT_DESC, 0x20037)

// X(table, function, the table's member, its index, the minor version that added it, parameters)
#define PTRKIND_EMULATOR_ZE_FUNCTIONS(X) \
  X(global, zeInit, pfnInit, 0, 0, (uint32_t flags)) \
  X(global, zeInitDrivers, pfnInitDrivers, 1, 10, (uint32_t *count, Handle *out, const Description *description)) \
  X(driver, zeDriverGet, pfnGet, 0, 0, (uint32_t *count, Handle *out)) \
  X(driver, zeDriverGetApiVersion, pfnGetApiVersion, 1, 0, (Handle driver, int *out)) \
  X(driver, zeDriverGetProperties, pfnGetProperties, 2, 0, (Handle driver, DriverProperties *out)) \
  X(driver, zeDriverGetIpcProperties, pfnGetIpcProperties, 3, 0, (Handle driver, Description *out)) \
  X(driver, zeDriverGetExtensionProperties, pfnGetExtensionProperties, 4, 0, (Handle driver, uint32_t *count, void *out)) \
  X(driver, zeDriverGetExtensionFunctionAddress, pfnGetExtensionFunctionAddress, 5, 1, (Handle driver, const char *name, void **out)) \
  X(driver, zeDriverGetLastErrorDescription, pfnGetLastErrorDescription, 6, 6, (Handle driver, const char **out)) \
  X(device, zeDeviceGet, pfnGet, 0, 0, (Handle driver, uint32_t *count, Handle *out)) \
  X(device, zeDeviceGetSubDevices, pfnGetSubDevices, 1, 0, (Handle device, uint32_t *count, Handle *out)) \
  X(device, zeDeviceGetProperties, pfnGetProperties, 2, 0, (Handle device, DeviceProperties *out)) \
  X(device, zeDeviceGetComputeProperties, pfnGetComputeProperties, 3, 0, (Handle device, ComputeProperties *out)) \
  X(device, zeDeviceGetCommandQueueGroupProperties, pfnGetCommandQueueGroupProperties, 5, 0, (Handle device, uint32_t *count, QueueGroup *out)) \
  X(device, zeDeviceGetMemoryProperties, pfnGetMemoryProperties, 6, 0, (Handle device, uint32_t *count, MemoryProperties *out)) \
  X(device, zeDeviceGetMemoryAccessProperties, pfnGetMemoryAccessProperties, 7, 0, (Handle device, AccessProperties *out)) \
  X(device, zeDeviceGetExternalMemoryProperties, pfnGetExternalMemoryProperties, 10, 0, (Handle device, ExternalProperties *out)) \
  X(device, zeDeviceGetP2PProperties, pfnGetP2PProperties, 11, 0, (Handle device, Handle peer, Description *out)) \
  X(device, zeDeviceCanAccessPeer, pfnCanAccessPeer, 12, 0, (Handle device, Handle peer, uint8_t *out)) \
  X(device, zeDeviceGetStatus, pfnGetStatus, 13, 0, (Handle device)) \
  X(device, zeDevicePciGetPropertiesExt, pfnPciGetPropertiesExt, 17, 3, (Handle device, PciProperties *out)) \
  X(context, zeContextCreate, pfnCreate, 0, 0, (Handle driver, const Description *description, Resource **out)) \
  X(context, zeContextDestroy, pfnDestroy, 1, 0, (Resource *context)) \
  X(context, zeContextGetStatus, pfnGetStatus, 2, 0, (Resource *context)) \
  X(context, zeContextMakeMemoryResident, pfnMakeMemoryResident, 4, 0, (Resource *context, Handle device, void *ptr, size_t size)) \
  X(context, zeContextEvictMemory, pfnEvictMemory, 5, 0, (Resource *context, Handle device, void *ptr, size_t size)) \
  X(context, zeContextCreateEx, pfnCreateEx, 8, 1, (Handle driver, const Description *description, uint32_t count, Handle *devices, Resource **out)) \
  X(mem, zeMemAllocShared, pfnAllocShared, 0, 0, (Resource *context, const Description *on_device, const Description *on_host, size_t size, size_t alignment, Handle device, void **out)) \
  X(mem, zeMemAllocDevice, pfnAllocDevice, 1, 0, (Resource *context, const Description *description, size_t size, size_t alignment, Handle device, void **out)) \
  X(mem, zeMemAllocHost, pfnAllocHost, 2, 0, (Resource *context, const Description *description, size_t size, size_t alignment, void **out)) \
  X(mem, zeMemFree, pfnFree, 3, 0, (Resource *context, void *ptr)) \
  X(mem, zeMemGetAllocProperties, pfnGetAllocProperties, 4, 0, (Resource *context, const void *ptr, AllocationProperties *out, Handle *device)) \
  X(mem, zeMemGetAddressRange, pfnGetAddressRange, 5, 0, (Resource *context, const void *ptr, void **base, size_t *size)) \
  X(mem, zeMemGetIpcHandle, pfnGetIpcHandle, 6, 0, (Resource *context, const void *ptr, void *out)) \
  X(mem, zeMemOpenIpcHandle, pfnOpenIpcHandle, 7, 0, (Resource *context, Handle device, IpcHandle handle, uint32_t flags, void **out)) \
  X(mem, zeMemCloseIpcHandle, pfnCloseIpcHandle, 8, 0, (Resource *context, const void *ptr)) \
  X(mem, zeMemFreeExt, pfnFreeExt, 9, 3, (Resource *context, const Description *description, void *ptr)) \
  X(mem, zeMemPutIpcHandle, pfnPutIpcHandle, 10, 6, (Resource *context, IpcHandle handle)) \
  X(virtual_mem, zeVirtualMemReserve, pfnReserve, 0, 0, (Resource *context, const void *hint, size_t size, void **out)) \
  X(virtual_mem, zeVirtualMemFree, pfnFree, 1, 0, (Resource *context, const void *ptr, size_t size)) \
  X(virtual_mem, zeVirtualMemQueryPageSize, pfnQueryPageSize, 2, 0, (Resource *context, Handle device, size_t size, size_t *out)) \
  X(virtual_mem, zeVirtualMemMap, pfnMap, 3, 0, (Resource *context, const void *ptr, size_t size, Resource *physical, size_t offset, int access)) \
  X(virtual_mem, zeVirtualMemUnmap, pfnUnmap, 4, 0, (Resource *context, const void *ptr, size_t size)) \
  X(virtual_mem, zeVirtualMemSetAccessAttribute, pfnSetAccessAttribute, 5, 0, (Resource *context, const void *ptr, size_t size, int access)) \
  X(virtual_mem, zeVirtualMemGetAccessAttribute, pfnGetAccessAttribute, 6, 0, (Resource *context, const void *ptr, size_t size, int *access, size_t *extent)) \
  X(physical_mem, zePhysicalMemCreate, pfnCreate, 0, 0, (Resource *context, Handle device, const PhysicalDescription *description, Resource **out)) \
  X(physical_mem, zePhysicalMemDestroy, pfnDestroy, 1, 0, (Resource *context, Resource *physical)) \
  X(command_list, zeCommandListCreate, pfnCreate, 0, 0, (Resource *context, Handle device, const ListDescription *description, Resource **out)) \
  X(command_list, zeCommandListCreateImmediate, pfnCreateImmediate, 1, 0, (Resource *context, Handle device, const QueueDescription *description, Resource **out)) \
  X(command_list, zeCommandListDestroy, pfnDestroy, 2, 0, (Resource *list)) \
  X(command_list, zeCommandListClose, pfnClose, 3, 0, (Resource *list)) \
  X(command_list, zeCommandListReset, pfnReset, 4, 0, (Resource *list)) \
  X(command_list, zeCommandListAppendBarrier, pfnAppendBarrier, 6, 0, (Resource *list, Resource *signal, uint32_t wait_count, Resource **waits)) \
  X(command_list, zeCommandListAppendMemoryRangesBarrier, pfnAppendMemoryRangesBarrier, 7, 0, (Resource *list, uint32_t count, const size_t *sizes, const void **ranges, Resource *signal, uint32_t wait_count, Resource **waits)) \
  X(command_list, zeCommandListAppendMemoryCopy, pfnAppendMemoryCopy, 8, 0, (Resource *list, uintptr_t dst, uintptr_t src, size_t size, Resource *signal, uint32_t wait_count, Resource **waits)) \
  X(command_list, zeCommandListAppendMemoryFill, pfnAppendMemoryFill, 9, 0, (Resource *list, uintptr_t dst, const void *pattern, size_t pattern_size, size_t size, Resource *signal, uint32_t wait_count, Resource **waits)) \
  X(command_list, zeCommandListAppendMemoryCopyRegion, pfnAppendMemoryCopyRegion, 10, 0, (Resource *list, uintptr_t dst, const Region *dst_region, uint32_t dst_pitch, uint32_t dst_slice, uintptr_t src, const Region *src_region, uint32_t src_pitch, uint32_t src_slice, Resource *signal, uint32_t wait_count, Resource **waits)) \
  X(command_list, zeCommandListAppendMemoryPrefetch, pfnAppendMemoryPrefetch, 16, 0, (Resource *list, const void *ptr, size_t size)) \
  X(command_list, zeCommandListAppendMemAdvise, pfnAppendMemAdvise, 17, 0, (Resource *list, Handle device, const void *ptr, size_t size, int advice)) \
  X(command_list, zeCommandListAppendSignalEvent, pfnAppendSignalEvent, 18, 0, (Resource *list, Resource *event)) \
  X(command_list, zeCommandListAppendWaitOnEvents, pfnAppendWaitOnEvents, 19, 0, (Resource *list, uint32_t wait_count, Resource **waits)) \
  X(command_list, zeCommandListAppendEventReset, pfnAppendEventReset, 20, 0, (Resource *list, Resource *event)) \
  X(command_list, zeCommandListAppendLaunchKernel, pfnAppendLaunchKernel, 22, 0, (Resource *list, Resource *kernel, const void *groups, Resource *signal, uint32_t wait_count, Resource **waits)) \
  X(command_list, zeCommandListAppendLaunchCooperativeKernel, pfnAppendLaunchCooperativeKernel, 23, 0, (Resource *list, Resource *kernel, const void *groups, Resource *signal, uint32_t wait_count, Resource **waits)) \
  X(command_list, zeCommandListHostSynchronize, pfnHostSynchronize, 28, 6, (Resource *list, uint64_t timeout)) \
  X(command_queue, zeCommandQueueCreate, pfnCreate, 0, 0, (Resource *context, Handle device, const QueueDescription *description, Resource **out)) \
  X(command_queue, zeCommandQueueDestroy, pfnDestroy, 1, 0, (Resource *queue)) \
  X(command_queue, zeCommandQueueExecuteCommandLists, pfnExecuteCommandLists, 2, 0, (Resource *queue, uint32_t count, Resource **lists, Resource *fence)) \
  X(command_queue, zeCommandQueueSynchronize, pfnSynchronize, 3, 0, (Resource *queue, uint64_t timeout)) \
  X(fence, zeFenceCreate, pfnCreate, 0, 0, (Resource *queue, const Description *description, Resource **out)) \
  X(fence, zeFenceDestroy, pfnDestroy, 1, 0, (Resource *fence)) \
  X(fence, zeFenceHostSynchronize, pfnHostSynchronize, 2, 0, (Resource *fence, uint64_t timeout)) \
  X(fence, zeFenceQueryStatus, pfnQueryStatus, 3, 0, (Resource *fence)) \
  X(fence, zeFenceReset, pfnReset, 4, 0, (Resource *fence)) \
  X(event_pool, zeEventPoolCreate, pfnCreate, 0, 0, (Resource *context, const EventPoolDescription *description, uint32_t device_count, Handle *devices, Resource **out)) \
  X(event_pool, zeEventPoolDestroy, pfnDestroy, 1, 0, (Resource *pool)) \
  X(event_pool, zeEventPoolGetIpcHandle, pfnGetIpcHandle, 2, 0, (Resource *pool, void *out)) \
  X(event_pool, zeEventPoolOpenIpcHandle, pfnOpenIpcHandle, 3, 0, (Resource *context, IpcHandle handle, Resource **out)) \
  X(event_pool, zeEventPoolCloseIpcHandle, pfnCloseIpcHandle, 4, 0, (Resource *pool)) \
  X(event, zeEventCreate, pfnCreate, 0, 0, (Resource *pool, const EventDescription *description, Resource **out)) \
  X(event, zeEventDestroy, pfnDestroy, 1, 0, (Resource *event)) \
  X(event, zeEventHostSignal, pfnHostSignal, 2, 0, (Resource *event)) \
  X(event, zeEventHostSynchronize, pfnHostSynchronize, 3, 0, (Resource *event, uint64_t timeout)) \
  X(event, zeEventQueryStatus, pfnQueryStatus, 4, 0, (Resource *event)) \
  X(event, zeEventHostReset, pfnHostReset, 5, 0, (Resource *event)) \
  X(kernel, zeKernelCreate, pfnCreate, 0, 0, (Resource *module, const KernelDescription *description, Resource **out)) \
  X(kernel, zeKernelDestroy, pfnDestroy, 1, 0, (Resource *kernel)) \
  X(kernel, zeKernelSetGroupSize, pfnSetGroupSize, 3, 0, (Resource *kernel, uint32_t x, uint32_t y, uint32_t z)) \
  X(kernel, zeKernelSuggestGroupSize, pfnSuggestGroupSize, 4, 0, (Resource *kernel, uint32_t x, uint32_t y, uint32_t z, uint32_t *out_x, uint32_t *out_y, uint32_t *out_z)) \
  X(kernel, zeKernelSetArgumentValue, pfnSetArgumentValue, 6, 0, (Resource *kernel, uint32_t index, size_t size, const void *value)) \
  X(kernel, zeKernelSetIndirectAccess, pfnSetIndirectAccess, 7, 0, (Resource *kernel, uint32_t flags)) \
  X(module_build_log, zeModuleBuildLogDestroy, pfnDestroy, 0, 0, (Resource *log)) \
  X(module_build_log, zeModuleBuildLogGetString, pfnGetString, 1, 0, (Resource *log, size_t *size, char *out)) \
  X(module, zeModuleCreate, pfnCreate, 0, 0, (Resource *context, Handle device, const void *description, Resource **out, Resource **log)) \
  X(module, zeModuleDestroy, pfnDestroy, 1, 0, (Resource *module)) \
  X(module, zeModuleGetGlobalPointer, pfnGetGlobalPointer, 4, 0, (Resource *module, const char *name, size_t *size, void **out))
// clang-format on

namespace ptrkind::emulator::ze {

PTRKIND_EMULATOR_ZE_CONSTANTS(PTRKIND_EMULATOR_CONSTANT)
PTRKIND_EMULATOR_ZE_RECENT_CONSTANTS(PTRKIND_EMULATOR_CONSTANT)

// Of a driver or a device.
using Handle = Resource *;

// Every descriptor that has only flags.
struct Description {
  int stype;
  const void *next;
  uint32_t flags;
};

struct SystemMapping {
  int stype;
  const void *next;
  void *memory;
  uint64_t size;
};

struct PhysicalDescription {
  int stype;
  const void *next;
  uint32_t flags;
  size_t size;
};

struct QueueDescription {
  int stype;
  const void *next;
  uint32_t ordinal;
  uint32_t index;
  uint32_t flags;
  int mode;
  int priority;
};

struct ListDescription {
  int stype;
  const void *next;
  uint32_t ordinal;
  uint32_t flags;
};

struct EventPoolDescription {
  int stype;
  const void *next;
  uint32_t flags;
  uint32_t count;
};

struct EventDescription {
  int stype;
  const void *next;
  uint32_t index;
  uint32_t scopes[2];
};

struct KernelDescription {
  int stype;
  const void *next;
  uint32_t flags;
  const char *name;
};

// Of an import, or of an export.
struct ExternalDescriptor {
  int stype;
  const void *next;
  uint32_t flags;
  int descriptor;
};

struct ExternalProperties {
  int stype;
  void *next;
  uint32_t memory_import;
  uint32_t memory_export;
  uint32_t images[2];
};

struct ComputeProperties {
  int stype;
  void *next;
  uint32_t max_group_size[4];  // in all, then in each dimension
  uint32_t max_groups[3];
  uint32_t local_memory;
  uint32_t subgroup_count;
  uint32_t subgroup_sizes[8];
};

struct MemoryProperties {
  int stype;
  void *next;
  uint32_t flags;
  uint32_t clock_rate;
  uint32_t bus_width;
  uint64_t size;
  char name[256];
};

struct Region {
  uint32_t x;
  uint32_t y;
  uint32_t z;
  uint32_t width;
  uint32_t height;
  uint32_t depth;
};

struct QueueGroup {
  int stype;
  void *next;
  uint32_t flags;
  size_t max_fill_pattern;
  uint32_t queues;
};

struct DriverProperties {
  int stype;
  void *next;
  uint8_t uuid[16];
  uint32_t version;
};

struct DeviceProperties {
  int stype;
  void *next;
  int type;
  uint32_t vendor_id;
  uint32_t device_id;
  uint32_t flags;
  uint32_t subdevice_id;
  uint32_t clock_rate;
  uint64_t max_allocation;
  uint32_t unreported[12];
  uint8_t uuid[16];
  char name[256];
};

struct AccessProperties {
  int stype;
  void *next;
  uint32_t host;
  uint32_t device;
  uint32_t shared_single_device;
  uint32_t shared_cross_device;
  uint32_t shared_system;
};

struct PciProperties {
  int stype;
  void *next;
  uint32_t address[4];
  int32_t generation;
  int32_t width;
  int64_t bandwidth;
};

struct AllocationProperties {
  int stype;
  void *next;
  int type;
  uint64_t id;
  uint64_t page_size;
};

}  // namespace ptrkind::emulator::ze
