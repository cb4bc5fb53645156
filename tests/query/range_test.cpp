// Ranges, and the blocks of iovecs and derived datatypes.
#include "query/reservation.hpp"

namespace ptrkind::testing {
namespace {

constexpr size_t kSlot = Reservation::kSlot;

ptrkind_status range_status(const void *ptr, size_t size) {
  ptrkind_attr attr;
  const ptrkind_status status = ptrkind_query_range(ptr, size, &attr);
  EXPECT_TRUE(status == PTRKIND_OK ? ptrkind_attr_equal(attr, attr_at(ptr))
                                   : attr.kind == PTRKIND_KIND_UNKNOWN)
      << describe(attr);
  return status;
}

uint64_t calls_for_range(const void *ptr, size_t size) {
  ptrkind_attr attr;
  const uint64_t before = driver_calls();
  EXPECT_OK(ptrkind_query_range(ptr, size, &attr));
  return driver_calls() - before;
}

using Range = VendorTest;

TEST_P(Range, DoesNotRunOnIntoAnAdjacentAllocation) {
  const Buffer first = buffer(Memory::device, kSlot);
  const Buffer second = buffer(Memory::device, kSlot);
  ASSERT_EQ(second.data(), first.at(kSlot));
  EXPECT_EQ(range_status(first.data(), 2 * kSlot), PTRKIND_ERROR_PAST_END);
}

TEST_P(Range, OfSizeZeroGivesThePointersAnswer) {
  EXPECT_OK(range_status(buffer(Memory::device).data(), 0));
  EXPECT_OK(range_status(nullptr, 0));
}

TEST_P(Range, ThatStartsInPlainMemoryAndEndsOnADeviceIsMixed) {
  const Buffer device = buffer(Memory::device);
  const void *before = pointer_to(address_of(device.data()) - 1);
  ASSERT_THAT(before, HasKind(PTRKIND_KIND_HOST));
  EXPECT_EQ(range_status(before, 2), PTRKIND_ERROR_MIXED);
}

TEST_P(Range, CostsNoMoreWhenItIsLonger) {
  const Buffer device = buffer(Memory::device, 1024 * kMiB);
  EXPECT_OK(range_status(device.data(), 2));
  EXPECT_EQ(calls_for_range(device.data(), device.size()), calls_for_range(device.data(), 2));
}

TEST_P(Range, InBlocksAsksOnceForEachAllocation) {
  const Buffer first = buffer(Memory::device, kMiB);
  const Buffer second = buffer(Memory::device, kMiB);
  std::vector<iovec> blocks;
  for (size_t index = 0; index < 1000; ++index) {
    blocks.push_back({(index % 2 == 0 ? first : second).at(index * 1024), 8});
  }
  EXPECT_OK(range_status(first.data(), 8));
  const uint64_t calls_for_one = calls_for_range(first.data(), 8);
  const uint64_t before = driver_calls();
  ptrkind_attr attr;
  EXPECT_OK(ptrkind_query_blocks(nullptr, blocks.data(), blocks.size(), nullptr, &attr));
  EXPECT_THAT(attr, IsDevice(backend(), 0));
  EXPECT_LE(driver_calls() - before, 2 * calls_for_one);
}

PTRKIND_INSTANTIATE(Range, every_gpu_vendor());

// Runs with the driver as documented, and with each switch that changes how mappings are reported.
class VirtualRange : public VendorTest {
 protected:
  static void for_each_behaviour(void (*body)(Reservation &reservation)) {
    std::vector<const char *> switches{"odd_device_name"};  // which changes nothing here
    if (vendor() == Vendor::cuda) switches.push_back("cuda_reserved_is_device");
    if (first_asked(vendor()) == Vendor::hsa) {
      switches.insert(switches.end(),
                      {"hip_vmm_one_record", "hip_reservation_is_device", "hsa_vmm_is_reserved"});
    }
    for (const char *name : switches) {
      SCOPED_TRACE(name);
      in_child([&] {
        const Switch on(name);
        Reservation reservation(vendor(), 3);
        body(reservation);
      });
    }
  }
};

TEST_P(VirtualRange, AcrossAgreeingMappingsHasOneAnswer) {
  for_each_behaviour([](Reservation &reservation) {
    for (size_t slot = 0; slot < 3; ++slot) reservation.map(slot, Reservation::device(1));
    EXPECT_THAT(reservation.slot(0), IsDevice(backend(), 1));
    EXPECT_OK(range_status(offset_by(reservation.slot(0), 1), 3 * kSlot - 1));
    EXPECT_THAT(range_status(reservation.slot(0), 3 * kSlot + 1),
                ::testing::AnyOf(PTRKIND_ERROR_PAST_END, PTRKIND_ERROR_HOLE));
  });
}

TEST_P(VirtualRange, WithAnotherDeviceInTheMiddleIsMixed) {
  for_each_behaviour([](Reservation &reservation) {
    for (size_t slot = 0; slot < 3; ++slot) {
      reservation.map(slot, Reservation::device(slot == 1 ? 1 : 0));
    }
    EXPECT_EQ(range_status(reservation.slot(0), 3 * kSlot), PTRKIND_ERROR_MIXED);
  });
}

TEST_P(VirtualRange, WithAnUnmappedMiddleHasAHole) {
  for_each_behaviour([](Reservation &reservation) {
    for (size_t slot = 0; slot < 3; ++slot) reservation.map(slot, Reservation::device(0));
    reservation.unmap(1);
    EXPECT_OK(range_status(reservation.slot(0), kSlot));
    EXPECT_EQ(range_status(reservation.slot(0), 3 * kSlot), PTRKIND_ERROR_HOLE);
  });
}

TEST_P(VirtualRange, HasTheBoundsOfTheMappingAndANewIdentityWhenRemapped) {
  Reservation reservation(vendor(), 3);
  for (size_t slot = 0; slot < 3; ++slot) reservation.map(slot, Reservation::device(0));
  const ptrkind_allocation kept = allocation_at(offset_by(reservation.slot(1), 100));
  EXPECT_EQ(kept.base, reservation.slot(1));
  EXPECT_EQ(kept.size, kSlot);
  EXPECT_EQ(kept.origin, PTRKIND_ORIGIN_VIRTUAL);
  reservation.unmap(1);
  reservation.map(1, Reservation::device(0));
  const ptrkind_allocation fresh = allocation_at(reservation.slot(1));
  EXPECT_EQ(ptrkind_same_allocation(&kept, &fresh), PTRKIND_SAMENESS_DIFFERENT);
}

PTRKIND_INSTANTIATE(VirtualRange,
                    (std::vector{Vendor::cuda, Vendor::hip6, Vendor::hip7, Vendor::ze}));

TEST(RocmRange, EndsWithTheMappingThoughHsaGivesThePointerAsItsBase) {
  const Switch echo("hsa_vmm_base_is_pointer");
  const Switch one_record("hip_vmm_one_record");
  Reservation reservation(Vendor::hip7, 3);
  reservation.map(0, Reservation::device(0));
  reservation.map(1, Reservation::device(0));
  const ptrkind_allocation first = allocation_at(offset_by(reservation.slot(0), 100));
  EXPECT_EQ(first.base, reservation.slot(0));
  EXPECT_EQ(first.size, kSlot);
  EXPECT_EQ(range_status(offset_by(reservation.slot(1), 100), kSlot), PTRKIND_ERROR_UNSUPPORTED);
}

TEST(CudaRange, OverHostAndDeviceMappingsIsMixed) {
  Reservation reservation(Vendor::cuda, 2);
  reservation.map(0, Reservation::kNumaNode);
  reservation.grant(0, Reservation::kNumaNode);
  reservation.map(1, Reservation::device(0));
  EXPECT_EQ(range_status(reservation.slot(0), kSlot + 1), PTRKIND_ERROR_MIXED);
}

TEST(CudaRange, HidesNoMappingWhenTheDriverGivesNoMappingBounds) {
  const Switch old_driver("cuda_no_mapping_attributes");
  Reservation reservation(Vendor::cuda, 3);
  for (size_t slot = 0; slot < 3; ++slot) {
    reservation.map(slot, slot == 1 ? Reservation::kNumaNode : Reservation::device(0));
  }
  EXPECT_EQ(range_status(reservation.slot(0), 3 * kSlot), PTRKIND_ERROR_UNSUPPORTED);
  // The other way to the bounds needs a current context.
  Driver &cuda = Driver::start(Vendor::cuda);
  cuda.check("cuCtxSetCurrent", cuda.context(0));
  EXPECT_OK(range_status(reservation.slot(0), kSlot));
  EXPECT_EQ(range_status(reservation.slot(0), 3 * kSlot), PTRKIND_ERROR_MIXED);
}

TEST(AnyRange, MayReachButNotPassTheEndOfTheAddressSpace) {
  for (const bool with_driver : {false, true}) {
    if (with_driver) Driver::start(Vendor::cuda);
    EXPECT_OK(range_status(pointer_to(UINTPTR_MAX - 16), 16));
    EXPECT_EQ(range_status(pointer_to(UINTPTR_MAX - 16), 18), PTRKIND_ERROR_RANGE_WRAPS);
    EXPECT_EQ(range_status(unproven_host(), SIZE_MAX), PTRKIND_ERROR_RANGE_WRAPS);
  }
}

TEST(Blocks, AtAbsoluteAddressesOnHostAndDeviceAreMixed) {
  const Buffer host(Vendor::cuda, Memory::heap);
  const Buffer device(Vendor::cuda, Memory::device);
  const iovec blocks[] = {{host.data(), 8}, {device.data(), 8}, {host.at(16), 8}};
  ptrkind_attr each[3];
  ptrkind_attr attr;
  EXPECT_EQ(ptrkind_query_blocks(nullptr, blocks, 3, each, &attr), PTRKIND_ERROR_MIXED);
  EXPECT_THAT(attr, HasKind(PTRKIND_KIND_UNKNOWN));
  EXPECT_THAT(each, ::testing::ElementsAre(IsHost(), IsDevice(), IsHost()));
}

TEST(Blocks, MayLieBeforeTheirBase) {
  const Buffer device(Vendor::cuda, Memory::device);
  const iovec blocks[] = {{pointer_to(8), 8}, {pointer_to(0 - uintptr_t{128}), 8}};
  ptrkind_attr attr;
  EXPECT_OK(ptrkind_query_blocks(device.at(128), blocks, 2, nullptr, &attr));
  EXPECT_THAT(attr, IsDevice());
}

TEST(Blocks, ThatAreEmptyCountForNothing) {
  const Buffer device(Vendor::cuda, Memory::device);
  const iovec blocks[] = {{nullptr, 0}, {device.data(), 8}, {nullptr, 0}};
  ptrkind_attr attr;
  EXPECT_OK(ptrkind_query_blocks(nullptr, blocks, 3, nullptr, &attr));
  EXPECT_THAT(attr, IsDevice());
  EXPECT_OK(ptrkind_query_blocks(device.data(), blocks, 1, nullptr, &attr));
  EXPECT_THAT(attr, IsHost());
  EXPECT_OK(ptrkind_query_blocks(nullptr, nullptr, 0, nullptr, &attr));
  EXPECT_THAT(attr, IsHost());
}

TEST(Blocks, AreEachCheckedAgainstTheEndOfAKnownAllocation) {
  const Buffer device(Vendor::cuda, Memory::device);
  const iovec blocks[] = {{device.data(), 8}, {device.at(8), device.size()}, {device.at(16), 8}};
  ptrkind_attr each[3];
  ptrkind_attr attr;
  EXPECT_EQ(ptrkind_query_blocks(nullptr, blocks, 3, each, &attr), PTRKIND_ERROR_PAST_END);
  EXPECT_THAT(each, ::testing::ElementsAre(IsDevice(), HasKind(PTRKIND_KIND_UNKNOWN), IsDevice()));
}

}  // namespace
}  // namespace ptrkind::testing
