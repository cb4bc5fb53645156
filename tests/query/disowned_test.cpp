// Memory that CUDA's driver disowns, or cannot be asked about, with and without the watch.
#include <ptrkind/testing/cuda.hpp>

#include "query/support.hpp"

namespace ptrkind::testing {
namespace {

class Disowned : public ::testing::TestWithParam<bool> {
  void SetUp() override {
    Driver::start(Vendor::cuda);
    EXPECT_TRUE(!GetParam() || ptrkind_watch() == PTRKIND_OK);
  }
};

TEST_P(Disowned, AKernelsHeapIsNeverHost) {
  const KernelAllocation heap;
  EXPECT_EQ(expect_unknown(heap.data(), PTRKIND_ERROR_UNCONFIRMED).backend, PTRKIND_BACKEND_CUDA);
}

TEST_P(Disowned, AGraphsAllocationIsNeverHostAndHasItsOwnBoundsOnceLaunched) {
  GraphAllocation graph(50 * kMiB, 0,
                        [](void *ptr) { expect_unknown(ptr, PTRKIND_ERROR_UNCONFIRMED); });
  expect_unknown(graph.data(), PTRKIND_ERROR_UNCONFIRMED);
  graph.launch();
  const ptrkind_allocation allocation = allocation_at(offset_by(graph.data(), 40 * kMiB));
  EXPECT_EQ(allocation.base, graph.data());
  EXPECT_EQ(allocation.size, 50 * kMiB);
  ptrkind_attr attr;
  EXPECT_OK(ptrkind_query_range(graph.data(), 50 * kMiB, &attr));
  EXPECT_TRUE(ptrkind_is_device(graph.data()));
  graph.trim();
  EXPECT_FALSE(ptrkind_is_cpu_accessible(graph.data()));
  EXPECT_EQ(ptrkind_query_attr(graph.data(), &attr), PTRKIND_ERROR_UNCONFIRMED);
}

TEST_P(Disowned, TheProgramsOwnMemoryAtALowAddressIsHost) {
  void *low = mmap(pointer_to(0x110f00000000), kMiB, PROT_READ | PROT_WRITE,
                   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  expect_plain_host(low);
  *static_cast<char *>(low) = 1;
  expect_plain_host(low);
}

TEST_P(Disowned, InAHostFunctionOrdinaryMemoryIsHostAndTheRestUnknown) {
  Driver &cuda = Driver::start(Vendor::cuda);
  const Buffer device(Vendor::cuda, Memory::device);
  static bool has_run = false;
  void (*const ask)(void *) = [](void *ptr) {
    expect_plain_host(unproven_host());
    EXPECT_EQ(ptrkind_attr_vendor_code(expect_unknown(ptr, PTRKIND_ERROR_DRIVER_FAILED)), 800);
    has_run = true;
  };
  cuda.check("cuCtxSetCurrent", cuda.context(0));
  cuda.check("cuLaunchHostFunc", nullptr, ask, device.data());
  cuda.check("cuStreamSynchronize", nullptr);
  EXPECT_TRUE(has_run);
}

INSTANTIATE_TEST_SUITE_P(Cuda, Disowned, ::testing::Bool(),
                         [](const auto &watch) { return watch.param ? "watched" : "unwatched"; });

TEST(DisownedUnderTheWatch, TheSlackOfDeviceMemoryIsNeverHost) {
  const Buffer earlier(Vendor::cuda, Memory::device, 512);
  ASSERT_OK(ptrkind_watch());
  const Buffer later(Vendor::cuda, Memory::device, 100 * kMiB + 512);
  for (const Buffer *buffer : {&earlier, &later}) {
    expect_unknown(buffer->at(buffer->size() + kMiB), PTRKIND_ERROR_UNCONFIRMED);
  }
}

}  // namespace
}  // namespace ptrkind::testing
