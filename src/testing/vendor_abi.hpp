// The vendors' numbers and layouts that allocating needs. A test checks them against the SDKs.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace ptrkind::testing::detail {

// The same for CUDA, HIP and Level Zero, and passed by value.
struct IpcHandle {
  std::array<char, 64> bytes;
};

namespace vendor_abi::cuda_like {

constexpr unsigned kPortable = 1;
constexpr unsigned kMapped = 2;
constexpr unsigned kWriteCombined = 4;
constexpr unsigned kAttachGlobal = 1;
constexpr unsigned kLazyPeerAccess = 1;
constexpr int kPinnedType = 1;
constexpr int kManagedType = 2;
constexpr int kOnDevice = 1;
constexpr int kReadWrite = 3;

// The start of both a pool's and a physical allocation's properties. The rest is zero.
struct alignas(8) Properties {
  int type;
  int handle_types;
  int location_type;
  int location_id;
  std::array<char, 72> rest;
};

struct Access {
  int location_type;
  int location_id;
  int flags;
};

}  // namespace vendor_abi::cuda_like

namespace vendor_abi::cuda {
constexpr int kOnNumaNode = 3;
constexpr int kConcurrentManaged = 89;
constexpr unsigned kStreamNonBlocking = 1;
constexpr int kCaptureGlobal = 0;
}  // namespace vendor_abi::cuda

namespace vendor_abi::hip {
constexpr int kOnHost = 2;
constexpr unsigned kFineGrained = 1;
constexpr int kInferDirection = 4;
}  // namespace vendor_abi::hip

namespace vendor_abi::hsa {

constexpr int kAgentDeviceType = 17;
constexpr int kAgentBdf = 0xA006;
constexpr int kAgentDomain = 0xA00F;
constexpr int kAgentUuid = 0xA011;
constexpr int kAgentMemoryProperties = 0xA114;
constexpr unsigned kApuBit = 1;  // The header writes it as (1 << 0), but it is a bit's index.
constexpr int kCpu = 0;
constexpr int kGpu = 1;
constexpr int kPoolSegment = 0;
constexpr int kPoolGlobalFlags = 1;
constexpr int kPoolGranule = 6;
constexpr int kGlobalSegment = 0;
constexpr unsigned kFineGrained = 2;
constexpr unsigned kCoarseGrained = 4;
constexpr int kPinnedType = 1;
constexpr int kReadWrite = 3;

constexpr std::size_t kPage = 4096;

struct PointerInfo {
  std::uint32_t size = sizeof(PointerInfo);
  int type = 0;
  std::array<void *, 4> rest{};
  void *owner = nullptr;
};

struct Access {
  int permissions;
  void *agent;
};

}  // namespace vendor_abi::hsa

namespace vendor_abi::ze {

constexpr int kGpuOnly = 1;
constexpr int kContextDesc = 0xd;
constexpr int kQueueDesc = 0xe;
constexpr int kDeviceAllocDesc = 0x15;
constexpr int kHostAllocDesc = 0x16;
constexpr int kPhysicalDesc = 0x20;
constexpr int kSystemMemoryDesc = 0x20037;
constexpr std::uint32_t kWriteCombined = 4;
constexpr std::uint32_t kOnHost = 2;
constexpr std::uint32_t kSynchronous = 1;
constexpr int kReadWrite = 1;

// Every descriptor is a type, a chain and some fields.
template <class Fields>
struct Desc {
  int stype;
  const void *next;
  Fields fields;
};

struct Flags {
  std::uint32_t flags, ordinal;
};
struct Queue {
  std::uint32_t ordinal, index, flags, mode, priority;
};
struct Physical {
  std::uint32_t flags;
  std::size_t size;
};
struct SystemMemory {
  void *data;
  std::uint64_t size;
};

}  // namespace vendor_abi::ze

}  // namespace ptrkind::testing::detail
