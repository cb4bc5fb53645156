// The streams, events and captures of CUDA and HIP.
#include <gtest/gtest.h>

#include <chrono>
#include <future>
#include <string>
#include <thread>

#include "emulator/support.hpp"

namespace ptrkind::testing {
namespace {

constexpr int kNotReady = 600;
constexpr int kNonBlocking = 1;
constexpr int kGlobal = 0;
constexpr int kThreadLocal = 1;
constexpr int kRelaxed = 2;

class Streams : public ::testing::TestWithParam<Vendor> {
 protected:
  Streams() { enter_context(); }

  static bool is_cuda() { return GetParam() == Vendor::cuda; }
  static ptrkind_emulator_driver emulated() {
    return is_cuda() ? PTRKIND_EMULATOR_CUDA : PTRKIND_EMULATOR_HIP;
  }

  void enter_context() {
    if (is_cuda()) driver.check("cuCtxSetCurrent", driver.context(0));
  }

  template <class... Args>
  int call(const std::string &name, Args... args) {
    std::string full = (is_cuda() ? "cu" : "hip") + name;
    if (driver.find(full.c_str()) == nullptr) full += "_v2";
    return driver.call(full.c_str(), args...);
  }

  template <class... Args>
  void *create(const std::string &name, Args... args) {
    void *handle = nullptr;
    EXPECT_EQ(call(name, &handle, args...), 0) << name;
    return handle;
  }

  void *new_stream(int flags = kNonBlocking) {
    return create("StreamCreateWithPriority", flags, 0);
  }
  void *new_event() { return create("EventCreate", 0); }

  int copy(const Buffer &dst, const Buffer &src, void *stream) {
    return is_cuda() ? call("MemcpyAsync", dst.data(), src.data(), kSize, stream)
                     : call("MemcpyAsync", dst.data(), src.data(), kSize, 4, stream);
  }

  int allocate_on_another_thread(int mode) {
    return std::async(std::launch::async,
                      [&] {
                        enter_context();
                        EXPECT_EQ(call("ThreadExchangeStreamCaptureMode", &mode), 0);
                        void *memory = nullptr;
                        return call(is_cuda() ? "MemAlloc" : "Malloc", &memory, 1);
                      })
        .get();
  }

  bool ends_when_polled(void *stream) {
    return call("StreamQuery", stream) == 0 || call("StreamQuery", stream) == 0;
  }

