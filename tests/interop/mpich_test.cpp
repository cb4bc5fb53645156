// What MPL's pointer functions are built from, on every backend.
#include <ptrkind/interop/mpich.h>
#include <ptrkind/testing/emulation.hpp>
#include <ptrkind/testing/fixture.hpp>

#include "interop/later_vendors.hpp"
#include "values/samples.hpp"

namespace {

using namespace ptrkind::testing;
using namespace samples;

using MplPointer = MemoryTest;

// MPL's numbers are written out, since MPICH installs no header with them.
TEST_P(MplPointer, HasMpichsTypeAndPredicates) {
  const Buffer subject = buffer();
  const bool plain = vendor() == Vendor::host;
  const int expected = plain                         ? 0
                       : memory() == Memory::device  ? 2
                       : memory() == Memory::managed ? 3
                                                     : 1;
  const ptrkind::attr answer = ptrkind::query_attr(subject.at(5)).value;
  int type = 0;
  EXPECT_EQ(ptrkind_to_mpl_type(answer, &type), PTRKIND_OK);
  EXPECT_EQ(type, expected);
  EXPECT_EQ(answer.is_device(), expected == 2);
  EXPECT_EQ(answer.is_host(), expected != 2 && vendor() != Vendor::ze);
}

PTRKIND_INSTANTIATE(MplPointer, ordinary_cases({Vendor::host, Vendor::cuda, Vendor::hip5,
                                                Vendor::hip7, Vendor::ze}));

using MplBuffer = VendorTest;

TEST_P(MplBuffer, HasBoundsAndAnIdThatChangesWithTheAllocation) {
  Buffer device = buffer(Memory::device, 8192, 1);
  void *base = nullptr;
  uintptr_t length = 0;
  EXPECT_EQ(ptrkind_mpl_buffer_bounds(device.at(5000), &base, &length), PTRKIND_OK);
  EXPECT_EQ(base, device.data());
  EXPECT_EQ(length, 8192U);

  uint64_t first = 0;
  uint64_t second = 0;
  EXPECT_EQ(ptrkind_mpl_buffer_id(device.data(), &first), PTRKIND_OK);
  device.free();
  device = buffer(Memory::device, 8192, 1);
  EXPECT_EQ(ptrkind_mpl_buffer_id(device.data(), &second), PTRKIND_OK);
  EXPECT_NE(first, second);
}

PTRKIND_INSTANTIATE(MplBuffer, gpu_vendors());

TEST(MplAdapter, SaysWhyThereAreNoBoundsOrId) {
  const Buffer plain(Vendor::cuda, Memory::mapped);
  void *base = &base;
  uintptr_t length = 1;
  uint64_t id = 1;
  EXPECT_EQ(ptrkind_mpl_buffer_bounds(plain.data(), &base, &length), PTRKIND_ERROR_UNSUPPORTED);
  EXPECT_EQ(ptrkind_mpl_buffer_id(plain.data(), &id), PTRKIND_ERROR_UNSUPPORTED);
  EXPECT_TRUE(base == nullptr && length == 0 && id == 0);

  const Fault fault(Vendor::cuda);
  EXPECT_EQ(ptrkind_mpl_buffer_bounds(plain.data(), &base, &length), PTRKIND_ERROR_DRIVER_FAILED);
  EXPECT_EQ(ptrkind_mpl_buffer_id(plain.data(), &id), PTRKIND_ERROR_DRIVER_FAILED);

  EXPECT_EQ(ptrkind_mpl_buffer_bounds(&id, nullptr, &length), PTRKIND_ERROR_INVALID_ARGUMENT);
  EXPECT_EQ(ptrkind_mpl_buffer_bounds(&id, &base, nullptr), PTRKIND_ERROR_INVALID_ARGUMENT);
  EXPECT_EQ(ptrkind_mpl_buffer_id(&id, nullptr), PTRKIND_ERROR_INVALID_ARGUMENT);
  EXPECT_EQ(ptrkind_to_mpl_type(kPlain, nullptr), PTRKIND_ERROR_INVALID_ARGUMENT);
}

TEST(MplAdapter, NeverInvitesAMemcpyThatWouldFault) {
  int type = 0;
  for (const attr untouchable : {kCudaDenied, kHintedManaged, kHintedDevice}) {
    EXPECT_EQ(ptrkind_to_mpl_type(untouchable, &type), PTRKIND_OK);
    EXPECT_EQ(type, PTRKIND_MPL_DEV);
  }
  for (const attr nameless : {kFailed, kInvalid, kOtherDevice}) {
    EXPECT_EQ(ptrkind_to_mpl_type(nameless, &type), PTRKIND_ERROR_NO_EQUIVALENT);
    EXPECT_EQ(type, -1);
  }
  EXPECT_EQ(ptrkind_to_mpl_type(kDeclaredPinned, &type), PTRKIND_OK);
  EXPECT_EQ(type, PTRKIND_MPL_UNREGISTERED_HOST);
}

TEST(MplAdapter, RefusesAVendorThatItDoesNotKnow) {
  for (const ptrkind_attr later : of_later_vendors()) {
    int type = 0;
    EXPECT_EQ(ptrkind_to_mpl_type(later, &type), PTRKIND_ERROR_NO_EQUIVALENT);
    EXPECT_EQ(type, -1);
  }
}

}  // namespace
