// The slices of HIP and HSA that move data. They are the same in HIP 5, 6 and 7.
#pragma once

#include "abi_lists.hpp"

namespace ptrkind::transfer::hip {

using Handle = uint64_t;  // hsa_agent_t and hsa_amd_memory_pool_t

struct PointerInfo {  // the start of hsa_amd_pointer_info_t
  uint32_t size;
  int type;
  void *agentBaseAddress;
  void *hostBaseAddress;
  size_t sizeInBytes;
  void *userData;
  Handle agentOwner;
};

// clang-format off
#define PTRKIND_HIP_TRANSFER_CONSTANTS(X) \
  X(kOutOfMemory, hipErrorOutOfMemory, 2) \
  X(kNotSupported, hipErrorNotSupported, 801) \
  X(kNotRegistered, hipErrorHostMemoryNotRegistered, 713) \
  X(kInferDirection, hipMemcpyDefault, 4) \
  X(kRegisterPortable, hipHostRegisterPortable, 1) \
  X(kCpuDevice, hipCpuDeviceId, -1)

#define PTRKIND_HIP_TRANSFER_REQUIRED(X) \
  X(hipPeekAtLastError, ()) \
  X(hipGetLastError, ()) \
  X(hipGetDevice, (int *)) \
  X(hipSetDevice, (int)) \
  X(hipMemcpy, (void *, const void *, size_t, int)) \
  X(hipStreamSynchronize, (void *)) \
  X(hipHostRegister, (void *, size_t, unsigned)) \
  X(hipHostUnregister, (void *)) \
  X(hipMalloc, (void **, size_t)) \
  X(hipFree, (void *)) \
  X(hipMemPrefetchAsync, (const void *, size_t, int, void *))

#define PTRKIND_HSA_TRANSFER_CONSTANTS(X) \
  X(kOutOfResources, HSA_STATUS_ERROR_OUT_OF_RESOURCES, 0x1008) \
  X(kStopIterating, HSA_STATUS_INFO_BREAK, 1) \
  X(kPointerLocked, HSA_EXT_POINTER_TYPE_LOCKED, 2) \
  X(kPoolSegment, HSA_AMD_MEMORY_POOL_INFO_SEGMENT, 0) \
  X(kSegmentGlobal, HSA_AMD_SEGMENT_GLOBAL, 0) \
  X(kAccessReadWrite, HSA_ACCESS_PERMISSION_RW, 3)

#define PTRKIND_HSA_TRANSFER_REQUIRED(X) \
  X(hsa_memory_copy, (void *, const void *, size_t)) \
  X(hsa_amd_memory_lock, (void *, size_t, Handle *, int, void **)) \
  X(hsa_amd_memory_unlock, (void *)) \
  X(hsa_amd_agent_iterate_memory_pools, (Handle, int (*)(Handle, void *), void *)) \
  X(hsa_amd_memory_pool_get_info, (Handle, int, void *)) \
  X(hsa_amd_memory_pool_allocate, (Handle, size_t, uint32_t, void **)) \
  X(hsa_amd_memory_pool_free, (void *)) \
  X(hsa_amd_pointer_info, (const void *, PointerInfo *, void *(*)(size_t), uint32_t *, Handle **))

// From ROCm 6.
#define PTRKIND_HSA_TRANSFER_OPTIONAL(X) \
  X(hsa_amd_vmem_get_access, (void *, int *, Handle))
// clang-format on

PTRKIND_HIP_TRANSFER_CONSTANTS(PTRKIND_DEFINE_CONSTANT)
PTRKIND_HSA_TRANSFER_CONSTANTS(PTRKIND_DEFINE_CONSTANT)

}  // namespace ptrkind::transfer::hip
