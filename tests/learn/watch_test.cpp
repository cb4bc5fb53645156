// Starting and stopping the watch, its hooks, and its check of its own premise.
#include <csignal>
#include <mutex>
#include <thread>

#include "learn/slots.hpp"
#include "learn/support.hpp"

namespace ptrkind::testing {
namespace {

using ::testing::HasSubstr;

std::vector<void *> slot_values() {
  std::vector<void *> values;
  for_each_mapping_slot([&](const std::string &, void **slot) { values.push_back(*slot); });
  return values;
}

TEST(WatchCalls, NestAndPutTheSlotsBack) {
  EXPECT_EQ(ptrkind_unwatch(), PTRKIND_ERROR_NOT_FOUND);
  const Buffer device(Vendor::cuda, Memory::device);
  cut_events();  // binds the lazy slots
  const std::vector<void *> before = slot_values();
  ASSERT_OK(ptrkind_watch());
  ASSERT_OK(ptrkind_watch());
  EXPECT_NE(slot_values(), before);
  ASSERT_OK(ptrkind_unwatch());
  EXPECT_TRUE(learns(device.data()) && learns(unproven_host()));
  ASSERT_OK(ptrkind_unwatch());
  EXPECT_FALSE(learns(device.data()) || learns(unproven_host()));
  EXPECT_EQ(slot_values(), before);
  EXPECT_EQ(ptrkind_unwatch(), PTRKIND_ERROR_NOT_FOUND);
}

TEST(WatchVariable, StartsItForGood) {
  setenv("PTRKIND_WATCH", " On ", 1);
  EXPECT_TRUE(ptrkind_is_host(unproven_host()));
  const Buffer device(Vendor::cuda, Memory::device);
  EXPECT_EQ(ptrkind_unwatch(), PTRKIND_ERROR_NOT_FOUND);
  EXPECT_TRUE(learns(device.data()) && learns(unproven_host()));
}

TEST(WatchUnderUcmsRelocMode, LearnsNothingAndSaysWhy) {
  setenv("UCX_MEM_MMAP_HOOK_MODE", "reloc", 1);
  setenv("PTRKIND_WATCH", "1", 1);
  setenv("PTRKIND_LOG", "1", 1);
  Driver::start(Vendor::cuda);
  EXPECT_THAT(stderr_of([] { EXPECT_FALSE(learns(unproven_host())); }),
              HasSubstr("nothing is learnt under UCX_MEM_MMAP_HOOK_MODE=reloc"));
  EXPECT_EQ(ptrkind_watch(), PTRKIND_ERROR_UNSUPPORTED);
}

TEST(WatchThatIsDeaf, ForgetsEverythingStopsLearningAndSaysSo) {
  setenv("PTRKIND_LOG", "1", 1);
  Driver::start(Vendor::cuda);
  ASSERT_OK(ptrkind_watch());
  ASSERT_TRUE(learns(unproven_host()));
  cut_events();
  const Buffer device(Vendor::cuda, Memory::device, 100 * kMiB);
  EXPECT_THAT(stderr_of([&] { EXPECT_TRUE(ptrkind_is_device(device.at(50 * kMiB))); }),
              HasSubstr("whose mapping was not heard"));
  EXPECT_FALSE(learns(unproven_host()) || learns(device.data()));
  ASSERT_OK(ptrkind_unwatch());
  ASSERT_OK(ptrkind_watch());
  EXPECT_TRUE(learns(device.data()));
}

decltype(&mmap) below_profiler = nullptr;
int profiled_calls = 0;

void *profiled_mmap(void *address, size_t size, int protection, int flags, int file, off_t offset) {
  profiled_calls += size != 0 ? 1 : 0;
  return below_profiler(address, size, protection, flags, file, offset);
}

void install_profiler() {
  for_each_mapping_slot([](const std::string &function, void **slot) {
    if (function != "mmap") return;
    below_profiler = reinterpret_cast<decltype(&mmap)>(*slot);
    *slot = reinterpret_cast<void *>(profiled_mmap);
  });
}

void expect_heard_by_both() {
  profiled_calls = 0;
  const Buffer device(Vendor::cuda, Memory::device, 100 * kMiB);
  EXPECT_GT(profiled_calls, 0);
  EXPECT_TRUE(learns(device.at(50 * kMiB)));
}

TEST(WatchAndAProfiler, BothHearIfItCameFirst) {
  Driver::start(Vendor::cuda);
  cut_events();
  install_profiler();
  ASSERT_OK(ptrkind_watch());
  expect_heard_by_both();
}

TEST(WatchAndAProfiler, BothHearIfItCameSecondAndItKeepsItsPlace) {
  Driver::start(Vendor::cuda);
  ASSERT_OK(ptrkind_watch());
  install_profiler();
  for (int round = 0; round < 60; ++round) {
    expect_heard_by_both();
    ASSERT_OK(ptrkind_unwatch());
    ASSERT_OK(ptrkind_watch());
  }
  EXPECT_THAT(slot_values(), ::testing::Contains(reinterpret_cast<void *>(profiled_mmap)));
}

// Each form is the first query after the arrival, and all but the last are inline.
TEST(WatchAndALateVendor, NothingLearntOutlivesItsArrival) {
  const std::function<bool(const void *)> forms[] = {
      [](const void *ptr) { return ptrkind_is_device(ptr); },
      [](const void *ptr) { return !ptrkind_is_host(ptr); },
      [](const void *ptr) { return !ptrkind_is_cpu_accessible(ptr); },
      [](const void *ptr) { return coarse_at(ptr).kind == PTRKIND_KIND_DEVICE; },
      // All that a program built against 1.1 does before it believes a page.
      [](const void *ptr) { return ptrkind_detail_page_in(ptrkind_shortcuts.regions, ptr) == 0; }};
  for (const auto &says_device : forms) {
    in_child([&] {
      Driver::start(Vendor::cuda);
      ASSERT_OK(ptrkind_watch());
      const FreedArray array;
      const Buffer device(Vendor::hip7, Memory::device, FreedArray::kSuccessor);
      ASSERT_TRUE(array.had(device));
      EXPECT_TRUE(says_device(device.at(device.size() / 2)));
      EXPECT_TRUE(learns(device.data()));
    });
  }
}

TEST(WatchWithOneDevice, NamesItInACoarseAnswerWithNoDriver) {
  setenv("CUDA_VISIBLE_DEVICES", "1", 1);
  Driver::start(Vendor::cuda);
  ASSERT_OK(ptrkind_watch());
  for (const Memory memory : {Memory::device, Memory::device_pool, Memory::virtual_device,
                              Memory::pinned, Memory::managed}) {
    const Buffer buffer(Vendor::cuda, memory);
    coarse_at(buffer.data());
    const uint64_t calls = driver_calls();
    EXPECT_TRUE(ptrkind_attr_equal(coarse_at(buffer.data()), buffer.truth().attr))
        << name_of(memory);
    EXPECT_EQ(driver_calls(), calls) << name_of(memory);
  }
}

TEST(WatchWithTwoDevices, KeepsNoOrdinalBoundsOrIdAndAMissCostsOneCall) {
  Driver::start(Vendor::cuda).context(1);
  ASSERT_OK(ptrkind_watch());
  Buffer first(Vendor::cuda, Memory::virtual_device);
  ASSERT_TRUE(learns(first.data()));
  const uint64_t calls = driver_calls();
  EXPECT_EQ(coarse_at(first.data()).device, 0);
  EXPECT_EQ(driver_calls() - calls, 1U);
  const Buffer neighbour(Vendor::cuda, Memory::device, 512);
  Buffer freed(Vendor::cuda, Memory::device, 512);
  ASSERT_TRUE(learns(freed.data()));
  const uint64_t id = allocation_at(freed.data()).id;
  freed.free();
  const Buffer successor(Vendor::cuda, Memory::device, 256);
  ASSERT_EQ(successor.data(), freed.data());
  EXPECT_EQ(allocation_at(successor.data()).size, 256U);
  EXPECT_NE(allocation_at(successor.data()).id, id);
}

TEST(WatchAndTheProgramsOwnReservation, LearnsItOnceItIsOpened) {
  Driver::start(Vendor::cuda);
  char *arena = map_pages(4 * kPage, PROT_NONE);
  ASSERT_OK(ptrkind_watch());
  EXPECT_FALSE(ptrkind_is_cpu_accessible(arena));
  mprotect(arena, kPage, PROT_READ | PROT_WRITE);
  EXPECT_TRUE(ptrkind_is_host(arena) && learns(arena));
  EXPECT_FALSE(ptrkind_is_cpu_accessible(arena + kPage));
}

TEST(WatchAndTwoRegions, LearnsBothThoughTheyWantOnePlaceInTheMap) {
  Driver::start(Vendor::cuda);
  ASSERT_OK(ptrkind_watch());
  for (const uintptr_t address : {uintptr_t{0x123400000000}, uintptr_t{0x223400000000}}) {
    EXPECT_TRUE(learns(pointer_to(address)));
    ptrkind_invalidate(pointer_to(address), 1);
    EXPECT_EQ(basis_of(pointer_to(address)), PTRKIND_BASIS_DRIVER);
  }
}

TEST(WatchInAChild, CanBeStartedAndStoppedWhileTheParentsThreadsAreBusy) {
  Driver::load(Vendor::cuda);
  ASSERT_OK(ptrkind_watch());
  std::atomic<bool> is_done{false};
  std::thread busy([&] {
    while (!is_done) {
      ptrkind_watch();
      ptrkind_is_host(unproven_host());
      ptrkind_invalidate(unproven_host(), kPage);
      ptrkind_unwatch();
    }
  });
  for (int round = 0; round < 30; ++round) {
    in_child([] {
      EXPECT_OK(ptrkind_unwatch());
      EXPECT_OK(ptrkind_watch());
      EXPECT_TRUE(learns(unproven_host()));
    });
  }
  is_done = true;
  busy.join();
}

TEST(Subscriber, ThatQueriesItsPointerEndsEveryLoop) {
  alarm(20);
  const Buffer device(Vendor::cuda, Memory::device, 4 * kPage);
  static int calls = 0;
  ASSERT_OK(ptrkind_subscribe(
      [](const void *ptr, size_t, const ptrkind_allocation *, void *) {
        ++calls;
        ptrkind_is_device(ptr);
      },
      nullptr));
  ASSERT_OK(ptrkind_start_source(PTRKIND_EVENTS_CUDA | PTRKIND_EVENTS_MAPPINGS));
  ASSERT_TRUE(learns(device.data()));
  ASSERT_OK(ptrkind_track(device.data(), kPage));
  EXPECT_EQ(calls, 1);
  ASSERT_TRUE(learns(unproven_host()));
  // This one is called under the driver's lock.
  Buffer(Vendor::cuda, Memory::pinned, 8 * kMiB).free();
  Buffer pinned(Vendor::cuda, Memory::pinned, 8 * kMiB);
  ASSERT_TRUE(learns(pinned.data()));
  calls = 0;
  pinned.free();
  EXPECT_EQ(calls, 1);
  ASSERT_OK(ptrkind_stop_source(PTRKIND_EVENTS_CUDA | PTRKIND_EVENTS_MAPPINGS));
  EXPECT_GT(calls, 1);
}

// The handler often interrupts the other call while that holds the writers' lock.
TEST(EventInASignalHandler, IsNeverLost) {
  Driver::start(Vendor::cuda);
  ASSERT_OK(ptrkind_start_source(PTRKIND_EVENTS_MAPPINGS));
  static char *const page = map_pages(kPage);
  static std::atomic<int> handled{0};
  signal(SIGALRM, [](int) {
    ptrkind_invalidate(page, kPage);
    ++handled;
  });
  for (int round = 1; round <= 100; ++round) {
    ASSERT_TRUE(learns(page));
    ualarm(100, 0);
    while (handled != round) ptrkind_invalidate(pointer_to(uintptr_t{1} << 62), size_t{1} << 44);
    ASSERT_FALSE(ptrkind_detail_surely_cpu(page));
  }
}

}  // namespace
}  // namespace ptrkind::testing
