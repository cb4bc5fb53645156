// The table at its limits: no memory, the most ranges, and endless churn.
#include <sys/resource.h>

#include <random>

#include "track/support.hpp"

namespace ptrkind::testing {
namespace {

// While it lives, every new mapping is refused.
class NoMoreMemory {
 public:
  NoMoreMemory() {
    getrlimit(RLIMIT_AS, &before_);
    const rlimit none{0, before_.rlim_max};
    setrlimit(RLIMIT_AS, &none);
  }
  NoMoreMemory(const NoMoreMemory &) = delete;
  NoMoreMemory &operator=(const NoMoreMemory &) = delete;
  ~NoMoreMemory() { setrlimit(RLIMIT_AS, &before_); }

 private:
  rlimit before_{};
};

const void *nth(size_t index) { return at(kNowhere + index * 1000); }

TEST(TrackWithoutMemory, AFailureChangesNothingAndUntrackStillWorks) {
  PTRKIND_IN_FRESH_PROCESS();
  size_t count = 0;
  for (; count < 10; ++count)
    ASSERT_EQ(ptrkind_declare(nth(count), 500, accelerator(count)), PTRKIND_OK);
  ptrkind_status status = PTRKIND_OK;
  size_t wrong = 0;
  {
    const NoMoreMemory limit;
    while ((status = ptrkind_declare(nth(count), 500, accelerator(count))) == PTRKIND_OK) ++count;
    wrong += static_cast<size_t>(ptrkind_is_device(nth(count)));
    for (size_t i = 0; i < count; ++i) {
      wrong += static_cast<size_t>(!ptrkind_is_device(nth(i)) ||
                                   ptrkind_untrack(nth(i), 500) != PTRKIND_OK ||
                                   ptrkind_is_device(nth(i)));
    }
  }
  EXPECT_EQ(status, PTRKIND_ERROR_NO_MEMORY);
  EXPECT_EQ(wrong, 0U);
  EXPECT_EQ(ptrkind_untrack(nth(count), 500), PTRKIND_ERROR_NOT_FOUND);
}

TEST(TrackWithoutMemory, ChurnAtEverNewAddressesNeedsNoNewMemory) {
  PTRKIND_IN_FRESH_PROCESS();
  std::mt19937_64 random(3);
  const auto churn = [&](size_t rounds) {
    size_t failures = 0;
    for (size_t round = 0; round < rounds; ++round) {
      const uintptr_t base = (uintptr_t{0xff} << 56) + (random() >> 10);
      for (size_t i = 0; i < 16; ++i) {
        const void *ptr = at(base + i % 8 * 300);
        const ptrkind_status status =
            i < 8 ? ptrkind_declare(ptr, 299, accelerator(i)) : ptrkind_untrack(ptr, 299);
        failures += static_cast<size_t>(status != PTRKIND_OK);
      }
    }
    return failures;
  };
  size_t failures = churn(500);
  {
    const NoMoreMemory limit;
    failures += churn(20000);
  }
  EXPECT_EQ(failures, 0U);
}

TEST(TrackResources, TheLimitOnRangesHolds) {
  PTRKIND_IN_FRESH_PROCESS();
  const size_t whole = PTRKIND_MAX_TRACKED_RANGES + 1;
  ASSERT_EQ(ptrkind_declare(at(kNowhere), whole, accelerator(1)), PTRKIND_OK);
  size_t count = 1;
  while (ptrkind_track(at(kNowhere + count / 16), 1 + count % 16) == PTRKIND_OK) ++count;
  EXPECT_EQ(count, size_t{PTRKIND_MAX_TRACKED_RANGES});
  EXPECT_EQ(ptrkind_track(at(kNowhere), whole - 1), PTRKIND_ERROR_LIMIT);
  EXPECT_EQ(ptrkind_track(at(kNowhere), whole), PTRKIND_OK) << "a repeat counts once";
  EXPECT_EQ(ptrkind_untrack(at(kNowhere + 1), 1), PTRKIND_OK);
  EXPECT_EQ(ptrkind_track(at(kNowhere), whole - 1), PTRKIND_OK);
}

}  // namespace
}  // namespace ptrkind::testing
