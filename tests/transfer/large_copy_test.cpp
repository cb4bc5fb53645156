// A copy so large that a sanitizer's shadow of it would not fit in memory.
#include "transfer/support.hpp"

namespace ptrkind::testing {
namespace {

TEST(BounceLimit, TwoGiBBetweenVendorsNeedsOneChunk) {
  constexpr std::size_t kLarge = 2048 * kMiB;
  Buffer src(Vendor::cuda, Memory::device, kLarge);
  const Buffer dst(Vendor::ze, Memory::device, kLarge);
  src.write(pattern(kSize, 1), kLarge - kSize);
  ASSERT_EQ(copy(dst.data(), src.data(), kLarge), status::ok);
  EXPECT_EQ(dst.read(kLarge - kSize, kSize), pattern(kSize, 1));
  for (const Vendor vendor : {Vendor::cuda, Vendor::ze}) {
    EXPECT_EQ(counters(vendor).pin_calls, 1U);
    EXPECT_EQ(counters(vendor).pinned_bytes_live, 4 * kMiB);
  }
}

}  // namespace
}  // namespace ptrkind::testing
