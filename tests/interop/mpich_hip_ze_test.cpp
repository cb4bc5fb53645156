// HIP's and Level Zero's structs, from the real headers, beside what the emulated drivers write.
#include <ptrkind/interop/hip_attributes.h>
#include <ptrkind/interop/ze_properties.h>
#include <ptrkind/testing/fixture.hpp>

#include "interop/later_vendors.hpp"
#include "values/samples.hpp"

namespace {

using namespace ptrkind::testing;
using namespace samples;

#if HIP_VERSION_MAJOR >= 6
constexpr Vendor kHip = Vendor::hip6;
hipMemoryType type_in(const hipPointerAttribute_t &attributes) { return attributes.type; }
#else
constexpr Vendor kHip = Vendor::hip5;
hipMemoryType type_in(const hipPointerAttribute_t &attributes) { return attributes.memoryType; }
#endif

using HipAttributes = MemoryTest;

TEST_P(HipAttributes, AgreeWithHip) {
  const Buffer subject = buffer(4096, 1);
  void *ptr = subject.at(64);
  hipPointerAttribute_t own;
  driver().check("hipPointerGetAttributes", &own, ptr);
  hipPointerAttribute_t filled;
  ASSERT_EQ(ptrkind_to_hip_attributes(ptr, ptrkind::query_attr(ptr).value, &filled), PTRKIND_OK);
  EXPECT_EQ(filled.isManaged, own.isManaged);
  EXPECT_EQ(filled.hostPointer, own.hostPointer);
  // The emulator has the type Managed, which HIP's headers lack before 5.3.
  if (memory() != Memory::managed || HIP_VERSION >= 50300000) {
    EXPECT_EQ(type_in(filled), type_in(own));
  }
  if (memory() == Memory::device) {
    EXPECT_EQ(filled.device, own.device);
  }
  const bool pinned = subject.truth().attr.kind == PTRKIND_KIND_PINNED;
  EXPECT_EQ(filled.devicePointer, pinned ? nullptr : own.devicePointer);
}

PTRKIND_INSTANTIATE(HipAttributes, ordinary_cases({kHip}));

TEST(HipAdapter, GivesPlainMemoryNoDeviceAndRefusesAnotherVendors) {
  hipPointerAttribute_t filled;
  EXPECT_EQ(ptrkind_to_hip_attributes(&filled, kPlain, &filled), PTRKIND_OK);
  EXPECT_EQ(static_cast<int>(type_in(filled)), 0);  // Host in HIP 5, Unregistered since
  EXPECT_EQ(filled.device, hipInvalidDeviceId);
  EXPECT_EQ(filled.hostPointer, nullptr);
  for (const attr foreign : {kCudaDevice, kFailed}) {
    EXPECT_EQ(ptrkind_to_hip_attributes(&filled, foreign, &filled), PTRKIND_ERROR_NO_EQUIVALENT);
    EXPECT_EQ(type_in(filled), hipMemoryTypeDevice);
  }
  EXPECT_EQ(ptrkind_to_hip_attributes(&filled, kPlain, nullptr), PTRKIND_ERROR_INVALID_ARGUMENT);
}

using ZeProperties = MemoryTest;

TEST_P(ZeProperties, AgreeWithTheDriver) {
  const Buffer subject = buffer(4096, 1);
  ze_memory_allocation_properties_t own = {};
  own.stype = ZE_STRUCTURE_TYPE_MEMORY_ALLOCATION_PROPERTIES;
  ze_device_handle_t own_device = nullptr;
  driver().check("zeMemGetAllocProperties", driver().context(1), subject.at(64), &own, &own_device);

  const ptrkind_allocation allocation = ptrkind::query_allocation(subject.at(64)).value;
  ze_memory_allocation_properties_t filled;
  ze_device_handle_t device = nullptr;
  ASSERT_EQ(ptrkind_to_ze_properties(&allocation, &filled, &device), PTRKIND_OK);
  EXPECT_EQ(std::tie(filled.stype, filled.pNext, filled.type, filled.id, device),
            std::tie(own.stype, own.pNext, own.type, own.id, own_device));
}

PTRKIND_INSTANTIATE(ZeProperties, (std::vector<MemoryCase>{{Vendor::ze, Memory::mapped},
                                                           {Vendor::ze, Memory::pinned},
                                                           {Vendor::ze, Memory::managed},
                                                           {Vendor::ze, Memory::device},
                                                           {Vendor::ze, Memory::sub_device}}));

TEST(ZeAdapter, RefusesDeviceMemoryThatItHasNoHandleFor) {
  ze_memory_allocation_properties_t filled;
  ze_device_handle_t device = nullptr;
  for (const attr nameless : {kZeDevice, kCudaDevice, kFailed}) {
    const ptrkind_allocation allocation = ptrkind::allocation{nameless};
    EXPECT_EQ(ptrkind_to_ze_properties(&allocation, &filled, &device), PTRKIND_ERROR_NO_EQUIVALENT);
    EXPECT_EQ(filled.type, ZE_MEMORY_TYPE_DEVICE);
  }
  const ptrkind_allocation plain = ptrkind::allocation{kPlain};
  EXPECT_EQ(ptrkind_to_ze_properties(nullptr, &filled, &device), PTRKIND_ERROR_INVALID_ARGUMENT);
  EXPECT_EQ(ptrkind_to_ze_properties(&plain, nullptr, &device), PTRKIND_ERROR_INVALID_ARGUMENT);
  EXPECT_EQ(ptrkind_to_ze_properties(&plain, &filled, nullptr), PTRKIND_ERROR_INVALID_ARGUMENT);
}

TEST(HipAndZeAdapters, RefuseAVendorThatTheyDoNotKnow) {
  for (const ptrkind_attr later : of_later_vendors()) {
    hipPointerAttribute_t hip;
    EXPECT_EQ(ptrkind_to_hip_attributes(&hip, later, &hip), PTRKIND_ERROR_NO_EQUIVALENT);
    EXPECT_EQ(type_in(hip), hipMemoryTypeDevice);

    ptrkind_allocation allocation = {};
    allocation.attr = later;
    allocation.device_handle = &allocation;
    ze_memory_allocation_properties_t ze;
    ze_device_handle_t device = nullptr;
    EXPECT_EQ(ptrkind_to_ze_properties(&allocation, &ze, &device), PTRKIND_ERROR_NO_EQUIVALENT);
    EXPECT_EQ(ze.type, ZE_MEMORY_TYPE_DEVICE);
  }
}

}  // namespace
