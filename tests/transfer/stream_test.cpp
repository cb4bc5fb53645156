// Our streams beside the application's: neither is stuck behind the other, and ours end with their
// context.
#include "transfer/stream.hpp"

#include <cstring>
#include <future>
#include <memory>
#include <optional>

#include "query/reservation.hpp"

namespace ptrkind::testing {
namespace {

using BesideAStream = VendorTest;

TEST_P(BesideAStream, EveryCopyEndsWhileTheApplicationsWorkWaitsForIt) {
  PTRKIND_IN_FRESH_PROCESS();
  const Buffer device = buffer(Memory::device);
  const Buffer others[] = {buffer(Memory::device),
                           buffer(Memory::pinned),
                           buffer(Memory::mapped),
                           {other_than(vendor()), Memory::device}};
  const Buffer managed = buffer(Memory::managed);
  const Stream stream(vendor());
  const Busy busy(vendor(), stream.handle());
  std::optional<Busy> busy_default;
  if (vendor() != Vendor::ze) busy_default.emplace(vendor(), nullptr);

  auto copying = std::async(std::launch::async, [&] {
    for (const Buffer &other : others) {
      EXPECT_TRUE(copies_every_way(device, other));
      EXPECT_TRUE(copies_every_way(other, device));
    }
    EXPECT_TRUE(make_available(device.data(), kSize, kCpu, use::read));
    EXPECT_TRUE(make_available(managed.data(), kSize, gpu(vendor()), use::read | use::repeated));
  });
  EXPECT_EQ(copying.wait_for(std::chrono::seconds(60)), std::future_status::ready);
  busy.end();
  busy_default.reset();
}

TEST_P(BesideAStream, ACopyThatNamesItComesAfterItsWorkAndHoldsUpNoOther) {
  PTRKIND_IN_FRESH_PROCESS();
  const Buffer pinned = filled(buffer(Memory::pinned), 1);
  const Buffer spare = buffer(Memory::device);
  const Buffer host = buffer(Memory::mapped);
  const Stream stream(vendor());
  for (const Memory memory : {Memory::device, Memory::managed}) {
    const Buffer written = filled(buffer(memory), 2);
    const Busy busy(vendor(), stream.handle());
    stream.enqueue_copy(written, pinned);
    auto ordered = copy_start(host.data(), written.data(), kSize, {{}, stream.named()});
    const Busy later(vendor(), stream.handle());
    for (int poll = 0; poll < 10; ++poll) ASSERT_FALSE(ordered->test().value);
    EXPECT_TRUE(copies_every_way(host, spare));

    busy.end();
    EXPECT_EQ(poll_to_end(ordered.value), status::ok);
    EXPECT_THAT(host, HoldsPattern(1));
  }
}

TEST_P(BesideAStream, TheCpuCopiesAfterItInSharesEvenIfTheRangesOverlap) {
  PTRKIND_IN_FRESH_PROCESS();
  constexpr std::size_t kShift = 100;
  const Stream stream(vendor());
  for (const bool is_upwards : {false, true}) {
    Bytes bytes = pattern(kMiB + kShift, 1);
    Bytes expected = bytes;
    const std::size_t from = is_upwards ? 0 : kShift;
    memmove(&expected[kShift - from], &expected[from], kMiB);
    const Busy busy(vendor(), stream.handle());
    auto started = copy_start(&bytes[kShift - from], &bytes[from], kMiB, {{}, stream.named()});
    busy.end();
    int working_polls = 0;
    for (bool done = false; !done;) {
      const Bytes before = bytes;
      done = started->test().value;
      working_polls += bytes != before ? 1 : 0;
    }
    EXPECT_EQ(working_polls, 4);
    EXPECT_TRUE(bytes == expected);
  }
}

PTRKIND_INSTANTIATE(BesideAStream, (std::vector{Vendor::cuda, Vendor::hip5, Vendor::hip6,
                                                Vendor::hip7, Vendor::ze}));

using CudaLikeStream = VendorTest;

TEST_P(CudaLikeStream, TheDefaultOneCanBeNamed) {
  PTRKIND_IN_FRESH_PROCESS();
  const Buffer device = filled(buffer(Memory::device), 1);
  const Buffer host = buffer(Memory::mapped);
  if (vendor() == Vendor::cuda) driver().check("cuCtxSetCurrent", driver().context(0));
  const Busy busy(vendor(), nullptr);
  auto ordered = copy_start(host.data(), device.data(), kSize, {{}, {from_c(backend())}});
  for (int poll = 0; poll < 10; ++poll) ASSERT_FALSE(ordered->test().value);
  busy.end();
  EXPECT_EQ(ordered->wait(), status::ok);
  EXPECT_THAT(host, HoldsPattern(1));
}

TEST_P(CudaLikeStream, AbandoningDoesNotWaitForIt) {
  PTRKIND_IN_FRESH_PROCESS();
  const Buffer device = buffer(Memory::device);
  const Buffer host = buffer(Memory::mapped);
  const Stream stream(vendor());
  const Busy busy(vendor(), stream.handle());
  EXPECT_EQ(copy_start(host.data(), device.data(), kSize, {{}, stream.named()})->abandon(),
            status::ok);
  EXPECT_TRUE(copies(host, device, {}, Way::polled));  // with the event that it left
}

TEST_P(CudaLikeStream, ACaptureOnThisThreadOrAnotherIsLeftIntact) {
  PTRKIND_IN_FRESH_PROCESS();
  const Buffer host = buffer(Memory::mapped);
  const Buffer devices[] = {buffer(Memory::device), buffer(Memory::device, kSize, 1)};
  const Buffer managed = buffer(Memory::managed);
  const Stream stream(vendor());
  const auto work = [&](int device) {
    EXPECT_TRUE(copies_every_way(devices[device], host));
    EXPECT_TRUE(copies_every_way(host, devices[device]));
    EXPECT_TRUE(make_available(devices[device].data(), kSize, kCpu, use::read));
    EXPECT_TRUE(make_available(managed.data(), kSize, kCpu, use::read | use::repeated));
  };
  stream.begin_capture();
  work(0);
  std::async(std::launch::async, work, 1).get();
  EXPECT_EQ(copy_start(host.data(), devices[0].data(), kSize, {{}, stream.named()}).status,
            status::unsupported);
  EXPECT_NO_THROW(stream.end_capture());

  int mode = 0;
  driver().check(
      is_hip(vendor()) ? "hipThreadExchangeStreamCaptureMode" : "cuThreadExchangeStreamCaptureMode",
      &mode);
  EXPECT_EQ(mode, 0);
}

TEST_P(CudaLikeStream, TheDefaultOneIsRefusedWhileABlockingOneIsCaptured) {
  PTRKIND_IN_FRESH_PROCESS();
  const Buffer device = buffer(Memory::device);
  Bytes host(kSize);
  if (vendor() == Vendor::cuda) driver().check("cuCtxSetCurrent", driver().context(0));
  const Stream stream(vendor());
  stream.begin_capture();
  EXPECT_EQ(copy_start(host.data(), device.data(), kSize, {{}, {from_c(backend())}}).status,
            status::unsupported);
  EXPECT_NO_THROW(stream.end_capture());
}

TEST_P(CudaLikeStream, OursAreDroppedWithAReset) {
  PTRKIND_IN_FRESH_PROCESS();
  const Bytes sent = pattern(kSize, 1);
  Bytes received;
  for (int round = 0; round < 3; ++round) {
    void *device = nullptr;
    if (is_hip(vendor())) {
      driver().check("hipMalloc", &device, kSize);
    } else {
      void *context = nullptr;
      driver().check("cuDevicePrimaryCtxRetain", &context, 0);
      driver().check("cuCtxSetCurrent", context);
      driver().check("cuMemAlloc_v2", &device, kSize);
    }
    // These may come at the addresses of our last ones.
    std::vector<std::optional<Busy>> busy(4);
    for (auto &each : busy) each.emplace(vendor(), Stream(vendor()).handle());
    for (const Way way : {Way::polled, Way::blocking}) {
      received.assign(kSize, 0);
      ASSERT_EQ(copy_by(way, device, sent.data(), kSize), status::ok);
      ASSERT_EQ(copy_by(way, received.data(), device, kSize), status::ok);
      EXPECT_EQ(received, sent);
    }
    busy.clear();
    auto outlived = copy_start(device, sent.data(), kSize);
    if (is_hip(vendor())) driver().check("hipDeviceReset");
    if (!is_hip(vendor())) driver().check("cuDevicePrimaryCtxReset_v2", 0);
    EXPECT_EQ(outlived->wait(), status::driver_failed);
  }
}

PTRKIND_INSTANTIATE(CudaLikeStream,
                    (std::vector{Vendor::cuda, Vendor::hip5, Vendor::hip6, Vendor::hip7}));

// A context of the application's own on device 0, current while it lives.
class OwnContext {
 public:
  OwnContext() { cuda_.check("cuCtxCreate_v2", &context_, 0, 0); }
  OwnContext(const OwnContext &) = delete;
  OwnContext &operator=(const OwnContext &) = delete;
  ~OwnContext() { cuda_.call("cuCtxDestroy_v2", context_); }

