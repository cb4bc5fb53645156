// Compiles only if the numbers and layouts that buffers use are those of the SDKs that are present.
#include "testing/vendor_abi.hpp"

#define SAME(ours, theirs) static_assert(static_cast<long>(ours) == static_cast<long>(theirs))
#define SAME_PLACE(Ours, ours, Theirs, theirs) SAME(offsetof(Ours, ours), offsetof(Theirs, theirs))

using namespace ptrkind::testing::detail;

#if __has_include(<cuda.h>)
#include <cuda.h>
namespace check_cuda {
using namespace vendor_abi::cuda_like;
SAME(kPortable, CU_MEMHOSTALLOC_PORTABLE);
SAME(kPortable, CU_MEMHOSTREGISTER_PORTABLE);
SAME(kMapped, CU_MEMHOSTALLOC_DEVICEMAP);
SAME(kMapped, CU_MEMHOSTREGISTER_DEVICEMAP);
SAME(kWriteCombined, CU_MEMHOSTALLOC_WRITECOMBINED);
SAME(kAttachGlobal, CU_MEM_ATTACH_GLOBAL);
SAME(kLazyPeerAccess, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS);
SAME(kPinnedType, CU_MEM_ALLOCATION_TYPE_PINNED);
SAME(kOnDevice, CU_MEM_LOCATION_TYPE_DEVICE);
SAME(kReadWrite, CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
SAME(vendor_abi::cuda::kStreamNonBlocking, CU_STREAM_NON_BLOCKING);
SAME(vendor_abi::cuda::kCaptureGlobal, CU_STREAM_CAPTURE_MODE_GLOBAL);
SAME(sizeof(IpcHandle), sizeof(CUipcMemHandle));
SAME(sizeof(Properties), sizeof(CUmemPoolProps));
SAME_PLACE(Properties, location_type, CUmemPoolProps, location.type);
SAME_PLACE(Properties, location_id, CUmemAllocationProp, location.id);
SAME(sizeof(Access), sizeof(CUmemAccessDesc));
SAME_PLACE(Access, flags, CUmemAccessDesc, flags);
#if CUDA_VERSION >= 13000
SAME(kManagedType, CU_MEM_ALLOCATION_TYPE_MANAGED);
SAME(vendor_abi::cuda::kOnNumaNode, CU_MEM_LOCATION_TYPE_HOST_NUMA);
#endif
}  // namespace check_cuda
#endif

#if __has_include(<hip/hip_runtime_api.h>)
#include <hip/hip_runtime_api.h>
namespace check_hip {
using namespace vendor_abi::cuda_like;
using namespace vendor_abi::hip;
SAME(kPortable, hipHostMallocPortable);
SAME(kPortable, hipHostRegisterPortable);
SAME(kMapped, hipHostMallocMapped);
SAME(kMapped, hipHostRegisterMapped);
SAME(kWriteCombined, hipHostMallocWriteCombined);
SAME(kAttachGlobal, hipMemAttachGlobal);
SAME(kPinnedType, hipMemAllocationTypePinned);
SAME(kOnDevice, hipMemLocationTypeDevice);
SAME(kReadWrite, hipMemAccessFlagsProtReadWrite);
SAME(kFineGrained, hipDeviceMallocFinegrained);
SAME(kInferDirection, hipMemcpyDefault);
SAME(sizeof(IpcHandle), sizeof(hipIpcMemHandle_t));
SAME(sizeof(Properties), sizeof(hipMemPoolProps));
SAME_PLACE(Properties, location_type, hipMemPoolProps, location.type);
SAME(sizeof(Access), sizeof(hipMemAccessDesc));
#if HIP_VERSION >= 50300000  // 5.2 has another layout, in which ours is invalid: no virtual memory.
SAME_PLACE(Properties, location_id, hipMemAllocationProp, location.id);
#endif
}  // namespace check_hip
#endif

#if __has_include(<hsa/hsa_ext_amd.h>)
#include <hsa/hsa_ext_amd.h>
namespace check_hsa {
using namespace vendor_abi::hsa;
SAME(kAgentDeviceType, HSA_AGENT_INFO_DEVICE);
SAME(kAgentBdf, HSA_AMD_AGENT_INFO_BDFID);
SAME(kAgentDomain, HSA_AMD_AGENT_INFO_DOMAIN);
SAME(kAgentUuid, HSA_AMD_AGENT_INFO_UUID);
SAME(kCpu, HSA_DEVICE_TYPE_CPU);
SAME(kGpu, HSA_DEVICE_TYPE_GPU);
SAME(kPoolSegment, HSA_AMD_MEMORY_POOL_INFO_SEGMENT);
SAME(kPoolGlobalFlags, HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS);
SAME(kPoolGranule, HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_GRANULE);
SAME(kGlobalSegment, HSA_AMD_SEGMENT_GLOBAL);
SAME(kFineGrained, HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED);
SAME(kCoarseGrained, HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED);
SAME(kReadWrite, HSA_ACCESS_PERMISSION_RW);
#if HSA_AMD_INTERFACE_VERSION_MINOR >= 6
SAME(kAgentMemoryProperties, HSA_AMD_AGENT_INFO_MEMORY_PROPERTIES);
SAME(kApuBit, HSA_AMD_MEMORY_PROPERTY_AGENT_IS_APU);
SAME(kPinnedType, MEMORY_TYPE_PINNED);
SAME(sizeof(Access), sizeof(hsa_amd_memory_access_desc_t));
SAME_PLACE(Access, agent, hsa_amd_memory_access_desc_t, agent_handle);
#endif
}  // namespace check_hsa
#endif

#if __has_include(<level_zero/ze_api.h>)
#include <level_zero/ze_api.h>
namespace check_ze {
using namespace vendor_abi::ze;
SAME(kGpuOnly, ZE_INIT_FLAG_GPU_ONLY);
SAME(kContextDesc, ZE_STRUCTURE_TYPE_CONTEXT_DESC);
SAME(kQueueDesc, ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC);
SAME(kDeviceAllocDesc, ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC);
SAME(kHostAllocDesc, ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC);
SAME(kPhysicalDesc, ZE_STRUCTURE_TYPE_PHYSICAL_MEM_DESC);
SAME(kWriteCombined, ZE_HOST_MEM_ALLOC_FLAG_BIAS_WRITE_COMBINED);
SAME(kSynchronous, ZE_COMMAND_QUEUE_MODE_SYNCHRONOUS);
SAME(kReadWrite, ZE_MEMORY_ACCESS_ATTRIBUTE_READWRITE);
SAME(sizeof(IpcHandle), sizeof(ze_ipc_mem_handle_t));
SAME(sizeof(Desc<Flags>), sizeof(ze_device_mem_alloc_desc_t));
SAME_PLACE(Desc<Flags>, fields.flags, ze_host_mem_alloc_desc_t, flags);
SAME(sizeof(Desc<Queue>), sizeof(ze_command_queue_desc_t));
SAME_PLACE(Desc<Queue>, fields.mode, ze_command_queue_desc_t, mode);
SAME_PLACE(Desc<Physical>, fields.size, ze_physical_mem_desc_t, size);
#ifdef ZE_EXTERNAL_MEMORY_MAPPING_EXT_NAME
SAME(kOnHost, ZE_PHYSICAL_MEM_FLAG_ALLOCATE_ON_HOST);
SAME(kSystemMemoryDesc, ZE_STRUCTURE_TYPE_EXTERNAL_MEMMAP_SYSMEM_EXT_DESC);
SAME_PLACE(Desc<SystemMemory>, fields.size, ze_external_memmap_sysmem_ext_desc_t, size);
#endif
}  // namespace check_ze
#endif
