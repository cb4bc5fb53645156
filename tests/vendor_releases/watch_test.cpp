// The watch on every kind of memory.
#include <algorithm>

#include "learn/support.hpp"
#include "query/reservation.hpp"
#include "vendor_releases/subject.hpp"

namespace ptrkind::testing {
namespace {

size_t resident_pages(void *start, size_t size) {
  std::vector<unsigned char> pages(size / kPage);
  EXPECT_EQ(mincore(start, size, pages.data()), 0);
  return static_cast<size_t>(
      std::count_if(pages.begin(), pages.end(), [](unsigned char page) { return page & 1; }));
}

char *map_shared(size_t size, bool has_file) {
  const int file = has_file ? memfd_create("window", 0) : -1;
  EXPECT_TRUE(!has_file || ftruncate(file, static_cast<off_t>(size)) == 0);
  const int flags = has_file ? MAP_SHARED : MAP_SHARED | MAP_ANONYMOUS;
  return static_cast<char *>(mmap(nullptr, size, PROT_READ | PROT_WRITE, flags, file, 0));
}

// On a real runtime all cases share a process, so each leaves the watch as it found it.
class Watch : public SubjectTest {
 protected:
  void SetUp() override { driver(); }
  void TearDown() override { ptrkind_unwatch(); }

  // Runs check(what make gave), for memory from before the watch and from under it.
  template <class Make, class Check>
  static void before_and_under(Make make, Check check) {
    auto earlier = make();
    ASSERT_OK(ptrkind_watch());
    check(earlier);
    auto later = make();
    check(later);
    ASSERT_OK(ptrkind_unwatch());
  }

