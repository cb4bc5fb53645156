// The emulators are only worth testing against while they are as awkward as the originals.
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdlib>
#include <thread>

#include "emulator/support.hpp"

namespace ptrkind::testing {
namespace {

constexpr uint64_t kUnwritten = 0xaaaaaaaaaaaaaaaa;
constexpr int kType = 2;
constexpr int kBufferId = 7;
constexpr int kIsManaged = 8;
constexpr int kRangeStart = 11;

Driver &cuda_with_context() {
  Driver &cuda = Driver::start(Vendor::cuda);
  cuda.check("cuCtxSetCurrent", cuda.context(0));
  return cuda;
}

uint64_t attribute(const Driver &driver, const char *function, int which, void *ptr) {
  uint64_t slot = kUnwritten;
  void *out = &slot;
  driver.check(function, 1, &which, &out, ptr);
  return slot;
}

TEST(Emulator, DeviceAllocationsArePackedAndFault) {
  const Buffer first(Vendor::hip7, Memory::device, 1);
  const Buffer second(Vendor::hip7, Memory::device, 1);
  const Buffer foreign(Vendor::cuda, Memory::device, 1);
  EXPECT_EQ(second.data(), first.at(256));
  EXPECT_EQ(foreign.data(), first.at(static_cast<size_t>(getpagesize())));
  EXPECT_FALSE(cpu_can_read(first.data()));
  char bytes[2] = {};
  EXPECT_FALSE(ptrkind_emulator_peek(bytes, first.data(), 2));
}

TEST(Emulator, AFreedAddressComesBackAtOnceAsAnotherVendorsKind) {
  Buffer device(Vendor::cuda, Memory::device);
  device.free();
  Buffer pinned(Vendor::ze, Memory::pinned);
  EXPECT_EQ(pinned.data(), device.data());
  EXPECT_TRUE(cpu_can_read(pinned.data()));
  pinned.free();
  EXPECT_FALSE(cpu_can_read(pinned.data()));
}

TEST(Emulator, ManyAllocationsCoalesceWhenFreed) {
  const Driver &cuda = cuda_with_context();
  std::vector<void *> blocks(100000);
  for (void *&block : blocks) cuda.check("cuMemAlloc_v2", &block, 256);
  EXPECT_EQ(counters(Vendor::cuda).allocations_live, blocks.size());
  for (size_t i = 1; i < blocks.size(); i += 2) cuda.check("cuMemFree_v2", blocks[i]);
  for (size_t i = 0; i < blocks.size(); i += 2) cuda.check("cuMemFree_v2", blocks[i]);
  EXPECT_EQ(Buffer(Vendor::cuda, Memory::device, size_t{60} << 20).data(), blocks.front());
}

TEST(Emulator, OutputsHaveEachVendorsWidth) {
  const Buffer on_cuda(Vendor::cuda, Memory::managed);
  const Buffer on_hip(Vendor::hip6, Memory::managed);
  const Driver &cuda = Driver::start(Vendor::cuda);
  const Driver &hip = Driver::start(Vendor::hip6);
  EXPECT_EQ(attribute(cuda, "cuPointerGetAttributes", kIsManaged, on_cuda.data()),
            0xaaaaaaaa00000001);
  EXPECT_EQ(attribute(cuda, "cuPointerGetAttributes", kType, on_cuda.data()), 0xaaaaaaaa00000002);
  EXPECT_EQ(attribute(cuda, "cuPointerGetAttributes", kRangeStart, on_hip.data()), kUnwritten);
  EXPECT_EQ(attribute(hip, "hipDrvPointerGetAttributes", kIsManaged, on_hip.data()),
            0xaaaaaaaaaaaaaa01);
  EXPECT_EQ(attribute(hip, "hipDrvPointerGetAttributes", kBufferId, on_hip.data()),
            0xaaaaaaaa00000001);
}

TEST(Emulator, ABlockingCopyCanReturnBeforeItHasHappened) {
  Buffer device(Vendor::cuda, Memory::device);
  device.write(pattern(device.size(), 1));
  const Driver &cuda = cuda_with_context();
  cuda.check("cuMemcpy", device.data(), pattern(device.size(), 2).data(), device.size());
  EXPECT_TRUE(holds(device, 1));
  EXPECT_EQ(counters(Vendor::cuda).copies_pending, 1U);
  cuda.check("cuStreamSynchronize", nullptr);
  EXPECT_TRUE(holds(device, 2));
}

TEST(Emulator, AnyCallStartsHipAndHip6ErasesTheLastError) {
  const Driver &hip = Driver::load(Vendor::hip6);
  EXPECT_EQ(counters(Vendor::hsa).initializations, 0U);
  EXPECT_EQ(hip.call("hipSetDevice", 9), 101);
  EXPECT_EQ(counters(Vendor::hsa).initializations, 1U);
  EXPECT_EQ(hip.call("hipPeekAtLastError"), 101);
  hip.check("hipSetDevice", 0);
  EXPECT_EQ(hip.call("hipPeekAtLastError"), 0);
}

TEST(Emulator, Hip7KeepsTheLastErrorUntilItIsRead) {
  const Driver &hip = Driver::load(Vendor::hip7);
  EXPECT_EQ(hip.call("hipSetDevice", 9), 101);
  hip.check("hipSetDevice", 0);
  EXPECT_EQ(hip.call("hipGetLastError"), 101);
  EXPECT_EQ(hip.call("hipGetLastError"), 0);
}

TEST(Emulator, Hip5FailsOnPlainMemoryWithAStructThatReadsAsHost) {
  std::array<uint64_t, 4> attributes{kUnwritten, kUnwritten, kUnwritten, kUnwritten};
  EXPECT_EQ(Driver::load(Vendor::hip5).call("hipPointerGetAttributes", &attributes, &attributes),
            1);
  EXPECT_THAT(attributes, ::testing::Each(0U));
}

TEST(Emulator, LevelZeroWritesOnlyTheTypeOnAMiss) {
  Driver &ze = Driver::start(Vendor::ze);
  std::array<uint64_t, 5> properties{0x17, 0, kUnwritten, kUnwritten, kUnwritten};
  uint64_t device = kUnwritten;
  ze.check("zeMemGetAllocProperties", ze.context(0), &ze, &properties, &device);
  EXPECT_THAT(properties,
              ::testing::ElementsAre(0x17, 0, 0xaaaaaaaa00000000, kUnwritten, kUnwritten));
  EXPECT_EQ(device, kUnwritten);
}

TEST(Emulator, AFaultStrikesOnceAndAReleaseStillTakesEffect) {
  const Driver &cuda = cuda_with_context();
  void *memory = nullptr;
  ptrkind_emulator_fail(PTRKIND_EMULATOR_CUDA, nullptr, 2, 999);
  EXPECT_EQ(cuda.call("cuMemAlloc_v2", &memory, 1), 0);
  EXPECT_EQ(cuda.call("cuMemFree_v2", memory), 999);
  EXPECT_EQ(counters(Vendor::cuda).allocations_live, 0U);

  ptrkind_emulator_fail(PTRKIND_EMULATOR_CUDA, "cuMemAlloc_v2", 1, 2);
  EXPECT_EQ(cuda.call("cuInit", 0), 0);
  EXPECT_EQ(cuda.call("cuMemAlloc_v2", &memory, 1), 2);
  EXPECT_EQ(counters(Vendor::cuda).allocations_live, 0U);
  EXPECT_EQ(cuda.call("cuMemAlloc_v2", &memory, 1), 0);
  EXPECT_EQ(counters(Vendor::cuda).failed_calls, 2U);
}

TEST(Emulator, AChildForkedWhileAThreadCallsFindsCudaUninitialized) {
  const Driver &cuda = Driver::start(Vendor::cuda);
  const auto initialize = [function = cuda.find("cuInit")] { return Driver::invoke(function, 0U); };
  std::atomic<bool> done{false};
  std::thread caller([&] {
    while (!done) initialize();
  });
  for (int round = 0; round < 10; ++round) {
    const pid_t child = fork();
    if (child == 0) _exit(initialize());
    int status = 0;
    EXPECT_EQ(waitpid(child, &status, 0), child);
    EXPECT_EQ(WEXITSTATUS(status), 3);
  }
  done = true;
  caller.join();
}

TEST(Emulator, TheEnvironmentSetsSwitchesAndTheMachine) {
  setenv("PTRKIND_EMULATOR_SWITCHES", ",ze_high_addresses,,odd_device_name", 1);
  setenv("PTRKIND_EMULATOR_MACHINE", "mi300a", 1);
  EXPECT_EQ(reinterpret_cast<uintptr_t>(Buffer(Vendor::ze, Memory::device).data()) >> 56, 0xffU);
  EXPECT_TRUE(cpu_can_read(Buffer(Vendor::hsa, Memory::device).data()));
}

TEST(Emulator, UnknownNamesAreRefused) {
  setenv("PTRKIND_EMULATOR_SWITCHES", "ze_high_adresses", 1);
  EXPECT_DEATH(counters(Vendor::ze), "unknown name 'ze_high_adresses'");
  unsetenv("PTRKIND_EMULATOR_SWITCHES");
  EXPECT_FALSE(ptrkind_emulator_set_switch("ze_high_adresses", true));
  EXPECT_FALSE(ptrkind_emulator_set_machine("abacus"));
  EXPECT_FALSE(ptrkind_emulator_set_state(PTRKIND_EMULATOR_ZE, PTRKIND_EMULATOR_STUB));
}

}  // namespace
}  // namespace ptrkind::testing