  Driver &driver = Driver::start(GetParam());
  Buffer source = filled(GetParam(), Memory::pinned, 1);
  Buffer middle = filled(GetParam(), Memory::device, 2);
  Buffer target = filled(GetParam(), Memory::pinned, 3);
  void *graph = nullptr;
};

TEST_P(Streams, ACopyIsNotReadyAtFirstAndEndsWhenPolledAgain) {
  void *stream = new_stream();
  ASSERT_EQ(copy(middle, source, stream), 0);
  EXPECT_EQ(call("StreamQuery", stream), kNotReady);
  EXPECT_TRUE(holds(middle, 2));
  EXPECT_EQ(call("StreamQuery", stream), 0);
  EXPECT_TRUE(holds(middle, 1));
  EXPECT_EQ(counters(GetParam()).failed_calls, 0U);
}

TEST_P(Streams, OnlyAnEventOrdersTwoStreams) {
  void *first = new_stream();
  void *second = new_stream();
  void *event = new_event();
  copy(middle, source, first);
  call("EventRecord", event, first);
  copy(target, middle, second);
  call("StreamSynchronize", second);
  EXPECT_TRUE(holds(target, 2));

  call("StreamWaitEvent", second, event, 0);
  copy(target, middle, second);
  call("StreamSynchronize", second);
  EXPECT_TRUE(holds(target, 1));
  EXPECT_EQ(call("EventQuery", event), 0);
}

TEST_P(Streams, TheLegacyStreamAndBlockingStreamsWaitForEachOther) {
  void *blocking = new_stream(0);
  void *independent = new_stream();
  for (const auto &[held, behind] :
       {std::pair<void *, void *>{nullptr, blocking}, {blocking, nullptr}}) {
    const uint64_t hold = ptrkind_emulator_hold_stream(emulated(), held);
    copy(middle, source, behind);
    copy(target, source, independent);
    copy(target, middle, independent);
    EXPECT_TRUE(ends_when_polled(independent));
    EXPECT_FALSE(ends_when_polled(behind));
    EXPECT_TRUE(ptrkind_emulator_release_stream(hold));
    EXPECT_TRUE(ends_when_polled(behind));
    EXPECT_FALSE(ptrkind_emulator_release_stream(hold));
  }
}

TEST_P(Streams, AnIndependentStreamOvertakesABlockingCopyOrFillUnlessItIsOrdered) {
  const Buffer other = filled(GetParam(), Memory::device, 4);
  void *stream = new_stream();
  void *event = new_event();
  const auto fetch = [&] {
    copy(target, middle, stream);
    call("StreamSynchronize", stream);
    return target.read();
  };
  const auto follow_the_default_stream = [&] {
    call("EventRecord", event, nullptr);
    call("StreamWaitEvent", stream, event, 0);
  };
  ASSERT_EQ(call("MemcpyDtoD", middle.data(), other.data(), kSize), 0);
  EXPECT_EQ(fetch(), pattern(kSize, 2));
  follow_the_default_stream();
  EXPECT_EQ(fetch(), pattern(kSize, 4));

  ASSERT_EQ(call("MemsetD8", middle.data(), 7, kSize), 0);
  EXPECT_EQ(fetch(), pattern(kSize, 4));
  follow_the_default_stream();
  EXPECT_EQ(fetch(), std::vector<uint8_t>(kSize, 7));

  const Switch forgiving("blocking_writes_come_first");
  ASSERT_EQ(call("MemsetD8", middle.data(), 8, kSize), 0);
  EXPECT_EQ(fetch(), std::vector<uint8_t>(kSize, 8));
}

TEST_P(Streams, AFreeWaitsForAHeldStreamWhileOtherThreadsGoOn) {
  void *stream = new_stream();
  void *memory = create(is_cuda() ? "MemAlloc" : "Malloc", 1);
  const uint64_t hold = ptrkind_emulator_hold_stream(emulated(), stream);
  auto freed =
      std::async(std::launch::async, [&] { return call(is_cuda() ? "MemFree" : "Free", memory); });
  EXPECT_EQ(freed.wait_for(std::chrono::milliseconds(20)), std::future_status::timeout);
  EXPECT_EQ(call("StreamQuery", stream), kNotReady);
  ptrkind_emulator_release_stream(hold);
  EXPECT_EQ(freed.get(), 0);
}

TEST_P(Streams, AFreeOnAStreamComesAfterItsCopies) {
  void *stream = new_stream();
  void *memory = create(is_cuda() ? "MemAllocAsync" : "MallocAsync", kSize, stream);
  const uint64_t hold = ptrkind_emulator_hold_stream(emulated(), stream);
  call("MemcpyHtoDAsync", memory, source.data(), kSize, stream);
  call("MemcpyDtoHAsync", target.data(), memory, kSize, stream);
  EXPECT_EQ(call(is_cuda() ? "MemFreeAsync" : "FreeAsync", memory, stream), 0);
  const uint64_t live = counters(GetParam()).allocations_live;
  ptrkind_emulator_release_stream(hold);
  call("StreamSynchronize", stream);
  EXPECT_TRUE(holds(target, 1));
  EXPECT_EQ(counters(GetParam()).allocations_live, live - 1);
}

TEST_P(Streams, AHostFunctionRunsUnaskedAndHoldsBackLaterWork) {
  struct Meeting {
    std::promise<std::thread::id> entered;
    std::promise<void> may_leave;
  } meeting;
  const auto meet = +[](void *data) {
    static_cast<Meeting *>(data)->entered.set_value(std::this_thread::get_id());
    static_cast<Meeting *>(data)->may_leave.get_future().wait();
  };
  auto entered = meeting.entered.get_future();
  void *stream = new_stream();
  copy(middle, source, stream);
  ASSERT_EQ(call("LaunchHostFunc", stream, meet, &meeting), 0);
  copy(target, middle, stream);
  EXPECT_NE(entered.get(), std::this_thread::get_id());
  EXPECT_TRUE(holds(middle, 1));
  EXPECT_FALSE(ends_when_polled(stream));
  meeting.may_leave.set_value();
  EXPECT_EQ(call("StreamSynchronize", stream), 0);
  EXPECT_TRUE(holds(target, 1));
}

TEST_P(Streams, ACallbackThatWaitsForItsDriverGetsAnError) {
  static void *synchronize =
      driver.find(is_cuda() ? "cuStreamSynchronize" : "hipStreamSynchronize");
  const auto callback = +[](void *stream, int /*status*/, void *result) {
    *static_cast<int *>(result) = Driver::invoke(synchronize, stream);
  };
  int result = 0;
  void *stream = new_stream();
  ASSERT_EQ(call("StreamAddCallback", stream, callback, &result, 0), 0);
  call("StreamSynchronize", stream);
  EXPECT_EQ(result, is_cuda() ? 800 : 801);
}

TEST_P(Streams, AGraphReplaysWhatWasCapturedOnJoinedStreams) {
  void *origin = new_stream();
  void *branch = new_stream();
  void *event = new_event();
  ASSERT_EQ(call("StreamBeginCapture", origin, kGlobal), 0);
  copy(middle, source, origin);
  call("EventRecord", event, origin);
  call("StreamWaitEvent", branch, event, 0);
  copy(target, middle, branch);
  call("EventRecord", event, branch);
  call("StreamWaitEvent", origin, event, 0);
  ASSERT_EQ(call("StreamEndCapture", origin, &graph), 0);
  call("StreamSynchronize", branch);
  EXPECT_TRUE(holds(target, 3));
  call("GraphLaunch", create("GraphInstantiateWithFlags", graph, 0), origin);
  call("StreamSynchronize", origin);
  EXPECT_TRUE(holds(target, 1));

  call("StreamBeginCapture", origin, kGlobal);
  call("EventRecord", event, origin);
  call("StreamWaitEvent", branch, event, 0);
  copy(target, middle, branch);
  EXPECT_EQ(call("StreamEndCapture", branch, &graph), 903);
  EXPECT_EQ(call("StreamEndCapture", origin, &graph), 904);
}

TEST_P(Streams, TheModesOfCaptureAndThreadDecideWhetherAllocatingIsAnError) {
  void *stream = new_stream();
  for (const int capture : {kGlobal, kThreadLocal, kRelaxed}) {
    for (const int thread : {kGlobal, kThreadLocal, kRelaxed}) {
      const bool refused = capture == kGlobal && thread == kGlobal;
      call("StreamBeginCapture", stream, capture);
      EXPECT_EQ(allocate_on_another_thread(thread), refused ? 900 : 0);
      EXPECT_EQ(call("StreamEndCapture", stream, &graph), refused ? 901 : 0);
    }
  }
}

TEST_P(Streams, ABlockingCopyBreaksTheCaptureOfABlockingStream) {
  void *stream = new_stream(0);
  call("StreamBeginCapture", stream, kRelaxed);
  EXPECT_EQ(call("MemcpyHtoD", middle.data(), source.data(), kSize), 906);
  int status = 0;
  call("StreamIsCapturing", stream, &status);
  EXPECT_EQ(status, 2);
  EXPECT_EQ(call("StreamEndCapture", stream, &graph), 901);
}

TEST_P(Streams, StreamsEndWithTheirContext) {
  void *stream = new_stream();
  for (Buffer *buffer : {&source, &middle, &target}) buffer->free();
  ASSERT_EQ(call(is_cuda() ? "DevicePrimaryCtxReset" : "DeviceReset", 0), 0);
  EXPECT_EQ(counters(GetParam()).resources_live, 0U);
  EXPECT_EQ(call("StreamQuery", stream), 400);
  EXPECT_EQ(ptrkind_emulator_hold_stream(emulated(), stream), 0U);
}

TEST_P(Streams, PinningIsRefusedAboveTheLimit) {
  ptrkind_emulator_limit_pinning(emulated(), counters(GetParam()).pinned_bytes_live + kSize);
  const Buffer within(GetParam(), Memory::pinned, kSize);
  EXPECT_THROW(Buffer(GetParam(), Memory::pinned, 1), Error);
  EXPECT_THROW(Buffer(GetParam(), Memory::registered, kSize), Error);
  ptrkind_emulator_limit_pinning(emulated(), SIZE_MAX);
  EXPECT_NO_THROW(Buffer(GetParam(), Memory::registered, kSize));
}

INSTANTIATE_TEST_SUITE_P(Emulator, Streams, ::testing::Values(Vendor::cuda, Vendor::hip7),
                         [](const auto &each) { return name_of(each.param); });

}  // namespace
}  // namespace ptrkind::testing
