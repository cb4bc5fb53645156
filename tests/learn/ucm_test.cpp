// Learning under the real UCM.
#include <sys/shm.h>

#include <atomic>
#include <cstdlib>
#include <thread>

#include <ptrkind/interop/ucm.h>

#include "learn/support.hpp"

extern "C" ptrkind_status unwatch_from_c(), first_watch(), first_unwatch(), second_watch(),
    second_unwatch();

namespace ptrkind::testing {
namespace {

bool is_kept(const void *ptr) { return ptrkind_detail_page(ptr) != 0; }

class Ucm : public ::testing::Test {
  void SetUp() override {
    Driver::start(Vendor::cuda);
    ASSERT_OK(ptrkind_ucm_watch());
    ASSERT_NE(ptrkind_covered_events() & PTRKIND_EVENTS_MAPPINGS, 0U);
  }
};

TEST_F(Ucm, EndsAHostPageInEveryWayThatItCanGo) {
  const auto expect_ended = [](const char *how, void *ptr, const std::function<void()> &end) {
    ASSERT_TRUE(learns(ptr)) << how;
    end();
    EXPECT_FALSE(is_kept(ptr)) << how;
  };
  void *ptr = malloc(64 * kMiB);
  expect_ended("free", ptr, [&] { free(ptr); });
  ptr = map_pages(kPage);
  expect_ended("MAP_FIXED", ptr, [&] {
    EXPECT_EQ(mmap(ptr, kPage, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0), ptr);
  });
  void *target = map_pages(kPage);
  expect_ended("mremap", ptr, [&] {
    EXPECT_EQ(mremap(ptr, kPage, kPage, MREMAP_MAYMOVE | MREMAP_FIXED, target), target);
  });
  expect_ended("munmap", target, [&] { munmap(target, kPage); });
  const int segment = shmget(IPC_PRIVATE, kPage, 0600);
  ptr = shmat(segment, nullptr, 0);
  shmctl(segment, IPC_RMID, nullptr);
  expect_ended("shmdt", ptr, [&] { shmdt(ptr); });
}

TEST_F(Ucm, LearnsAnotherThreadsMallocAndTellsSubscribers) {
  void *small = nullptr;
  std::thread([&] { small = malloc(64); }).join();
  EXPECT_TRUE(learns(small));
  char *array = map_pages(kMiB);
  EXPECT_TRUE(learns(array + kPage));
  Endings endings;
  munmap(array, kMiB);
  EXPECT_THAT(endings.take(), ::testing::Contains(::testing::Pair(array, kMiB)));
}

TEST_F(Ucm, ForgetsAPageThatWentUnseenOnceItIsMappedAgain) {
  char *page = map_pages(kPage);
  ASSERT_TRUE(learns(page));
  ucm_orig_munmap(page, kPage);
  ASSERT_EQ(mmap(page, kPage, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), page);
  EXPECT_FALSE(is_kept(page));
}

TEST_F(Ucm, NestsAcrossFiles) {
  ASSERT_OK(ptrkind_ucm_watch());
  ASSERT_OK(ptrkind_ucm_unwatch());
  EXPECT_TRUE(learns(unproven_host()));
  ASSERT_OK(unwatch_from_c());
  EXPECT_FALSE(learns(unproven_host()));
  EXPECT_EQ(ptrkind_ucm_unwatch(), PTRKIND_ERROR_NOT_FOUND);
  ASSERT_OK(ptrkind_ucm_watch());
  EXPECT_TRUE(learns(unproven_host()));
}

TEST_F(Ucm, TakesRocmMemoryFromHsasOwnCallback) {
  Buffer device(Vendor::hip7, Memory::device);
  ASSERT_TRUE(learns(device.data()));
  device.free();
  EXPECT_FALSE(ptrkind_is_device(device.data()));
}

TEST_F(Ucm, GoesOnForOneLibraryWhenAnotherUnwatches) {
  ASSERT_OK(ptrkind_ucm_unwatch());
  ASSERT_OK(first_watch());
  ASSERT_OK(second_watch());
  ASSERT_OK(first_unwatch());
  char *page = map_pages(kPage);
  ASSERT_TRUE(learns(page));
  munmap(page, kPage);
  EXPECT_FALSE(is_kept(page));
  ASSERT_OK(second_unwatch());
  EXPECT_EQ(ptrkind_covered_events(), 0U);
}

TEST_F(Ucm, CanBeStoppedAndStartedInAChildThatInheritsItsLock) {
  static std::atomic<bool> is_in_handler{false};
  static std::atomic<bool> has_forked{false};
  static thread_local bool holds_on = false;
  const auto hold = [](ucm_event_type_t, ucm_event_t *, void *) {
    if (holds_on) is_in_handler = true;
    while (holds_on && !has_forked) std::this_thread::yield();
  };
  ASSERT_EQ(ucm_set_event_handler(UCM_EVENT_VM_UNMAPPED, 0, hold, nullptr), UCS_OK);
  std::thread unmapper([page = map_pages(kPage)] {
    holds_on = true;
    munmap(page, kPage);
  });
  while (!is_in_handler) std::this_thread::yield();
  in_child([] {
    alarm(10);
    EXPECT_OK(ptrkind_ucm_unwatch());
    EXPECT_OK(ptrkind_ucm_watch());
    EXPECT_NE(ptrkind_covered_events() & PTRKIND_EVENTS_MAPPINGS, 0U);
  });
  has_forked = true;
  unmapper.join();
}

// These are UCX_MEM_CUDA_HOOK_MODE=none and reloc.
TEST(UcmWithoutPatchesInCuda, ClaimsNoCudaEventsAndIsStillRight) {
  for (const ucm_mmap_hook_mode_t mode : {UCM_MMAP_HOOK_NONE, UCM_MMAP_HOOK_RELOC}) {
    in_child([mode] {
      ucm_global_opts.cuda_hook_modes = 1 << mode;
      Buffer device(Vendor::cuda, Memory::device, 2 * kMiB);
      ASSERT_OK(ptrkind_ucm_watch());
      EXPECT_EQ(ptrkind_covered_events(), PTRKIND_EVENTS_MAPPINGS | PTRKIND_EVENTS_FROM_DRIVERS);
      EXPECT_TRUE(learns(device.data()));
      device.free();
      const Buffer successor(Vendor::cuda, Memory::pinned, 2 * kMiB);
      ASSERT_EQ(successor.data(), device.data());
      EXPECT_TRUE(ptrkind_is_host(successor.data()));
    });
  }
}

TEST(UcmWithNoHooks, StartsNothing) {
  ucm_global_opts.enable_events = 0;
  EXPECT_EQ(ptrkind_ucm_watch(), PTRKIND_ERROR_UNSUPPORTED);
  EXPECT_EQ(ptrkind_covered_events(), 0U);
}

TEST(UcmWithCudaHooks, LearnsDeviceMemoryUntilItIsFreed) {
  Driver &cuda = Driver::start(Vendor::cuda);
  ASSERT_NE(dlopen((emulator_directory() + "/libcudart.so.13").c_str(), RTLD_NOW), nullptr)
      << dlerror();
  ASSERT_OK(ptrkind_ucm_watch());
  ASSERT_NE(ptrkind_covered_events() & PTRKIND_EVENTS_CUDA, 0U);
  void *device = nullptr;
  cuda.check("cuCtxSetCurrent", cuda.context(0));
  cuda.check("cuMemAlloc_v2", &device, kMiB);
  ASSERT_TRUE(learns(device));
  cuda.check("cuMemFree_v2", device);
  const Buffer successor(Vendor::cuda, Memory::pinned, kMiB);
  EXPECT_EQ(successor.data(), device);
  EXPECT_THAT(successor, IsClassifiedLike(successor));
}

}  // namespace
}  // namespace ptrkind::testing
