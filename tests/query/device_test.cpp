// What is said of backends and their devices.
#include <dlfcn.h>

#include <map>
#include <set>

#include "query/support.hpp"

namespace ptrkind::testing {
namespace {

ptrkind_device_info device_info(ptrkind_backend backend, int ordinal) {
  ptrkind_device_info info;
  EXPECT_OK(ptrkind_query_device(backend, ordinal, &info));
  return info;
}

std::string uuid_of(const ptrkind_device_info &info) {
  return {std::begin(info.uuid), std::end(info.uuid)};
}

class Devices : public VendorTest {
 protected:
  static ptrkind_device_info device(int ordinal) {
    driver();
    return device_info(backend(), ordinal);
  }
};

TEST_P(Devices, HaveIdentitiesOfTheirOwn) {
  for (int ordinal = 0; ordinal < 2; ++ordinal) {
    const ptrkind_device_info info = device(ordinal);
    EXPECT_EQ(info.backend, backend());
    EXPECT_EQ(info.ordinal, ordinal);
    EXPECT_EQ(info.root, ordinal);
    EXPECT_STRNE(info.name, "");
    EXPECT_THAT(info.pci_address, ::testing::MatchesRegex("[0-9a-f]{4}(:[0-9a-f]{2}){2}\\.[0-7]"));
    EXPECT_EQ(info.device_handle, driver().device_handle(ordinal));
    EXPECT_EQ(info.driver_handle, driver().driver_handle(ordinal));
    EXPECT_EQ(info.capabilities & (PTRKIND_CAP_INTEGRATED | PTRKIND_CAP_MALLOC_MEMORY), 0U);
    EXPECT_NE(info.capabilities & PTRKIND_CAP_MANAGED, 0U);
  }
  EXPECT_NE(uuid_of(device(0)), uuid_of(device(1)));
  EXPECT_STRNE(device(0).pci_address, device(1).pci_address);
}

TEST_P(Devices, KnowTheirPeers) {
  for (const Machine machine : {Machine::fast_peers, Machine::pcie_peers, Machine::no_peers}) {
    SCOPED_TRACE(name_of(machine));
    in_child([&] {
      use_machine(machine);
      constexpr uint64_t kRoots = 3;
      if (vendor() == Vendor::ze) {  // It knows only a card's own parts.
        EXPECT_EQ(device(0).peers, 0b001100U);
        EXPECT_EQ(device(1).fast_peers, 0b110000U);
        return;
      }
      EXPECT_EQ(device(0).peers & kRoots, machine == Machine::no_peers ? 0U : 2U);
      EXPECT_EQ(device(1).peers & kRoots, machine == Machine::no_peers ? 0U : 1U);
      EXPECT_EQ(device(0).fast_peers & kRoots, machine == Machine::fast_peers ? 2U : 0U);
    });
  }
}

TEST_P(Devices, OutsideTheCountDoNotExist) {
  driver();
  const int32_t count = backend_info(backend()).device_count;
  EXPECT_EQ(count, vendor() == Vendor::ze ? 6 : 2);
  for (const int32_t ordinal : {INT32_MIN, -1, count, INT32_MAX}) {
    ptrkind_device_info info = device(0);
    EXPECT_EQ(ptrkind_query_device(backend(), ordinal, &info), PTRKIND_ERROR_NO_SUCH_DEVICE);
    EXPECT_STREQ(info.name, "");
  }
}

TEST_P(Devices, KeepAnOddNameAsTheDriverGaveIt) {
  const Switch odd("odd_device_name");
  EXPECT_THAT(device(0).name, ::testing::HasSubstr("\""));
}

TEST_P(Devices, AreDescribedRightlyOrNotAtAllWhicheverCallFails) {
  const ptrkind_device_info truth = device(1);
  for (uint64_t nth = 1;; ++nth) {
    const Fault fault(first_asked(vendor()), nullptr, nth);
    ptrkind_device_info info;
    if (ptrkind_query_device(backend(), 1, &info) == PTRKIND_OK) {
      EXPECT_THAT(info.pci_address,
                  ::testing::AnyOf(::testing::StrEq(truth.pci_address), ::testing::StrEq("")));
      EXPECT_EQ(info.capabilities & ~truth.capabilities, 0U);
      EXPECT_EQ(info.peers & ~truth.peers, 0U);
    }
    if (!fault.struck()) break;
  }
}

TEST_P(Devices, BelongToABackendWhoseLibraryAndVersionAreNamed) {
  driver();
  const ptrkind_backend_info info = backend_info(backend());
  const std::map<Vendor, std::pair<int, const char *>> facts{
      {Vendor::cuda, {13, "cuInit"}}, {Vendor::hip5, {5, "hipInit"}},
      {Vendor::hip6, {6, "hipInit"}}, {Vendor::hip7, {7, "hipInit"}},
      {Vendor::hsa, {0, "hsa_init"}}, {Vendor::ze, {1, "zeInit"}}};
  const auto [version, symbol] = facts.at(vendor());
  EXPECT_EQ(info.version_major, version);
  void *library = vendor() == Vendor::hsa ? info.base_library : info.library;
  ASSERT_NE(library, nullptr);
  EXPECT_EQ(dlsym(library, symbol), driver().find(symbol));
}

PTRKIND_INSTANTIATE(Devices, every_gpu_vendor());

TEST(HostBackend, IsAlwaysActive) {
  EXPECT_EQ(backend_info(PTRKIND_BACKEND_HOST).state, PTRKIND_STATE_ACTIVE);
}

TEST(RocmDevices, HaveTheIdentityThatHipGivesThem) {
  const Driver &hip = Driver::start(Vendor::hip6);
  for (int ordinal = 0; ordinal < 2; ++ordinal) {
    std::string uuid(16, '\0');
    char pci_address[16];
    hip.check("hipDeviceGetUuid", uuid.data(), ordinal);
    hip.check("hipDeviceGetPCIBusId", pci_address, sizeof pci_address, ordinal);
    EXPECT_EQ(uuid_of(device_info(PTRKIND_BACKEND_HIP, ordinal)), uuid);
    EXPECT_STREQ(device_info(PTRKIND_BACKEND_HIP, ordinal).pci_address, pci_address);
  }
}

// HIP stops at a bad item. HSA ignores the variable, so the GPUs that HIP hides come last.
TEST(RocmDevices, AreNumberedAsHipVisibleDevicesSays) {
  const struct {
    const char *list;
    int ordinals[2];
  } rows[] = {{"0,1", {0, 1}}, {"1,0", {1, 0}}, {"1", {1, 0}}, {"7,1,0", {0, 1}}};
  for (const auto &row : rows) {
    SCOPED_TRACE(row.list);
    in_child([&] {
      Driver::start(Vendor::hsa);  // first, so that buffers name their GPUs in HSA's own order
      setenv("HIP_VISIBLE_DEVICES", row.list, 1);
      Driver::load(Vendor::hip6);
      for (int agent = 0; agent < 2; ++agent) {
        const Buffer device(Vendor::hsa, Memory::device, 256, agent);
        EXPECT_THAT(device, IsDevice(PTRKIND_BACKEND_HIP, row.ordinals[agent]));
      }
    });
  }
}

TEST(LevelZeroDevices, NameTheRootOfASubDevice) {
  const Buffer tile(Vendor::ze, Memory::sub_device, 256, 1);
  const ptrkind_allocation allocation = allocation_at(tile.data());
  const ptrkind_device_info info = device_info(PTRKIND_BACKEND_ZE, allocation.attr.device);
  EXPECT_GE(info.ordinal, 2);
  EXPECT_EQ(info.root, 1);
  EXPECT_EQ(info.device_handle, allocation.device_handle);
  std::set<void *> handles;
  for (int ordinal = 0; ordinal < 6; ++ordinal) {
    handles.insert(device_info(PTRKIND_BACKEND_ZE, ordinal).device_handle);
  }
  EXPECT_EQ(handles.size(), 6U);
}

TEST(LevelZeroDevices, OfTwoDriversAreAllFoundWithAContextEach) {
  const Switch two_drivers("ze_two_drivers");
  const Driver &ze = Driver::start(Vendor::ze);
  ASSERT_EQ(ze.device_count(), 3);
  const Buffer second_drivers(Vendor::ze, Memory::device, 256, 2);
  const Meter meter(Vendor::ze);
  EXPECT_THAT(second_drivers, IsDevice());
  expect_plain_host(unproven_host());
  EXPECT_EQ(meter.read().contexts_created, 2U);
  const ptrkind_device_info info =
      device_info(PTRKIND_BACKEND_ZE, attr_at(second_drivers.data()).device);
  EXPECT_EQ(info.driver_handle, ze.driver_handle(2));
  EXPECT_EQ(info.device_handle, ze.device_handle(2));
}

}  // namespace
}  // namespace ptrkind::testing
