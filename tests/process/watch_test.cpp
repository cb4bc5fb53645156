// The watch beside other copies of ptrkind, other namespaces, hooks and forks.
#include <atomic>
#include <mutex>
#include <thread>

#include "learn/support.hpp"
#include "process/allocator.hpp"
#include "process/libraries.hpp"

namespace ptrkind::testing {
namespace {

// A plugin with a static ptrkind of its own.
class OwnCopy {
 public:
  explicit OwnCopy(const char *path) : library_(open_library(path)) {}
  void watch() const { call(library_, "own_watch"); }
  void unwatch() const { call(library_, "own_unwatch"); }
  void close() const { dlclose(library_); }
  [[nodiscard]] bool is_device(const void *ptr) const {
    return reinterpret_cast<bool (*)(const void *)>(dlsym(library_, "own_is_device"))(ptr);
  }

 private:
  void *library_;
};

template <class IsDevice>
void expect_to_hear(IsDevice is_device) {
  const FreedArray array(is_device);
  const Buffer device(Vendor::cuda, Memory::device, FreedArray::kSuccessor);
  ASSERT_TRUE(array.had(device));
  EXPECT_TRUE(is_device(device.at(device.size() / 2)));
  const uint64_t calls = driver_calls();
  EXPECT_TRUE(is_device(device.at(device.size() / 2)));
  EXPECT_EQ(driver_calls(), calls);
}

TEST(WatchingCopies, ShareASlotAndLeaveInEitherOrder) {
  for (const bool plugin_leaves : {true, false}) {
    in_child([&] {
      Driver::start(Vendor::cuda);
      const OwnCopy plugin(OWN_COPY);
      const auto ours = [](const void *ptr) { return ptrkind_is_device(ptr); };
      const auto theirs = [&](const void *ptr) { return plugin.is_device(ptr); };
      plugin.watch();
      ASSERT_OK(ptrkind_watch());
      expect_to_hear(ours);
      expect_to_hear(theirs);
      if (plugin_leaves) {
        plugin.unwatch();
        plugin.close();
        expect_to_hear(ours);
      }
      ASSERT_OK(ptrkind_unwatch());
      if (!plugin_leaves) expect_to_hear(theirs);
      EXPECT_THAT(Buffer(Vendor::cuda, Memory::pinned, 8 * kMiB), HasKind(PTRKIND_KIND_PINNED));
    });
  }
}

TEST(WatchingCopy, ThatIsClosedLeavesHsaNothingToCall) {
  Buffer device(Vendor::hip6, Memory::device);
  const OwnCopy plugin(OWN_COPY);
  plugin.watch();
  EXPECT_TRUE(plugin.is_device(device.data()));
  plugin.unwatch();
  plugin.close();
  device.free();
  EXPECT_FALSE(ptrkind_is_device(device.data()));
}

#ifndef PTRKIND_TEST_SANITIZED  // They follow neither a second libc nor a fork that waits for a
                                // lock.
TEST(WatchAndANamespace, HearsAVendorThereAndNeedNotHearItsLibc) {
  void *toy = dlmopen(LM_ID_NEWLM, TOY, RTLD_LAZY);
  ASSERT_NE(toy, nullptr) << dlerror();
  ASSERT_OK(ptrkind_watch());
  call(toy, "cuInit", 0);
  char *page = map_pages(kPage);
  ASSERT_TRUE(learns(page) && ptrkind_is_host(page));
  call(toy, "munmap", page, kPage);
  ASSERT_EQ(start_toy(toy), page);
  EXPECT_TRUE(ptrkind_is_device(page));
}

// After our handler, fork takes malloc's locks and stdio's. A test can hold only the latter.
TEST(Subscriber, MayUntrackUnderALockThatAForkIsWaitingFor) {
  alarm(20);
  Driver::start(Vendor::cuda);
  static std::atomic<bool> is_locked{false};
  static std::atomic<ptrkind_status> status{PTRKIND_ERROR_NOT_FOUND};
  ASSERT_OK(ptrkind_start_source(PTRKIND_EVENTS_MAPPINGS));
  ASSERT_OK(ptrkind_track(proven_host(), 1));
  ASSERT_TRUE(learns(unproven_host()));
  const auto untrack = [](const void *ptr, size_t, const ptrkind_allocation *, void *) {
    if (ptr == unproven_host()) status = ptrkind_untrack(proven_host(), 1);
  };
  ASSERT_OK(ptrkind_subscribe(untrack, nullptr));
  cookie_io_functions_t functions{};
  functions.write = [](void *, const char *, size_t size) {
    is_locked = true;
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    ptrkind_invalidate(unproven_host(), kPage);
    return static_cast<ssize_t>(size);
  };
  fputc('x', fopencookie(nullptr, "w", functions));
  std::thread flusher([] { fflush(nullptr); });
  while (!is_locked) std::this_thread::yield();
  const pid_t child = fork();
  if (child == 0) _exit(ptrkind_track(proven_host(), 2));
  int wait_status = -1;
  waitpid(child, &wait_status, 0);
  flusher.join();
  EXPECT_EQ(wait_status, 0);
  EXPECT_OK(status.load());
}
#endif

// A source's hook on mmap may wait for a lock whose holder is waiting in ptrkind_invalidate.
TEST(Tables, GrowWithoutCallingAFunctionThatCanBeHooked) {
  const Buffer device(Vendor::cuda, Memory::device, 4 * kPage);
  const void *array = unproven_host();
  ASSERT_OK(ptrkind_start_source(PTRKIND_EVENTS_MAPPINGS | PTRKIND_EVENTS_CUDA));
  watch_allocations();
  EXPECT_TRUE(learns(device.data()) && learns(array));
  EXPECT_OK(ptrkind_track(array, 1));
  EXPECT_GT(allocation_requests(), 0U);
  EXPECT_EQ(hookable_requests(), 0U);
}

}  // namespace
}  // namespace ptrkind::testing
