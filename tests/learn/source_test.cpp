// Learning under a source that the test plays itself.
#include <random>

#include "learn/support.hpp"
#include "query/reservation.hpp"

namespace ptrkind::testing {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::Pair;
using ::testing::Truly;

constexpr ptrkind_events kEverything =
    PTRKIND_EVENTS_MAPPINGS | PTRKIND_EVENTS_CUDA | PTRKIND_EVENTS_HIP | PTRKIND_EVENTS_ZE;

TEST(NoSource, LearnsNothing) {
  EXPECT_FALSE(learns(Buffer(Vendor::cuda, Memory::device).data()));
  EXPECT_FALSE(learns(unproven_host()));
  ptrkind_invalidate(nullptr, SIZE_MAX);
}

TEST(Sources, NestAndRefuseWhatIsNoEvent) {
  EXPECT_EQ(ptrkind_start_source(0), PTRKIND_ERROR_INVALID_ARGUMENT);
  EXPECT_EQ(ptrkind_start_source(0x80), PTRKIND_ERROR_INVALID_ARGUMENT);
  EXPECT_EQ(ptrkind_stop_source(PTRKIND_EVENTS_CUDA), PTRKIND_ERROR_NOT_FOUND);
  const Buffer device(Vendor::cuda, Memory::device);
  ASSERT_OK(ptrkind_start_source(PTRKIND_EVENTS_MAPPINGS));
  ptrkind_is_device(device.data());
  EXPECT_EQ(basis_of(device.data()), PTRKIND_BASIS_DRIVER);  // It has no record.
  ASSERT_OK(ptrkind_start_source(kEverything));
  EXPECT_TRUE(learns(device.data()));
  ASSERT_OK(ptrkind_stop_source(PTRKIND_EVENTS_MAPPINGS));
  EXPECT_EQ(ptrkind_covered_events(), kEverything);
  EXPECT_TRUE(learns(unproven_host()));
  Endings endings;
  ASSERT_OK(ptrkind_stop_source(kEverything));
  const std::vector<Endings::Ending> heard = endings.take();
  EXPECT_THAT(heard, Contains(Pair(device.data(), device.size())));
  EXPECT_THAT(heard, Contains(Truly([](Endings::Ending ending) {
                return address_of(unproven_host()) - address_of(ending.first) < ending.second;
              })));
  EXPECT_EQ(ptrkind_covered_events(), 0U);
  EXPECT_FALSE(learns(device.data()));
  EXPECT_FALSE(learns(unproven_host()));
}

class Learning : public VendorTest {
  void SetUp() override {
    driver();
    ASSERT_OK(ptrkind_start_source(kEverything));
  }
};

TEST_P(Learning, KeepsADeviceAllocationUntilAnyOfItsBytesEnds) {
  const Buffer device = buffer(Memory::device, 3 * kPage + 256, 1);
  EXPECT_TRUE(ptrkind_is_device(device.data()));
  const uint64_t calls = driver_calls();
  EXPECT_TRUE(ptrkind_is_device(device.at(device.size() - 1)));
  EXPECT_EQ(device.mismatch(coarse_at(device.data())), "");
  EXPECT_EQ(driver_calls(), calls);
  const ptrkind_allocation was = allocation_at(device.data());
  Endings endings;
  ptrkind_invalidate(device.at(kPage), 1);
  EXPECT_THAT(endings.take(), ElementsAre(Pair(was.base, was.size)));
  EXPECT_EQ(basis_of(device.data()), PTRKIND_BASIS_DRIVER);
  EXPECT_EQ(ptrkind_detail_page(device.at(kPage)), 0U);
}

TEST_P(Learning, KeepsNoBoundsOrIdThatAnUnreportedFreeWouldFalsify) {
  const Buffer neighbour = buffer(Memory::device, 512);
  Buffer freed = buffer(Memory::device, 512);
  ASSERT_TRUE(learns(freed.data()));
  freed.free();
  const Buffer successor = buffer(Memory::device, 256);
  ASSERT_EQ(successor.data(), freed.data());
  EXPECT_EQ(allocation_at(successor.data()).size, 256U);
}

// As after cuMemFreeAsync_ptsz or a reset, which UCM does not report.
TEST_P(Learning, SeesPinnedMemoryTakeThePlaceOfAnUnreportedFree) {
  Buffer freed = buffer(Memory::device, 2 * kMiB);
  ASSERT_TRUE(learns(freed.data()));
  freed.free();
  const Buffer successor = buffer(Memory::pinned, 2 * kMiB);
  ASSERT_EQ(successor.data(), freed.data());
  EXPECT_TRUE(predicates_match(successor.data(), successor.truth().attr));
}

// As when libfabric or Open MPI has written over UCM's patches.
TEST_P(Learning, SeesDeviceMemoryTakeThePlaceOfAnArrayThoughTheSourceIsSilent) {
  const FreedArray array;
  const Buffer device = buffer(Memory::device, FreedArray::kSuccessor);
  ASSERT_TRUE(array.had(device));
  EXPECT_TRUE(predicates_match(device.at(device.size() / 2), device.truth().attr));
}

TEST_P(Learning, KeepsNothingOfAnEmptyReservation) {
  const Reservation reservation(vendor(), 1);
  EXPECT_FALSE(learns(reservation.slot(0)));
}

TEST_P(Learning, AnswersAHostPageWithNoDriverUntilItEnds) {
  char *array = map_pages(4 * kPage);
  ASSERT_TRUE(learns(array + kPage));
  const uint64_t calls = driver_calls();
  ptrkind_attr attr;
  EXPECT_OK(ptrkind_query_coarse(array + kPage + 1, &attr));
  EXPECT_TRUE(ptrkind_is_cpu_accessible(array + kPage + 2));
  EXPECT_TRUE(vendor() == Vendor::ze || ptrkind_is_host(array + kPage));
  EXPECT_EQ(driver_calls(), calls);
  Endings endings;
  ptrkind_invalidate(array, 4 * kPage);
  EXPECT_THAT(endings.take(), ElementsAre(Pair(array, 4 * kPage)));
  EXPECT_FALSE(ptrkind_detail_surely_cpu(array + kPage));
  ptrkind_invalidate(array, 4 * kPage);
  EXPECT_THAT(endings.take(), IsEmpty());
}

TEST_P(Learning, NeverTouchesATrackedRange) {
  const Buffer device = buffer(Memory::device, 4 * kPage);
  ASSERT_TRUE(learns(device.data()));
  ASSERT_OK(ptrkind_track(device.at(kPage), kPage));
  ASSERT_OK(ptrkind_track(unproven_host(), kMiB));
  ptrkind_invalidate(nullptr, SIZE_MAX);
  EXPECT_EQ(basis_of(device.at(kPage)), PTRKIND_BASIS_TRACKED);
  EXPECT_TRUE(ptrkind_detail_surely_cpu(unproven_host()));
  ASSERT_OK(ptrkind_untrack(device.at(kPage), kPage));
  EXPECT_EQ(basis_of(device.at(kPage)), PTRKIND_BASIS_DRIVER);
}

TEST_P(Learning, LeavesAChildNothing) {
  const Buffer device = buffer(Memory::device, 4 * kPage);
  ASSERT_TRUE(learns(device.data()) && learns(unproven_host()));
  in_child([&] {
    expect_unknown(device.at(2 * kPage), PTRKIND_ERROR_FORKED);
    EXPECT_FALSE(ptrkind_detail_surely_cpu(unproven_host()));
    ptrkind_invalidate(nullptr, SIZE_MAX);
  });
  EXPECT_EQ(basis_of(device.data()), PTRKIND_BASIS_LEARNT);
}

PTRKIND_INSTANTIATE(Learning, gpu_vendors());

TEST(LearntHostPage, SettlesNoMoreThanTheProof) {
  Driver &cuda = Driver::start(Vendor::cuda);
  ASSERT_OK(ptrkind_start_source(kEverything));
  char *page = map_pages(kPage);
  ASSERT_TRUE(learns(page));
  cuda.check("cuCtxSetCurrent", cuda.context(0));
  cuda.check("cuMemHostRegister_v2", page, kPage, 0);
  EXPECT_THAT(page, HasKind(PTRKIND_KIND_PINNED));
  Driver::start(Vendor::ze);
  const Meter ze(Vendor::ze);
  EXPECT_TRUE(ptrkind_is_host(page));
  EXPECT_NE(ze.read().calls, 0U);
}

TEST(LearntHostPage, GivesWayToADeclaration) {
  Driver::start(Vendor::cuda);
  ASSERT_OK(ptrkind_start_source(kEverything));
  char *page = map_pages(kPage);
  ASSERT_TRUE(learns(page));
  ASSERT_OK(ptrkind_declare(page + 8, 8,
                            ptrkind_attr_make(PTRKIND_KIND_DEVICE, PTRKIND_BACKEND_OTHER, 0)));
  EXPECT_FALSE(learns(page));
  EXPECT_TRUE(ptrkind_is_device(page + 8));
}

TEST(LearntHostPage, IsNeverOneThatHsaKnows) {
  ASSERT_TRUE(ptrkind_emulator_set_release("rocm-6.3"));
  const Reservation reservation(Vendor::hip6, 1);
  ASSERT_OK(ptrkind_start_source(kEverything));
  EXPECT_FALSE(learns(reservation.slot(0)));
}

TEST(LearntAllocations, AreForgottenPastTheBound) {
  Driver &cuda = Driver::start(Vendor::cuda);
  cuda.check("cuCtxSetCurrent", cuda.context(0));
  ASSERT_OK(ptrkind_start_source(kEverything));
  Endings endings;
  std::vector<void *> blocks(PTRKIND_MAX_LEARNT_ALLOCATIONS + 1);
  for (void *&block : blocks) {
    cuda.check("cuMemAlloc_v2", &block, 256);
    ASSERT_TRUE(ptrkind_is_device(block));
  }
  EXPECT_EQ(endings.take().size(), size_t{PTRKIND_MAX_LEARNT_ALLOCATIONS});
  EXPECT_EQ(basis_of(blocks.front()), PTRKIND_BASIS_DRIVER);
  EXPECT_EQ(basis_of(blocks.back()), PTRKIND_BASIS_LEARNT);
}

TEST(Audit, ReportsASourceThatMissedAnEvent) {
  setenv("PTRKIND_AUDIT", "1", 1);
  Buffer device(Vendor::cuda, Memory::device);
  ASSERT_OK(ptrkind_start_source(kEverything));
  ASSERT_TRUE(learns(device.data()));
  device.free();
  ::testing::internal::CaptureStderr();
  EXPECT_FALSE(ptrkind_is_device(device.data()));
  EXPECT_THAT(::testing::internal::GetCapturedStderr(),
              ::testing::HasSubstr("a learnt answer says device"));
}

// The model is the buffers' own truth. The emulators give a freed address to the next allocation.
TEST(LearningModel, AgreesAtEveryStep) {
  ASSERT_OK(ptrkind_start_source(kEverything));
  std::vector<MemoryCase> cases = ordinary_cases();
  cases.push_back({Vendor::host, Memory::mapped});
  std::mt19937_64 random(5);
  std::vector<Buffer> live;
  size_t learnt = 0;
  for (int step = 0; step < 4000 && !HasFailure(); ++step) {
    Buffer made(cases[random() % cases.size()], 1 + random() % (5 * kPage));
    ptrkind_invalidate(made.data(), made.size());
    live.push_back(std::move(made));
    for (const Buffer &buffer : live) {
      const void *ptr = buffer.at(random() % buffer.size());
      const bool is_tracked = random() % 16 == 0 && ptrkind_track(ptr, 1) == PTRKIND_OK;
      EXPECT_EQ(ptrkind_is_device(ptr), ptrkind_attr_is_device(buffer.truth().attr));
      EXPECT_EQ(ptrkind_is_host(ptr), ptrkind_attr_is_host(buffer.truth().attr));
      EXPECT_EQ(buffer.mismatch(attr_at(ptr)), "");
      learnt += basis_of(ptr) == PTRKIND_BASIS_LEARNT ? 1U : 0U;
      EXPECT_TRUE(!is_tracked || ptrkind_untrack(ptr, 1) == PTRKIND_OK);
    }
    if (live.size() < 12) continue;
    std::swap(live[random() % live.size()], live.back());
    ptrkind_invalidate(live.back().data(), live.back().size());
    live.pop_back();
  }
  EXPECT_GT(learnt, 4000U);
}

}  // namespace
}  // namespace ptrkind::testing