  [[nodiscard]] void *allocate() const {
    void *memory = nullptr;
    cuda_.check("cuMemAlloc_v2", &memory, kSize);
    return memory;
  }

  // It belongs to no context.
  [[nodiscard]] void *map(int device) {
    reservation_.map(0, Reservation::device(device));
    return reservation_.slot(0);
  }

  void grant_to_device_0() { reservation_.grant(0, Reservation::device(0)); }

  void leave() const { cuda_.check("cuCtxSetCurrent", nullptr); }

 private:
  Driver &cuda_ = Driver::start(Vendor::cuda);
  Reservation reservation_{Vendor::cuda, 1};
  void *context_ = nullptr;
};

void expect_copies(void *dst, void *src, const copy_options &options = {}) {
  static unsigned seed = 0;
  poke(src, pattern(kSize, ++seed));
  EXPECT_EQ(copy_start(dst, src, kSize, options)->wait(), status::ok);
  EXPECT_EQ(peek(dst, kSize), pattern(kSize, seed));
  EXPECT_EQ(copy(src, dst, kSize), status::ok);
}

void expect_nothing_outlives_a_context() {
  Bytes host(kSize);
  for (int round = 0; round < 3; ++round) {
    expect_copies(OwnContext().allocate(), host.data());
    EXPECT_EQ(counters(Vendor::cuda).contexts_live, 0U);
    EXPECT_EQ(counters(Vendor::cuda).resources_live, 0U);
  }
}

TEST(CudaStreams, EndWithTheirContext) {
  PTRKIND_IN_FRESH_PROCESS();
  expect_nothing_outlives_a_context();
}

TEST(CudaStreams, AreNotKeptByADriverWithoutContextIds) {
  PTRKIND_IN_FRESH_PROCESS();
  ASSERT_TRUE(ptrkind_emulator_set_release("cuda-11.0"));
  expect_nothing_outlives_a_context();
  Bytes host(kSize);
  const OwnContext context;
  expect_copies(context.allocate(), host.data());
  EXPECT_EQ(counters(Vendor::cuda).resources_live, 0U);
}

// Fails if the driver is given a context's handle in the meantime.
template <class Work>
void expect_no_context_is_passed(const Work &make_work) {
  for (const char *function : {"cuCtxPushCurrent_v2", "cuCtxGetId"}) {
    const auto work = make_work();
    const Fault passing(Vendor::cuda, function);
    work();
    EXPECT_FALSE(passing.struck()) << function;
  }
}

// With and without context ids.
class DestroyedContext : public ::testing::TestWithParam<std::string> {
 protected:
  static void choose_release() {
    ASSERT_TRUE(GetParam() == "current" || ptrkind_emulator_set_release("cuda-11.0"));
  }
};

TEST_P(DestroyedContext, IsNeverPassedToTheDriverByARequest) {
  PTRKIND_IN_FRESH_PROCESS();
  choose_release();
  Bytes host(kSize);
  for (const Way way : kEveryWay) {
    expect_no_context_is_passed([&] {
      auto started = std::make_shared<request>([&] {
        const OwnContext context;
        return copy_start(host.data(), context.allocate(), kSize).value;
      }());
      return [=] {
        EXPECT_EQ(way == Way::blocking ? started->abandon() : end_by(way, *started),
                  status::driver_failed);
        EXPECT_EQ(started->vendor_code(), 709);
      };
    });
  }
}

TEST_P(DestroyedContext, IsNeverPassedToTheDriverByACopyThatComesAfterItsStream) {
  PTRKIND_IN_FRESH_PROCESS();
  choose_release();
  Bytes host(2);
  expect_no_context_is_passed([&] {
    const OwnContext context;
    auto started = std::make_shared<request>(
        copy_start(host.data(), &host[1], 1, {{}, {backend::cuda}}).value);
    return [=] { EXPECT_EQ(started->wait(), status::driver_failed); };
  });
}

TEST_P(DestroyedContext, IsNeverPassedToTheDriverByAView) {
  PTRKIND_IN_FRESH_PROCESS();
  choose_release();
  Bytes host(kSize);
  expect_no_context_is_passed([&] {
    const OwnContext context;
    auto made = std::make_shared<view>(
        make_available(host.data(), kSize, gpu(Vendor::cuda), use::write).value);
    return [=] {
      EXPECT_EQ(made->write_back(), status::driver_failed);
      EXPECT_EQ(made->reset(), status::ok);
    };
  });
}

TEST_P(DestroyedContext, IsNotMistakenForItsHeir) {
  PTRKIND_IN_FRESH_PROCESS();
  choose_release();
  Bytes host(kSize);
  std::optional<OwnContext> context(std::in_place);
  auto on_device = make_available(host.data(), kSize, gpu(Vendor::cuda), use::write);
  auto started = copy_start(host.data(), context->allocate(), kSize);
  context.emplace();
  void *memory = context->allocate();
  expect_copies(memory, host.data());
  EXPECT_EQ(started->wait(), status::driver_failed);
  const Meter meter(Vendor::cuda);
  EXPECT_EQ(on_device->reset(), status::ok);
  EXPECT_EQ(meter.read().allocations_live, 0U);
}

TEST_P(DestroyedContext, TakesTheBufferOfAViewOnTheHostWithIt) {
  PTRKIND_IN_FRESH_PROCESS();
  choose_release();
  auto on_host = make_available(OwnContext().allocate(), kSize, kCpu, use::read_write);
  ASSERT_EQ(on_host.status, status::ok);
  EXPECT_NE(on_host->write_back(), status::ok);
}

INSTANTIATE_TEST_SUITE_P(, DestroyedContext, ::testing::Values("current", "old"),
                         [](const auto &each) { return each.param; });

TEST(GreenContext, HoldsNothingOfOursAndMayEndBeforeARequestOrView) {
  PTRKIND_IN_FRESH_PROCESS();
  Driver &cuda = Driver::start(Vendor::cuda);
  const Buffer pool = filled({Vendor::cuda, Memory::device_pool}, 1);
  Bytes host(kSize);
  std::uint64_t kept = 0;
  for (int round = 0; round < 3; ++round) {
    constexpr int kProcessors = 1;
    constexpr int kDefaultStream = 1;
    alignas(8) char processors[144];
    void *handle = nullptr;
    void *green = nullptr;
    cuda.check("cuDeviceGetDevResource", 0, &processors, kProcessors);
    cuda.check("cuDevResourceGenerateDesc", &handle, &processors, 1);
    cuda.check("cuGreenCtxCreate", &green, handle, 0, kDefaultStream);
    cuda.check("cuCtxFromGreenCtx", &handle, green);
    cuda.check("cuCtxSetCurrent", handle);
    expect_copies(host.data(), pool.data());
    auto on_device = make_available(host.data(), kSize, gpu(Vendor::cuda), use::read_write);
    auto started = copy_start(host.data(), pool.data(), kSize, {{}, {backend::cuda}});
    cuda.check("cuCtxSetCurrent", nullptr);
    cuda.check("cuGreenCtxDestroy", green);

    EXPECT_EQ(started->wait(), status::ok);
    EXPECT_EQ(on_device->write_back(), status::ok);
    EXPECT_EQ(on_device->reset(), status::ok);
    if (round == 0) kept = counters(Vendor::cuda).resources_live;
    EXPECT_EQ(counters(Vendor::cuda).resources_live, kept);
  }
}

TEST(CudaPrimary, SleepsOnWhileAnActiveContextCanCopy) {
  PTRKIND_IN_FRESH_PROCESS();
  Bytes host(kSize);
  OwnContext context;
  void *plain = context.allocate();
  void *mapped = context.map(0);
  expect_copies(host.data(), mapped);
  context.leave();
  expect_copies(plain, mapped);
  expect_copies(mapped, plain);
  for (int round = 0; round < 2; ++round) {
    expect_copies(host.data(), plain, {{}, {}, {}, attr_at(plain)});
  }
  EXPECT_EQ(counters(Vendor::cuda).contexts_created, 1U);
}

TEST(CudaPrimary, WakesOnlyForMemoryThatNoActiveDeviceWasGranted) {
  PTRKIND_IN_FRESH_PROCESS();
  Bytes host(kSize);
  OwnContext granted;
  void *mapped = granted.map(1);
  granted.grant_to_device_0();
  expect_copies(host.data(), mapped);
  EXPECT_EQ(counters(Vendor::cuda).contexts_created, 1U);
  OwnContext denied;
  expect_copies(host.data(), denied.map(1));
  EXPECT_EQ(counters(Vendor::cuda).contexts_created, 3U);
}

TEST(CudaPrimary, ThatWasActiveStillEndsWithTheApplicationsLastRelease) {
  PTRKIND_IN_FRESH_PROCESS();
  const Driver &cuda = Driver::start(Vendor::cuda);
  Bytes host(kSize);
  void *primary = nullptr;
  cuda.check("cuDevicePrimaryCtxRetain", &primary, 0);
  Reservation reservation(Vendor::cuda, 1);
  reservation.map(0, Reservation::device(0));
  expect_copies(host.data(), reservation.slot(0));
  cuda.check("cuDevicePrimaryCtxRelease_v2", 0);
  EXPECT_EQ(counters(Vendor::cuda).contexts_live, 0U);
}

}  // namespace
}  // namespace ptrkind::testing