  static void expect_warm(const void *ptr, ptrkind_attr truth) {
    EXPECT_TRUE(predicates_match(ptr, truth));
    const bool is_level_zero = backend() == PTRKIND_BACKEND_ZE;
    const auto ask = [&] {
      EXPECT_EQ(ptrkind_is_device(ptr), ptrkind_attr_is_device(truth));
      EXPECT_EQ(ptrkind_is_cpu_accessible(ptr), ptrkind_attr_is_cpu_accessible(truth));
      EXPECT_TRUE(is_level_zero || ptrkind_is_host(ptr) == ptrkind_attr_is_host(truth));
    };
    EXPECT_EQ(driver_queries_in(ask), 0U);

    const ptrkind_attr exact = attr_at(ptr);
    ptrkind_attr coarse;
    const uint64_t queries =
        driver_queries_in([&] { EXPECT_OK(ptrkind_query_coarse(ptr, &coarse)); });
    const bool is_free = ptrkind_attr_is_host(truth) || (ptrkind_attr_is_device(truth) &&
                                                         backend_info(backend()).device_count == 1);
    EXPECT_LE(queries, is_free ? 0U : 1U);
    if (coarse.kind == PTRKIND_KIND_HOST) {
      EXPECT_TRUE(ptrkind_attr_is_cpu_accessible(truth) && !ptrkind_attr_is_device(truth));
    } else {
      EXPECT_EQ(coarse.kind, exact.kind);
      EXPECT_TRUE(ptrkind_attr_is_host(truth) || ptrkind_attr_equal(coarse, exact));
    }
  }
};

TEST_P(Watch, AnswersEveryKindWithNoDriverOnceWarm) {
  for (const Memory memory : available()) {
    // Its reservation can take device memory with no event, and Intel's changes unheard.
    if (memory == Memory::virtual_host_denied ||
        (memory == Memory::virtual_host && vendor() == Vendor::ze)) {
      continue;
    }
    SCOPED_TRACE(name_of(memory));
    before_and_under([&] { return buffer(memory, 5 * kPage + 100); },
                     [&](const Buffer &subject) {
                       for (const void *ptr : {subject.data(), subject.at(subject.size() - 1)}) {
                         expect_warm(ptr, subject.truth().attr);
                       }
                     });
  }
}

TEST_P(Watch, AnswersArraysAndSharedMemoryWithNoDriverOnceWarm) {
  const auto check = [](const char *array) {
    expect_warm(array + kMiB, ptrkind_attr_make(PTRKIND_KIND_HOST, PTRKIND_BACKEND_HOST, -1));
  };
  before_and_under([] { return map_pages(8 * kMiB); }, check);
  before_and_under([] { return map_shared(8 * kMiB, false); }, check);
  before_and_under([] { return map_shared(8 * kMiB, true); }, check);
}

TEST_P(Watch, PassesOverAGibibyteWithFewQueriesAndTouchesNoPage) {
  constexpr size_t kSize = 1024 * kMiB;
  const auto queries_for_pass = [](const char *start, bool is_device) {
    return driver_queries_in([=] {
      size_t right = 0;
      for (size_t at = 0; at < kSize; at += kPage)
        right += ptrkind_is_device(start + at) == is_device ? 1U : 0U;
      EXPECT_EQ(right, kSize / kPage);
    });
  };
  before_and_under([] { return map_pages(kSize); },
                   [&](char *array) {
                     EXPECT_LE(queries_for_pass(array, false), 257U);
                     EXPECT_EQ(resident_pages(array, kSize), 0U);
                     munmap(array, kSize);
                   });
  before_and_under([] { return buffer(Memory::device, kSize); },
                   [&](const Buffer &device) {
                     EXPECT_LE(queries_for_pass(static_cast<char *>(device.data()), true), 257U);
                   });
}

TEST_P(Watch, AndNoWatchLeaveManagedPagesWhereTheyAre) {
  const Memory memory =
      vendor() == Vendor::hsa ? Memory::mapped : Memory::managed;  // HSA has none.
  const Buffer managed = buffer(memory, 8 * kMiB);
  void *middle = pointer_to(address_of(managed.at(4 * kMiB)) & -kPage);
  const auto ask = [&] {
    const size_t before = resident_pages(middle, kPage);
    ptrkind_attr attr;
    ptrkind_is_host(middle);
    ptrkind_query_coarse(middle, &attr);
    allocation_at(middle);
    EXPECT_EQ(resident_pages(middle, kPage), before);
  };
  ask();
  ASSERT_OK(ptrkind_watch());
  ask();
}

TEST_P(Watch, LearnsNothingWrongFromTheByteAfterABuffer) {
  for (const Memory memory : available(ordinary_memory(vendor()))) {
    if (memory == Memory::registered) continue;  // It may read as the array that it is.
    SCOPED_TRACE(name_of(memory));
    before_and_under([&] { return buffer(memory, 2 * kPage + 256); },
                     [&](const Buffer &subject) {
                       const ptrkind_attr truth = subject.truth().attr;
                       const void *last = subject.at(subject.size() - 1);
                       ptrkind_is_device(subject.at(subject.size()));
                       ptrkind_attr coarse;
                       EXPECT_OK(ptrkind_query_coarse(last, &coarse));
                       EXPECT_EQ(ptrkind_attr_domain(coarse), ptrkind_attr_domain(truth));
                       EXPECT_TRUE(predicates_match(last, truth));
                     });
  }
}

TEST_P(Watch, SeesDeviceMemoryTakeTheAddressesOfAFreedArray) {
  constexpr size_t kSize = 512 * kMiB;
  ASSERT_OK(ptrkind_watch());
  char *array = map_pages(4 * kSize);
  for (size_t at = 0; at < 4 * kSize; at += kMiB)
    ASSERT_TRUE(ptrkind_is_cpu_accessible(array + at));
  munmap(array, 4 * kSize);
  const Buffer device = buffer(Memory::device, kSize);
  const bool lies_apart = address_of(device.data()) >> 63 != 0;  // as on Intel's driver
  EXPECT_TRUE(lies_apart || address_of(device.at(kSize / 2)) - address_of(array) < 4 * kSize);
  for (size_t at = 0; at < kSize; at += kMiB) ASSERT_TRUE(ptrkind_is_device(device.at(at)));
}

PTRKIND_INSTANTIATE_SUBJECTS(Watch, subjects());

using ReservationWatch = Watch;

TEST_P(ReservationWatch, AndNoWatchNeverCallAnEmptyReservationHost) {
  const auto make = [] { return Reservation(vendor(), 2).slot(1); };
  const auto check = [](const void *ptr) { expect_unknown(ptr, PTRKIND_ERROR_UNCONFIRMED); };
  check(make());
  before_and_under(make, check);
}

PTRKIND_INSTANTIATE_SUBJECTS(ReservationWatch, reserving_subjects());

}  // namespace
}  // namespace ptrkind::testing
