// Applications that include the real HIP and HSA headers and are linked to the emulated runtimes.
#include <gtest/gtest.h>
#include <hip/hip_runtime_api.h>
#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>

#include <vector>

#include <ptrkind/testing/emulation.hpp>

#include "applications/answers.hpp"

namespace ptrkind::testing {
namespace {

constexpr size_t kSize = 5000;

template <class Handle>
hsa_status_t collect(Handle handle, void *list) {
  static_cast<std::vector<Handle> *>(list)->push_back(handle);
  return HSA_STATUS_SUCCESS;
}

TEST(HipApplication, EachAllocatorGivesItsKind) {
  void *device = nullptr;
  void *pooled = nullptr;
  void *pinned = nullptr;
  void *managed = nullptr;
  ASSERT_SUCCEEDS(hipSetDevice(1));
  ASSERT_SUCCEEDS(hipMalloc(&device, kSize));
  ASSERT_SUCCEEDS(hipMallocAsync(&pooled, kSize, nullptr));
  ASSERT_SUCCEEDS(hipHostMalloc(&pinned, kSize, hipHostMallocPortable));
  ASSERT_SUCCEEDS(hipMallocManaged(&managed, kSize, hipMemAttachGlobal));
  EXPECT_EQ(answer(device), "hip device 1");
  EXPECT_EQ(answer(pooled), "hip device 1");
  EXPECT_EQ(answer(pinned), "hip pinned");
  EXPECT_EQ(answer(managed), "hip managed");
  ASSERT_SUCCEEDS(hipFree(device));
  EXPECT_EQ(answer(device), plain_host());
}

TEST(HipApplication, TheEmulatorAnswersInTheHeadersNumbering) {
  void *device = nullptr;
  ASSERT_SUCCEEDS(hipMalloc(&device, kSize));
  int type = -1;
  ASSERT_SUCCEEDS(hipPointerGetAttribute(&type, HIP_POINTER_ATTRIBUTE_MEMORY_TYPE, device));
  EXPECT_EQ(type, hipMemoryTypeDevice);
}

TEST(HipApplication, ASizeAboveFourGibibytesIsNotTruncated) {
  constexpr size_t kHuge = (size_t{4} << 30) + 256;
  void *device = nullptr;
  ASSERT_SUCCEEDS(hipMalloc(&device, kHuge));
  size_t truncated = 0;
  ASSERT_SUCCEEDS(hipPointerGetAttribute(&truncated, HIP_POINTER_ATTRIBUTE_RANGE_SIZE, device));
  EXPECT_EQ(truncated, 256U);
  EXPECT_EQ(allocation_at(device).size, kHuge);
}

TEST(HipApplication, APendingErrorSurvivesQueries) {
  void *pinned = nullptr;
  ASSERT_SUCCEEDS(hipHostMalloc(&pinned, kSize, 0));
  ASSERT_EQ(hipSetDevice(99), hipErrorInvalidDevice);
  EXPECT_EQ(answer(unproven_host_memory().data()), plain_host());
  EXPECT_EQ(answer(pinned), "hip pinned");
  EXPECT_EQ(hipGetLastError(), hipErrorInvalidDevice);
}

TEST(HsaApplication, PoolMemoryIsClassifiedWithoutStartingHip) {
  ASSERT_SUCCEEDS(hsa_init());
  std::vector<hsa_agent_t> agents;
  ASSERT_SUCCEEDS(hsa_iterate_agents(collect<hsa_agent_t>, &agents));
  std::vector<hsa_amd_memory_pool_t> pools;
  ASSERT_SUCCEEDS(
      hsa_amd_agent_iterate_memory_pools(agents.back(), collect<hsa_amd_memory_pool_t>, &pools));
  void *memory = nullptr;
  ASSERT_SUCCEEDS(hsa_amd_memory_pool_allocate(pools.back(), kSize, 0, &memory));

  const Meter hip(Vendor::hip5);
  EXPECT_EQ(answer(memory), "hip device 1");
  EXPECT_EQ(hip.read().calls, 0U);
}

}  // namespace
}  // namespace ptrkind::testing
