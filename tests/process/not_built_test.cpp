// A libptrkind with every GPU backend compiled out still notices their runtimes.
#include "query/support.hpp"

namespace ptrkind::testing {
namespace {

using NotBuilt = VendorTest;

TEST_P(NotBuilt, GivesUnknownWithThatReasonOnceTheRuntimeIsLoaded) {
  expect_plain_host(unproven_host());
  EXPECT_EQ(backend_info(backend()).state, PTRKIND_STATE_NOT_BUILT);
  const Buffer device = buffer(Memory::device);
  const uint64_t calls = driver_calls();
  EXPECT_EQ(expect_unknown(device.data(), PTRKIND_ERROR_NOT_BUILT).backend, backend());
  EXPECT_EQ(backend_info(backend()).state, PTRKIND_STATE_FAILED);
  EXPECT_EQ(backend_info(backend()).failure, PTRKIND_ERROR_NOT_BUILT);
  EXPECT_TRUE(ptrkind_is_cpu_accessible(proven_host()));
  EXPECT_EQ(driver_calls(), calls);
  in_child([&] { EXPECT_THAT(device, HasKind(PTRKIND_KIND_UNKNOWN)); });
}

TEST_P(NotBuilt, CanStillBeSwitchedOff) {
  setenv("PTRKIND_BACKENDS", "none", 1);
  driver();
  expect_plain_host(unproven_host());
}

PTRKIND_INSTANTIATE(NotBuilt, (std::vector{Vendor::cuda, Vendor::hip7, Vendor::hsa, Vendor::ze}));

TEST(NotBuiltLevelZero, TakesNoContext) {
  Driver &ze = Driver::start(Vendor::ze);
  EXPECT_EQ(ptrkind_add_ze_context(ze.driver_handle(0), ze.context(0)), PTRKIND_ERROR_NOT_BUILT);
}

}  // namespace
}  // namespace ptrkind::testing
