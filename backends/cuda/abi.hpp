// The slice of cuda.h that queries use.
#pragma once

#include "abi_lists.hpp"

// clang-format off
#define PTRKIND_CUDA_CONSTANTS(X) \
  X(kSuccess,            CUDA_SUCCESS, 0) \
  X(kInvalidValue,       CUDA_ERROR_INVALID_VALUE, 1) \
  X(kNotInitialized,     CUDA_ERROR_NOT_INITIALIZED, 3) \
  X(kDeinitialized,      CUDA_ERROR_DEINITIALIZED, 4) \
  X(kStubLibrary,        CUDA_ERROR_STUB_LIBRARY, 34) \
  X(kNoDevice,           CUDA_ERROR_NO_DEVICE, 100) \
  X(kNotPermitted,       CUDA_ERROR_NOT_PERMITTED, 800) \
  X(kSystemNotReady,     CUDA_ERROR_SYSTEM_NOT_READY, 802) \
  X(kNotCompatible,      CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE, 804) \
  X(kDriverMismatch,     CUDA_ERROR_SYSTEM_DRIVER_MISMATCH, 803) \
  X(kTypeHost,           CU_MEMORYTYPE_HOST, 1) \
  X(kTypeDevice,         CU_MEMORYTYPE_DEVICE, 2) \
  X(kPointerContext,     CU_POINTER_ATTRIBUTE_CONTEXT, 1) \
  X(kPointerType,        CU_POINTER_ATTRIBUTE_MEMORY_TYPE, 2) \
  X(kPointerHostAddress, CU_POINTER_ATTRIBUTE_HOST_POINTER, 4) \
  X(kPointerBufferId,    CU_POINTER_ATTRIBUTE_BUFFER_ID, 7) \
  X(kPointerIsManaged,   CU_POINTER_ATTRIBUTE_IS_MANAGED, 8) \
  X(kPointerOrdinal,     CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, 9) \
  X(kPointerLegacyIpc,   CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE, 10) \
  X(kPointerRangeStart,  CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, 11) \
  X(kPointerRangeSize,   CU_POINTER_ATTRIBUTE_RANGE_SIZE, 12) \
  X(kPointerHandleTypes, CU_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES, 14) \
  X(kPointerPool,        CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE, 17) \
  X(kPointerMappingSize, CU_POINTER_ATTRIBUTE_MAPPING_SIZE, 18) \
  X(kPointerMappingBase, CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR, 19) \
  X(kPointerBlockId,     CU_POINTER_ATTRIBUTE_MEMORY_BLOCK_ID, 20) \
  X(kHandleFd,           CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, 1) \
  X(kDeviceIntegrated,   CU_DEVICE_ATTRIBUTE_INTEGRATED, 18) \
  X(kDeviceManaged,      CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY, 83) \
  X(kDevicePageable,     CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS, 88) \
  X(kDeviceConcurrent,   CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS, 89) \
  X(kPeerNativeAtomics,  CU_DEVICE_P2P_ATTRIBUTE_NATIVE_ATOMIC_SUPPORTED, 3)

// Absent from the headers of CUDA 12.0.
#define PTRKIND_CUDA_RECENT_CONSTANTS(X) \
  X(kHandleFabric,       CU_MEM_HANDLE_TYPE_FABRIC, 8) \
  X(kLocationHostNuma,   CU_MEM_LOCATION_TYPE_HOST_NUMA, 3)

#define PTRKIND_CUDA_REQUIRED(X) \
  X(cuPointerGetAttributes, (unsigned, int *, void **, uint64_t))

#define PTRKIND_CUDA_OPTIONAL(X) \
  X(cuInit, (unsigned)) \
  X(cuDriverGetVersion, (int *)) \
  X(cuPointerGetAttribute, (void *, int, uint64_t)) \
  X(cuMemGetAddressRange_v2, (uint64_t *, size_t *, uint64_t)) \
  X(cuMemRetainAllocationHandle, (uint64_t *, void *)) \
  X(cuMemGetAllocationPropertiesFromHandle, (AllocationProperties *, uint64_t)) \
  X(cuMemRelease, (uint64_t)) \
  X(cuDeviceGetCount, (int *)) \
  X(cuDeviceGetName, (char *, int, int)) \
  X(cuDeviceGetUuid_v2, (Uuid *, int)) \
  X(cuDeviceGetPCIBusId, (char *, int, int)) \
  X(cuDeviceGetAttribute, (int *, int, int)) \
  X(cuDeviceCanAccessPeer, (int *, int, int)) \
  X(cuDeviceGetP2PAttribute, (int *, int, int, int))
// clang-format on

namespace ptrkind::cuda {

PTRKIND_CUDA_CONSTANTS(PTRKIND_DEFINE_CONSTANT)
PTRKIND_CUDA_RECENT_CONSTANTS(PTRKIND_DEFINE_CONSTANT)

struct Location {  // CUmemLocation
  int type;
  int id;
};

struct AllocationProperties {  // CUmemAllocationProp
  int type;
  int handle_types;
  Location location;
  void *win32_metadata;
  uint8_t flags[8];
};

struct Uuid {  // CUuuid
  char bytes[16];
};

struct Api {
  void *library = nullptr;
  PTRKIND_CUDA_REQUIRED(PTRKIND_DECLARE_POINTER)
  PTRKIND_CUDA_OPTIONAL(PTRKIND_DECLARE_POINTER)
};

}  // namespace ptrkind::cuda
