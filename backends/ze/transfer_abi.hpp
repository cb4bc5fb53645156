// The slice of Level Zero that moves data.
#pragma once

#include "ze/abi.hpp"

namespace ptrkind::transfer::ze {

using ptrkind::ze::AllocationProperties;
using ptrkind::ze::ContextDescription;
using ptrkind::ze::kMaxDevices;
using ptrkind::ze::kTypeUnknown;

struct QueueDescription {  // ze_command_queue_desc_t
  int stype;
  const void *next;
  uint32_t ordinal;
  uint32_t index;
  uint32_t flags;
  int mode;
  int priority;
};

struct DeviceMemoryDescription {  // ze_device_mem_alloc_desc_t
  int stype;
  const void *next;
  uint32_t flags;
  uint32_t ordinal;
};

struct PeerProperties {  // ze_device_p2p_properties_t
  int stype;
  void *next;
  uint32_t flags;
};

struct PeerBandwidth {  // ze_device_p2p_bandwidth_exp_properties_t
  int stype;
  const void *next;
  uint32_t logical;
  uint32_t physical;
  uint32_t unused[4];
};

// clang-format off
#define PTRKIND_ZE_TRANSFER_CONSTANTS(X) \
  X(kOutOfDeviceMemory, ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY, 0x70000003) \
  X(kInvalidArgument, ZE_RESULT_ERROR_INVALID_ARGUMENT, 0x78000004) \
  X(kUnsupportedFeature, ZE_RESULT_ERROR_UNSUPPORTED_FEATURE, 0x78000003) \
  X(kStypePeer, ZE_STRUCTURE_TYPE_DEVICE_P2P_PROPERTIES, 0xb) \
  X(kStypePeerBandwidth, ZE_STRUCTURE_TYPE_DEVICE_P2P_BANDWIDTH_EXP_PROPERTIES, 0x2000a) \
  X(kStypeQueue, ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC, 0xe) \
  X(kStypeDeviceMemory, ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC, 0x15) \
  X(kSynchronous, ZE_COMMAND_QUEUE_MODE_SYNCHRONOUS, 1)

#define PTRKIND_ZE_TRANSFER_REQUIRED(X) \
  X(zeDriverGetExtensionFunctionAddress, (void *, const char *, void **)) \
  X(zeDeviceCanAccessPeer, (void *, void *, uint8_t *)) \
  X(zeDeviceGetP2PProperties, (void *, void *, PeerProperties *)) \
  X(zeContextCreate, (void *, const ContextDescription *, void **)) \
  X(zeContextDestroy, (void *)) \
  X(zeCommandListCreateImmediate, (void *, void *, const QueueDescription *, void **)) \
  X(zeCommandListDestroy, (void *)) \
  X(zeCommandListAppendMemoryCopy, (void *, void *, const void *, size_t, void *, uint32_t, void **)) \
  X(zeCommandListAppendMemoryPrefetch, (void *, const void *, size_t)) \
  X(zeMemAllocDevice, (void *, const DeviceMemoryDescription *, size_t, size_t, void *, void **)) \
  X(zeMemFree, (void *, void *)) \
  X(zeMemGetAllocProperties, (void *, const void *, AllocationProperties *, void **))
// clang-format on

PTRKIND_ZE_TRANSFER_CONSTANTS(PTRKIND_DEFINE_CONSTANT)

// Intel's extension, which the loader does not export.
constexpr char kImportName[] = "zexDriverImportExternalPointer";
constexpr char kReleaseImportName[] = "zexDriverReleaseImportedPointer";
using Import = int(void *driver, void *ptr, size_t size);
using ReleaseImport = int(void *driver, void *ptr);

}  // namespace ptrkind::transfer::ze
