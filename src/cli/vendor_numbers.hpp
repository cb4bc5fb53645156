// The vendors' numbers and layouts that the command uses. It keeps its own, since it checks the
// library. A test compares them with the SDKs.
#pragma once

#include <cstdint>

namespace ptrkind::cli {

// CUDA and HIP agree on these.
namespace cuda_like {

constexpr int kNoDevice = 100;
constexpr int kInvalidDevice = 101;
constexpr int kCaptureGlobal = 0;
constexpr int kStreamNonBlocking = 1;

constexpr int kPointerContext = 1;
constexpr int kPointerMemoryType = 2;
constexpr int kPointerHostPointer = 4;
constexpr int kPointerSyncMemops = 6;
constexpr int kPointerBufferId = 7;
constexpr int kPointerIsManaged = 8;
constexpr int kPointerOrdinal = 9;
constexpr int kPointerRangeStart = 11;
constexpr int kPointerRangeSize = 12;
constexpr int kPointerMapped = 13;
constexpr int kPointerHandleTypes = 14;
constexpr int kPointerPool = 17;

}  // namespace cuda_like

namespace cuda {

constexpr int kStubLibrary = 34;
constexpr int kPointerMappingSize = 18;
constexpr int kPointerMappingBase = 19;
constexpr int kPointerBlockId = 20;

}  // namespace cuda

namespace hip {

// The weights of a version's parts, in what hipRuntimeGetVersion gives.
constexpr int kVersionMajorUnit = 10000000;
constexpr int kVersionMinorUnit = 100000;

struct PointerAttributes {  // hipPointerAttribute_t
  int type;
  int device;
  void *device_pointer;
  void *host_pointer;
  int is_managed;
  unsigned allocation_flags;
};

}  // namespace hip

namespace hsa {

constexpr int kOutOfResources = 0x1008;
constexpr int kSystemSvmSupported = 0x201;
constexpr int kTypeUnknown = 0;
constexpr int kTypeGraphics = 3;
constexpr int kTypeIpc = 4;

struct PointerInfo {  // hsa_amd_pointer_info_t
  std::uint32_t own_size = sizeof(PointerInfo);
  int type = kTypeUnknown;
  void *agent_base = nullptr;
  void *host_base = nullptr;
  std::uint64_t size = 0;
  void *user_data = nullptr;
  std::uint64_t owner = 0;
  std::uint32_t global_flags = 0;
};

}  // namespace hsa

namespace ze {

constexpr int kUninitialized = 0x78000001;
constexpr int kApiVersion13 = 0x10003;
constexpr int kStypeAllocationProperties = 0x17;
constexpr int kTypeUnknown = 0;
constexpr int kTypeShared = 3;

struct AllocationProperties {  // ze_memory_allocation_properties_t
  int stype = kStypeAllocationProperties;
  void *next = nullptr;
  int type = kTypeUnknown;
  std::uint64_t id = 0;
  std::uint64_t page_size = 0;
};

}  // namespace ze

}  // namespace ptrkind::cli
