// The functions that MPICH takes whole from <ptrkind/interop/mpl_*.h>.
#include <set>

#include <ptrkind/interop/mpich.h>
#include <ptrkind/ptrkind.hpp>

#include "interop/mpl_fixture.hpp"

namespace {

using namespace ptrkind::testing;

class Mpl : public MplTest {
 protected:
  static Vendor another_vendor() { return vendor() == Vendor::cuda ? Vendor::ze : Vendor::cuda; }

  // On HIP, memory that was pinned before the watch began may read as plain.
  static void start_as_mpi_init_does() { expect_host(buffer(Memory::mapped).data()); }

  static void expect_host(const void *ptr) {
    const mpl_answer answer = mpl().query(ptr);
    EXPECT_TRUE(answer.succeeded);
    EXPECT_EQ(answer.type, PTRKIND_MPL_UNREGISTERED_HOST);
    EXPECT_EQ(answer.device, -1);
    EXPECT_FALSE(answer.struct_is_device);
    EXPECT_LT(answer.struct_device, 0);
  }

  // MPICH may ignore the status, so the type must keep it from a memcpy.
  static void expect_refusal(const void *ptr) {
    const mpl_answer answer = mpl().query(ptr);
    EXPECT_FALSE(answer.succeeded);
    EXPECT_EQ(answer.type, PTRKIND_MPL_DEV);
    EXPECT_EQ(answer.device, -1);
    EXPECT_TRUE(answer.struct_is_device);
  }
};

TEST_P(Mpl, FillsEveryFieldForHostMemory) {
  expect_host(buffer(Memory::heap, 8).data());
  expect_host(buffer(Memory::mapped).data());
  expect_host(nullptr);
}

TEST_P(Mpl, NamesTheDeviceInBothPlaces) {
  for (const int device : {1, 0, 1}) {
    const mpl_answer answer = mpl().query(buffer(Memory::device, 4096, device).at(64));
    EXPECT_TRUE(answer.succeeded && answer.struct_is_device);
    EXPECT_EQ(answer.type, PTRKIND_MPL_DEV);
    EXPECT_EQ(answer.device, mpl_device(device));
    EXPECT_EQ(answer.struct_device, mpl_device(device));
  }
}

// On Level Zero MPICH must keep both away from XPMEM. The second answer is a kept one.
TEST_P(Mpl, LeavesPinnedAndManagedMemoryToTheCpu) {
  start_as_mpi_init_does();
  for (const auto &[memory, type] : {std::pair{Memory::pinned, PTRKIND_MPL_REGISTERED_HOST},
                                     std::pair{Memory::managed, PTRKIND_MPL_MANAGED}}) {
    const Buffer subject = buffer(memory);
    for (const size_t offset : {64U, 128U}) {
      const mpl_answer answer = mpl().query(subject.at(offset));
      EXPECT_TRUE(answer.succeeded && !answer.struct_is_device && !answer.struct_is_plain);
      EXPECT_EQ(answer.type, type);
    }
  }
}

// MPICH opens a peer's memory on this device, or else on device 0, which the rank may not be using.
TEST_P(Mpl, NamesTheDeviceOfPinnedAndManagedMemory) {
  PTRKIND_IN_FRESH_PROCESS();  // an earlier case's device may be kept for the same address
  start_as_mpi_init_does();
  const Buffer managed = buffer(Memory::managed, 4096, 1);
  const Buffer pinned = buffer(Memory::pinned, 4096, 1);
  for (int round = 0; round < 3; ++round) {
    EXPECT_EQ(mpl().query(managed.data()).device, mpl_device(1));
    EXPECT_EQ(mpl().query(pinned.data()).device, vendor() == Vendor::ze ? -1 : 1);
  }
}

TEST_P(Mpl, CallsWhateverTheCpuCannotReadDeviceMemory) {
  for (const Memory memory : every_memory(vendor())) {
    const Buffer subject = buffer(memory);
    if (cpu_can_read(subject.data())) continue;
    EXPECT_EQ(mpl().query(subject.data()).type, PTRKIND_MPL_DEV) << name_of(memory);
  }
}

TEST_P(Mpl, RefusesAnotherVendorsDeviceMemoryButNotItsPinnedMemory) {
  driver();
  expect_refusal(Buffer(another_vendor(), Memory::device).data());
  expect_host(Buffer(another_vendor(), Memory::pinned).data());
}

TEST_P(Mpl, RefusesWhenTheDriverFails) {
  const Buffer device = buffer(Memory::device);
  ASSERT_TRUE(mpl().query(device.data()).succeeded);
  const Fault fault(backend() == PTRKIND_BACKEND_HIP ? Vendor::hsa : vendor());
  expect_refusal(device.data());
}

TEST_P(Mpl, GivesOneIdToAnAllocationAndAnotherToTheNext) {
  Buffer device = buffer(Memory::device, 8192);
  const uint64_t first = mpl().id(device.data());
  EXPECT_EQ(mpl().id(device.at(5000)), first);
  EXPECT_EQ(ptrkind::query_allocation(device.data())->id, first);
  device.free();
  device = buffer(Memory::device, 8192);
  EXPECT_NE(mpl().id(device.data()), first);
}

TEST_P(Mpl, NeverRepeatsAnIdForMemoryThatHasNone) {
  const Buffer plain = buffer(Memory::mapped);
  const Buffer device = buffer(Memory::device);
  std::set<uint64_t> ids = {0, mpl().id(device.data())};  // 0 is MPICH's own id for host memory
  const auto expect_new = [&](void *ptr) { EXPECT_TRUE(ids.insert(mpl().id(ptr)).second); };
  expect_new(plain.data());
  expect_new(plain.data());
  const Fault fault(backend() == PTRKIND_BACKEND_HIP ? Vendor::hsa : vendor());
  expect_new(device.data());
  expect_new(device.data());
}

// MPICH's own query is one driver call, on any memory. For an 8-byte send and receive it asks six
// times about the caller's buffers and three times about its shared-memory cell.
TEST_P(Mpl, CostsNoMoreDriverCallsThanMpichsOwnQuery) {
  PTRKIND_IN_FRESH_PROCESS();  // another vendor's driver would be asked too
  for (const Memory memory : {Memory::static_data, Memory::mapped, Memory::registered,
                              Memory::pinned, Memory::managed, Memory::device}) {
    if (memory == Memory::registered && vendor() == Vendor::ze) continue;
    const Buffer subject = buffer(memory);
    const Buffer device = buffer(Memory::device);
    mpl().query(device.data());  // the first claim settles the list of drivers and devices
    mpl().query(subject.data());
    const uint64_t before = driver_calls();
    EXPECT_TRUE(mpl().query(subject.at(8)).succeeded);
    // With no watch, it takes a second call to rule out one of Level Zero's reservations.
    const unsigned calls = memory == Memory::mapped && vendor() == Vendor::ze ? 2 : 1;
    EXPECT_LE(driver_calls() - before, memory == Memory::static_data ? 0 : calls)
        << name_of(memory);
  }
}

PTRKIND_INSTANTIATE(Mpl, (std::vector{Vendor::cuda, Vendor::hip5, Vendor::hip7, Vendor::ze}));

// ptrkind's own ids have the top bit set, and would equal HIP's once cut to 32 bits.
TEST(MplHip, DoesNotCutAWideIdDownToAnotherAllocations) {
  const Buffer device(Vendor::hip7, Memory::device);
  const Buffer plain(Vendor::hip7, Memory::mapped);
  ASSERT_EQ(ptrkind_track(plain.data(), plain.size()), PTRKIND_OK);
  const uint64_t wide = ptrkind::query_allocation(plain.data())->id;
  ASSERT_GT(wide, UINT32_MAX);
  EXPECT_NE(mpl_hip_side.id(plain.data()), static_cast<uint32_t>(wide));
  EXPECT_EQ(ptrkind_untrack(plain.data(), plain.size()), PTRKIND_OK);
}

TEST(MplCuda, GivesBoundsWithNoCurrentDevice) {
  const Buffer device(Vendor::cuda, Memory::device, 8192, 1);
  void *base = nullptr;
  uintptr_t length = 0;
  EXPECT_EQ(mpl_cuda_side.bounds(device.at(5000), &base, &length), 0);
  EXPECT_EQ(base, device.data());
  EXPECT_EQ(length, 8192U);
  EXPECT_NE(mpl_cuda_side.bounds(&length, &base, &length), 0);
}

TEST(MplZe, NamesTheSubDevice) {
  const Buffer tile(Vendor::ze, Memory::sub_device, 4096, 1);
  void *own = nullptr;
  uint32_t count = 1;
  const Driver &ze = Driver::start(Vendor::ze);
  ze.check("zeDeviceGetSubDevices", ze.device_handle(1), &count, &own);
  EXPECT_EQ(mpl_ze_side.query(tile.data()).device, reinterpret_cast<intptr_t>(own));
}

}  // namespace
