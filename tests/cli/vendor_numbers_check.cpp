// Compiles only if the command's numbers and layouts are those of the SDKs that are present.
#include "cli/vendor_numbers.hpp"
#include "declarations/check.hpp"

#define SAME(ours, theirs) CHECK_CONSTANT(ours, theirs, ours)

// `prefix` is CU or HIP.
#define SAME_POINTER_ATTRIBUTES(prefix)                                                 \
  SAME(cuda_like::kPointerContext, prefix##_POINTER_ATTRIBUTE_CONTEXT)                  \
  SAME(cuda_like::kPointerMemoryType, prefix##_POINTER_ATTRIBUTE_MEMORY_TYPE)           \
  SAME(cuda_like::kPointerHostPointer, prefix##_POINTER_ATTRIBUTE_HOST_POINTER)         \
  SAME(cuda_like::kPointerSyncMemops, prefix##_POINTER_ATTRIBUTE_SYNC_MEMOPS)           \
  SAME(cuda_like::kPointerBufferId, prefix##_POINTER_ATTRIBUTE_BUFFER_ID)               \
  SAME(cuda_like::kPointerIsManaged, prefix##_POINTER_ATTRIBUTE_IS_MANAGED)             \
  SAME(cuda_like::kPointerOrdinal, prefix##_POINTER_ATTRIBUTE_DEVICE_ORDINAL)           \
  SAME(cuda_like::kPointerRangeStart, prefix##_POINTER_ATTRIBUTE_RANGE_START_ADDR)      \
  SAME(cuda_like::kPointerRangeSize, prefix##_POINTER_ATTRIBUTE_RANGE_SIZE)             \
  SAME(cuda_like::kPointerMapped, prefix##_POINTER_ATTRIBUTE_MAPPED)                    \
  SAME(cuda_like::kPointerHandleTypes, prefix##_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES) \
  SAME(cuda_like::kPointerPool, prefix##_POINTER_ATTRIBUTE_MEMPOOL_HANDLE)

#if __has_include(<cuda.h>)
#include <cuda.h>
namespace ptrkind::cli {
SAME_POINTER_ATTRIBUTES(CU)
SAME(cuda_like::kNoDevice, CUDA_ERROR_NO_DEVICE)
SAME(cuda_like::kCaptureGlobal, CU_STREAM_CAPTURE_MODE_GLOBAL)
SAME(cuda_like::kStreamNonBlocking, CU_STREAM_NON_BLOCKING)
SAME(cuda::kStubLibrary, CUDA_ERROR_STUB_LIBRARY)
#if CUDA_VERSION >= 12000
SAME(cuda::kPointerMappingSize, CU_POINTER_ATTRIBUTE_MAPPING_SIZE)
SAME(cuda::kPointerMappingBase, CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR)
SAME(cuda::kPointerBlockId, CU_POINTER_ATTRIBUTE_MEMORY_BLOCK_ID)
#endif
}  // namespace ptrkind::cli
#endif

#if __has_include(<hip/hip_runtime_api.h>)
#include <hip/hip_runtime_api.h>
namespace ptrkind::cli {
SAME_POINTER_ATTRIBUTES(HIP)
SAME(cuda_like::kNoDevice, hipErrorNoDevice)
SAME(cuda_like::kInvalidDevice, hipErrorInvalidDevice)
SAME(cuda_like::kCaptureGlobal, hipStreamCaptureModeGlobal)
SAME(cuda_like::kStreamNonBlocking, hipStreamNonBlocking)
SAME(HIP_VERSION_MAJOR, HIP_VERSION / hip::kVersionMajorUnit)
SAME(HIP_VERSION_MINOR, HIP_VERSION % hip::kVersionMajorUnit / hip::kVersionMinorUnit)
CHECK_SIZE(hip::PointerAttributes, hipPointerAttribute_t)
CHECK_MEMBER(hip::PointerAttributes, device, hipPointerAttribute_t, device)
CHECK_MEMBER(hip::PointerAttributes, host_pointer, hipPointerAttribute_t, hostPointer)
CHECK_MEMBER(hip::PointerAttributes, is_managed, hipPointerAttribute_t, isManaged)
}  // namespace ptrkind::cli
#endif

#if __has_include(<hsa/hsa_ext_amd.h>)
#include <hsa/hsa_ext_amd.h>
namespace ptrkind::cli {
SAME(hsa::kOutOfResources, HSA_STATUS_ERROR_OUT_OF_RESOURCES)
SAME(hsa::kSystemSvmSupported, HSA_AMD_SYSTEM_INFO_SVM_SUPPORTED)
SAME(hsa::kTypeUnknown, HSA_EXT_POINTER_TYPE_UNKNOWN)
SAME(hsa::kTypeGraphics, HSA_EXT_POINTER_TYPE_GRAPHICS)
SAME(hsa::kTypeIpc, HSA_EXT_POINTER_TYPE_IPC)
CHECK_MEMBER(hsa::PointerInfo, host_base, hsa_amd_pointer_info_t, hostBaseAddress)
CHECK_MEMBER(hsa::PointerInfo, size, hsa_amd_pointer_info_t, sizeInBytes)
CHECK_MEMBER(hsa::PointerInfo, owner, hsa_amd_pointer_info_t, agentOwner)
CHECK_MEMBER(hsa::PointerInfo, global_flags, hsa_amd_pointer_info_t, global_flags)
}  // namespace ptrkind::cli
#endif

#if __has_include(<level_zero/ze_api.h>)
#include <level_zero/ze_api.h>
namespace ptrkind::cli {
SAME(ze::kUninitialized, ZE_RESULT_ERROR_UNINITIALIZED)
SAME(ze::kApiVersion13, ZE_API_VERSION_1_3)
SAME(ze::kStypeAllocationProperties, ZE_STRUCTURE_TYPE_MEMORY_ALLOCATION_PROPERTIES)
SAME(ze::kTypeUnknown, ZE_MEMORY_TYPE_UNKNOWN)
SAME(ze::kTypeShared, ZE_MEMORY_TYPE_SHARED)
CHECK_SIZE(ze::AllocationProperties, ze_memory_allocation_properties_t)
CHECK_MEMBER(ze::AllocationProperties, type, ze_memory_allocation_properties_t, type)
CHECK_MEMBER(ze::AllocationProperties, id, ze_memory_allocation_properties_t, id)
}  // namespace ptrkind::cli
#endif
