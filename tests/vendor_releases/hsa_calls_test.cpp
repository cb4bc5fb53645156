// The calls of HSA that libfabric needs, and ptrkind does not.
#include <fcntl.h>
#include <sched.h>

#include <algorithm>
#include <cstdlib>

#include "vendor_releases/subject.hpp"

namespace ptrkind::testing {
namespace {

class HsaCalls : public SubjectTest {
 protected:
  static constexpr size_t kPage = 4096;
  static constexpr int kInvalidArgument = 0x1001;
  static constexpr int kInvalidAllocation = 0x1003;
  static constexpr int kInvalidAgent = 0x1004;

  static uint64_t signal_at(int value) {
    uint64_t signal = 0;
    driver().check("hsa_signal_create", value, 0, nullptr, &signal);
    return signal;
  }

  static int value_of(uint64_t signal) {
    return driver().call("hsa_signal_load_scacquire", signal);
  }
};

TEST_P(HsaCalls, AGpusFirstRegionGivesDeviceMemoryAndItsLastHostMemory) {
  constexpr int kSegment = 0;
  constexpr int kGlobal = 0;
  std::vector<uint64_t> regions;
  const auto note = +[](uint64_t region, void *list) {
    static_cast<std::vector<uint64_t> *>(list)->push_back(region);
    return 0;
  };
  driver().check("hsa_agent_iterate_regions", driver().device_handle(0), note, &regions);
  ASSERT_GE(regions.size(), 3U);
  for (const uint64_t region : {regions.front(), regions.back()}) {
    int segment = -1;
    void *memory = nullptr;
    driver().check("hsa_region_get_info", region, kSegment, &segment);
    EXPECT_EQ(segment, kGlobal);
    driver().check("hsa_memory_allocate", region, kPage, &memory);
    EXPECT_EQ(attr_at(memory).kind,
              region == regions.front() ? PTRKIND_KIND_DEVICE : PTRKIND_KIND_PINNED);
    driver().check("hsa_memory_free", memory);
  }
}

TEST_P(HsaCalls, AFillCountsWordsAndNeedsHsasOwnMemory) {
  Buffer target = buffer(Memory::pinned, kPage);
  std::vector<uint8_t> expected = pattern(kPage);
  target.write(expected);
  driver().check("hsa_amd_memory_fill", target.at(8), 0x07070707, 3);
  // A real runtime fills with a kernel, which a stand-in does not run.
  if (subject_source() == Source::emulated) std::fill_n(expected.begin() + 8, 12, 7);
  EXPECT_EQ(target.read(), expected);
  EXPECT_EQ(driver().call("hsa_amd_memory_fill", target.at(1), 0, 1), kInvalidArgument);
  EXPECT_EQ(driver().call("hsa_amd_memory_fill", unproven_host(), 0, 1), kInvalidAllocation);
}

// Between buffers of the CPU, since a stand-in runs no kernel.
TEST_P(HsaCalls, ACopyWaitsForItsSignalAndCountsAnotherDown) {
  Buffer source = buffer(Memory::pinned, kPage);
  const Buffer target = buffer(Memory::pinned, kPage);
  void *cpu = nullptr;
  const auto take_first = +[](void *agent, void **out) {
    if (*out == nullptr) *out = agent;
    return 0;
  };
  driver().check("hsa_iterate_agents", take_first, &cpu);
  const uint64_t start = signal_at(1);
  const uint64_t done = signal_at(5);
  driver().check("hsa_amd_memory_async_copy", target.data(), cpu, source.data(), cpu, kPage, 1,
                 &start, done);
  for (int look = 0; look < 100; ++look) ASSERT_EQ(value_of(done), 5);
  source.write(pattern(kPage, 1));
  static_cast<void>(driver().call("hsa_signal_store_screlease", start, 0));
  while (value_of(done) == 5) sched_yield();
  EXPECT_EQ(value_of(done), 4);
  EXPECT_EQ(target.read(), pattern(kPage, 1));
  for (const uint64_t signal : {start, done}) driver().check("hsa_signal_destroy", signal);
}

TEST_P(HsaCalls, AStatusHasAName) {
  const char *text = nullptr;
  driver().check("hsa_status_string", kInvalidAgent, &text);
  EXPECT_THAT(text, ::testing::StartsWith("HSA_STATUS_ERROR_INVALID_AGENT"));
  EXPECT_EQ(driver().call("hsa_status_string", 0x7777, &text), kInvalidArgument);
}

TEST_P(HsaCalls, DeviceMemoryIsExportedAsAFileWithAnOffsetAfterRocm5) {
  constexpr const char *kExport = "hsa_amd_portable_export_dmabuf";
  const Buffer device = buffer(Memory::device, 4 * kMiB);
  int file = -1;
  uint64_t offset = 0;
  const auto export_range = [&](const void *ptr, size_t size) {
    return driver().call(kExport, ptr, size, &file, &offset);
  };
  if (std::getenv("PTRKIND_TEST_VENDOR") != nullptr && rocm_release(driver()) == 52) {
    EXPECT_TRUE(driver().find(kExport) == nullptr || export_range(device.data(), kPage) != 0);
    return;
  }
  EXPECT_EQ(export_range(device.at(kPage), device.size()), kInvalidAllocation);
  EXPECT_EQ(export_range(unproven_host(), kPage), kInvalidAllocation);
  EXPECT_EQ(export_range(buffer(Memory::pinned).data(), kPage), kInvalidAgent);
  ASSERT_EQ(export_range(device.at(kPage), kPage), 0);
  EXPECT_EQ(offset, kPage);
  EXPECT_NE(fcntl(file, F_GETFD), -1);
  driver().check("hsa_amd_portable_close_dmabuf", file);
  EXPECT_EQ(fcntl(file, F_GETFD), -1);
}

PTRKIND_INSTANTIATE_SUBJECTS(HsaCalls, hip_subjects());

}  // namespace
}  // namespace ptrkind::testing
