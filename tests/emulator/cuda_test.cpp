// What only CUDA has, and the recorded answers of a GPU do not cover.
#include <gtest/gtest.h>

#include <array>

#include "emulator/support.hpp"

namespace ptrkind::testing {
namespace {

class Cuda : public ::testing::Test {
 protected:
  Cuda() { cuda.check("cuCtxSetCurrent", cuda.context(0)); }

  void upload(const Buffer &device, unsigned seed) {
    cuda.check("cuMemcpy", device.data(), pattern(kSize, seed).data(), kSize);
  }

  Driver &cuda = Driver::start(Vendor::cuda);
};

TEST_F(Cuda, SyncMemopsFinishesBlockingCallsOnThatMemory) {
  constexpr int kSyncMemops = 6;
  const Buffer marked = filled(Vendor::cuda, Memory::device, 1);
  const Buffer other = filled(Vendor::cuda, Memory::device, 1);
  upload(marked, 2);
  EXPECT_TRUE(holds(marked, 1));
  const unsigned on = 1;
  cuda.check("cuPointerSetAttribute", &on, kSyncMemops, marked.data());
  EXPECT_TRUE(holds(marked, 2));
  upload(marked, 3);
  upload(other, 3);
  EXPECT_TRUE(holds(marked, 3));
  EXPECT_TRUE(holds(other, 1));
  cuda.check("cuMemsetD8_v2", marked.data(), 0, kSize);
  EXPECT_FALSE(holds(marked, 3));
}

TEST_F(Cuda, SyncMemopsOnAContextCoversAllMemory) {
  constexpr unsigned kSyncMemops = 0x80;
  const Buffer device = filled(Vendor::cuda, Memory::virtual_device, 1);
  cuda.check("cuCtxSetFlags", kSyncMemops);
  upload(device, 2);
  EXPECT_TRUE(holds(device, 2));
}

TEST_F(Cuda, AGreenContextLeavesItsMemoryAndUselessStreamsBehind) {
  alignas(8) std::array<char, 144> processors{};
  void *descriptor = nullptr;
  void *green = nullptr;
  void *context = nullptr;
  cuda.check("cuDeviceGetDevResource", 0, &processors, 1);
  unsigned groups = 1;
  cuda.check("cuDevSmResourceSplitByCount", &processors, &groups, &processors, nullptr, 0, 8);
  cuda.check("cuDevResourceGenerateDesc", &descriptor, &processors, groups);
  cuda.check("cuGreenCtxCreate", &green, descriptor, 0, 1);
  cuda.check("cuCtxFromGreenCtx", &context, green);
  cuda.check("cuCtxSetCurrent", context);

  void *stream = nullptr;
  void *memory = nullptr;
  std::array<void *, 2> owners{};
  cuda.check("cuStreamCreate", &stream, 1);
  cuda.check("cuMemAlloc_v2", &memory, kSize);
  cuda.check("cuStreamGetCtx_v2", stream, owners.data(), &owners[1]);
  EXPECT_EQ(owners, (std::array{cuda.context(0), green}));

  cuda.check("cuGreenCtxDestroy", green);
  EXPECT_EQ(cuda.call("cuStreamQuery", stream), 709);
  EXPECT_EQ(cuda.call("cuStreamDestroy_v2", stream), 709);
  EXPECT_EQ(cuda.call("cuMemFree_v2", memory), 0);
  EXPECT_EQ(counters(Vendor::cuda).contexts_live, 1U);
}

}  // namespace
}  // namespace ptrkind::testing
