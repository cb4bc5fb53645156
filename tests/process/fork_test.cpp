// A child never enters a driver that its parent had started, and never calls its memory host.
#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <future>
#include <thread>

#include "query/support.hpp"

namespace ptrkind::testing {
namespace {

void expect_inherited(const Buffer &device) {
  const uint64_t calls = driver_calls();
  const ptrkind_backend backend = backend_of(device.memory_case().vendor);
  EXPECT_EQ(expect_unknown(device.data(), PTRKIND_ERROR_FORKED).backend, backend);
  expect_plain_host(unproven_host());
  expect_plain_host(proven_host());
  EXPECT_EQ(backend_info(backend).failure, PTRKIND_ERROR_FORKED);
  ptrkind_device_info info;
  EXPECT_NE(ptrkind_query_device(backend, 0, &info), PTRKIND_OK);
  EXPECT_EQ(driver_calls(), calls);
}

using Fork = VendorTest;

TEST_P(Fork, LeavesChildAndGrandchildOnlyOrdinaryMemory) {
  const Buffer device = buffer(Memory::device);
  EXPECT_THAT(device, IsDevice());
  in_child([&] {
    expect_inherited(device);
    in_child([&] { expect_inherited(device); });
  });
  EXPECT_THAT(device, IsDevice());
}

TEST_P(Fork, SeesADriverStartedAfterTheLastQuery) {
  Driver::load(vendor());
  expect_plain_host(unproven_host());
  const Buffer device = buffer(Memory::device);
  in_child([&] { expect_inherited(device); });
}

TEST_P(Fork, SeesADriverLoadedAfterTheLastQuery) {
  expect_plain_host(unproven_host());
  const Buffer device = buffer(Memory::device);
  in_child([&] { expect_inherited(device); });
}

TEST_P(Fork, SeesADriverInAParentThatNeverQueriedAndMakesNoContext) {
  const Buffer device = buffer(Memory::device);
  const Meter meter(vendor());
  in_child([&] { expect_inherited(device); });
  EXPECT_EQ(meter.read().contexts_created, 0U);
}

TEST_P(Fork, CountsADriverThatCannotBeAskedAsInherited) {
  const Buffer device = buffer(Memory::device);
  const Fault fault(first_asked(vendor()));
  in_child([&] { expect_inherited(device); });
}

TEST_P(Fork, FromAParentThatNeverInitializedWorksInFull) {
  Driver::load(vendor());
  expect_plain_host(unproven_host());
  in_child([] {
    expect_plain_host(unproven_host());
    EXPECT_THAT(buffer(Memory::device), IsDevice(backend(), 0));
  });
  EXPECT_EQ(counters(first_asked(vendor())).initializations, 0U);
}

PTRKIND_INSTANTIATE(Fork, gpu_vendors());

TEST(ForkedChild, DoesNotBelieveAnInheritedCudaThatAnswers) {
  const Switch answers("cuda_forked_answers");
  const Buffer device(Vendor::cuda, Memory::device);
  in_child([&] { expect_inherited(device); });
}

TEST(ForkedChild, CanUseAVendorThatItsParentDidNot) {
  Driver::start(Vendor::cuda);
  in_child([] { EXPECT_THAT(Buffer(Vendor::hip7, Memory::device), IsDevice()); });
}

#if PTRKIND_READ_LOADER_DATA  // Without it, such a child cannot know that it would hang.
// The child inherits the lock of the library list, held by a thread that it does not have. A parent
// that has libraries still to look at waits for the walk, so the walker does not wait for ever.
void in_child_while_list_is_walked(const std::function<void()> &body) {
  static std::promise<void> walking;
  static std::promise<void> forked;
  static const std::future<void> fork_done = forked.get_future();
  std::thread walker([] {
    dl_iterate_phdr(
        [](dl_phdr_info *, size_t, void *) {
          walking.set_value();
          fork_done.wait_for(std::chrono::seconds(1));
          return 1;
        },
        nullptr);
    fork_done.wait();  // to the child, a thread that had ended would look leaked
  });
  walking.get_future().wait();
  in_child(body);
  forked.set_value();
  walker.join();
}

TEST(ForkDuringLibraryWalk, HangsNeitherSideOnceWarm) {
  expect_plain_host(unproven_host());
  in_child_while_list_is_walked([] { expect_plain_host(unproven_host()); });
}

TEST(ForkDuringLibraryWalk, HangsNeitherSideAndHidesNoNewRuntime) {
  const Buffer device(Vendor::cuda, Memory::device);
  in_child_while_list_is_walked([&] {
    EXPECT_THAT(device, HasKind(PTRKIND_KIND_UNKNOWN));
    EXPECT_FALSE(ptrkind_is_host(device.data()));
    EXPECT_TRUE(ptrkind_is_cpu_accessible(proven_host()));
  });
}

// glibc keeps its mutexes just before the count of loads.
pthread_mutex_t *find_list_mutex() {
  pthread_mutex_t *found = nullptr;
  dl_iterate_phdr(
      [](dl_phdr_info *, size_t, void *out) {
        auto *end = reinterpret_cast<pthread_mutex_t *>(
            const_cast<uint64_t *>(ptrkind_shortcuts.load_count));
        for (pthread_mutex_t *mutex : {end - 1, end - 2}) {
          if (mutex->__data.__count != 0) *static_cast<pthread_mutex_t **>(out) = mutex;
        }
        return 1;
      },
      static_cast<void *>(&found));
  return found;
}

TEST(ForkDuringLibraryWalk, SkipsALibraryThatWasUnmappedButIsStillListed) {
  expect_plain_host(unproven_host());
  const auto *plugin = static_cast<const link_map *>(dlopen(PLUGIN, RTLD_NOW));
  expect_plain_host(unproven_host());
  void *page = pointer_to(address_of(plugin->l_ld) & -static_cast<uintptr_t>(getpagesize()));
  pthread_mutex_t *mutex = find_list_mutex();
  mprotect(page, 1, PROT_NONE);
  mutex->__data.__lock = 1;
  in_child([] { expect_plain_host(unproven_host()); });
  mutex->__data.__lock = 0;
  mprotect(page, 1, PROT_READ | PROT_WRITE);
}

// That window is a few instructions long, so the test leaves the words as such a thread would.
TEST(ForkDuringLibraryWalk, SeesALockWhoseOwnerIsNotYetRecorded) {
  expect_plain_host(unproven_host());
  pthread_mutex_t *mutex = find_list_mutex();
  ASSERT_NE(mutex, nullptr);
  mutex->__data.__lock = 1;
  in_child([] {
    alarm(10);
    ++*const_cast<uint64_t *>(ptrkind_shortcuts.load_count);
    expect_plain_host(unproven_host());
  });
  mutex->__data.__lock = 0;
}
#endif

}  // namespace
}  // namespace ptrkind::testing
