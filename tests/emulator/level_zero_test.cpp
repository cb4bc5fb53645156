// Level Zero's lists, queues, events and fences. Every stype is 0, which Intel's driver accepts.
#include <gtest/gtest.h>

#include <array>

#include "emulator/support.hpp"

namespace ptrkind::testing {
namespace {

constexpr int kZeNotReady = 1;
constexpr uint64_t kForEver = UINT64_MAX;
constexpr uint64_t kMillisecond = 1000000;

using Description = std::array<uint32_t, 10>;  // its own members start at 4

class LevelZero : public ::testing::Test {
 protected:
  template <class... Args>
  void *create(const char *name, Args... args) {
    void *handle = nullptr;
    ze.check(name, args..., &handle);
    return handle;
  }

  void *on_device(const char *name) {
    return create(name, ze.context(0), ze.device_handle(0), &zeros);
  }

  void *new_event() {
    const Description one_event{0, 0, 0, 0, 0, 1};
    return create("zeEventCreate",
                  create("zeEventPoolCreate", ze.context(0), &one_event, 0, nullptr), &zeros);
  }

  void copy(void *list, const Buffer &dst, const Buffer &src, void *signal, void *wait = nullptr) {
    ze.check("zeCommandListAppendMemoryCopy", list, dst.data(), src.data(), kSize, signal,
             wait != nullptr, &wait);
  }

  Driver &ze = Driver::start(Vendor::ze);
  Description zeros{};
  Buffer source = filled(Vendor::ze, Memory::pinned, 1);
  Buffer middle = filled(Vendor::ze, Memory::device, 2);
  Buffer target = filled(Vendor::ze, Memory::pinned, 3);
};

TEST_F(LevelZero, AnEventOrdersListsWhicheverIsFilledFirst) {
  void *uploaded = new_event();
  void *done = new_event();
  copy(on_device("zeCommandListCreateImmediate"), target, middle, done, uploaded);
  EXPECT_EQ(ze.call("zeEventHostSynchronize", done, kMillisecond), kZeNotReady);
  EXPECT_TRUE(holds(target, 3));
  copy(on_device("zeCommandListCreateImmediate"), middle, source, uploaded);
  EXPECT_EQ(ze.call("zeEventHostSynchronize", done, kForEver), 0);
  EXPECT_TRUE(holds(target, 1));
  ze.check("zeEventHostReset", done);
  EXPECT_EQ(ze.call("zeEventQueryStatus", done), kZeNotReady);
}

TEST_F(LevelZero, ACopyIsNotReadyAtFirstNorWhileItsListIsHeld) {
  void *list = on_device("zeCommandListCreateImmediate");
  void *event = new_event();
  copy(list, middle, source, event);
  EXPECT_EQ(ze.call("zeEventQueryStatus", event), kZeNotReady);
  EXPECT_EQ(ze.call("zeEventQueryStatus", event), 0);

  const uint64_t hold = ptrkind_emulator_hold_stream(PTRKIND_EMULATOR_ZE, list);
  copy(list, target, middle, nullptr);
  EXPECT_EQ(ze.call("zeCommandListHostSynchronize", list, kMillisecond), kZeNotReady);
  ptrkind_emulator_release_stream(hold);
  EXPECT_EQ(ze.call("zeCommandListHostSynchronize", list, kForEver), 0);
  EXPECT_TRUE(holds(target, 1));
}

TEST_F(LevelZero, AnOrdinaryListRunsEachTimeThatItIsExecuted) {
  void *queue = on_device("zeCommandQueueCreate");
  void *list = on_device("zeCommandListCreate");
  void *fence = create("zeFenceCreate", queue, &zeros);
  copy(list, middle, source, nullptr);
  copy(list, target, middle, nullptr);
  EXPECT_NE(ze.call("zeCommandQueueExecuteCommandLists", queue, 1, &list, fence), 0)
      << "still open";
  ze.check("zeCommandListClose", list);
  for (const unsigned seed : {4U, 5U}) {
    source.write(pattern(kSize, seed));
    ze.check("zeCommandQueueExecuteCommandLists", queue, 1, &list, fence);
    EXPECT_FALSE(holds(target, seed));
    ze.check("zeFenceHostSynchronize", fence, kForEver);
    EXPECT_TRUE(holds(target, seed));
  }
}

TEST_F(LevelZero, TheHostCanLetACopyGo) {
  void *list = on_device("zeCommandListCreateImmediate");
  void *gate = new_event();
  copy(list, middle, source, nullptr, gate);
  ze.check("zeEventHostSignal", gate);
  ze.check("zeEventHostReset", gate);  // too late to stop it
  EXPECT_EQ(ze.call("zeCommandListHostSynchronize", list, kMillisecond), 0);
  EXPECT_TRUE(holds(middle, 1));
}

}  // namespace
}  // namespace ptrkind::testing
