// What a copy or view sees of the default stream's work, and how long it waits for that.
#include <future>
#include <thread>

#include "transfer/stream.hpp"

namespace ptrkind::testing {
namespace {

class Ordering : public VendorTest {
 protected:
  static void make_current(int device) {
    if (is_hip(vendor())) return driver().check("hipSetDevice", device);
    driver().check("cuCtxSetCurrent", driver().context(device));
  }

  // Both return before their bytes arrive, and give those.

  Bytes blocking_fill(const Buffer &device, const char *suffix = "") {
    const std::string name = is_hip(vendor()) ? "hipMemset" : "cuMemsetD8_v2";
    driver().check((name + suffix).c_str(), device.data(), ++seed_, kSize);
    return late(device, Bytes(kSize, seed_));
  }

  Bytes blocking_copy(const Buffer &device) {
    const Bytes bytes = pattern(kSize, ++seed_);
    if (is_hip(vendor())) {
      const Buffer &source = sources_.emplace_back(filled(buffer(Memory::device), seed_));
      driver().check("hipMemcpyDtoD", device.data(), source.data(), kSize);
    } else {
      driver().check("cuMemcpy", device.data(), bytes.data(), kSize);
    }
    return late(device, bytes);
  }

  static Bytes read(const Buffer &device, ordering order = ordering::automatic,
                    Way way = Way::blocking) {
    Bytes bytes(kSize);
    EXPECT_EQ(copy_by(way, bytes.data(), device.data(), kSize, under(order)), status::ok);
    return bytes;
  }

  // Whether `work` is still waiting after `time`. It must end once the stream is free.
  template <class Work>
  static bool waits_for(const Busy &busy, const Work &work,
                        std::chrono::milliseconds time = kAMoment) {
    auto working = std::async(std::launch::async, work);
    const bool is_waiting = working.wait_for(time) == std::future_status::timeout;
    busy.end();
    return is_waiting;
  }

  // Far more copies than could each wait out the limit within the test's own.
  static void read_many_times(const Buffer &device) {
    for (int round = 0; round < 1000; ++round) read(device);
  }

 private:
  static Bytes late(const Buffer &device, const Bytes &bytes) {
    EXPECT_FALSE(peek(device.data(), kSize) == bytes) << "the call hides the hazard";
    return bytes;
  }

  std::uint8_t seed_ = 0;
  std::vector<Buffer> sources_;
};

TEST_P(Ordering, ABlockingCopySeesWhatABlockingVendorCallWrote) {
  PTRKIND_IN_FRESH_PROCESS();
  make_current(0);
  for (const Memory memory : {Memory::device, Memory::device_pool, Memory::virtual_device}) {
    if (vendor() == Vendor::hip5 && memory != Memory::device) continue;
    const Buffer device = buffer(memory);
    Bytes written = blocking_copy(device);
    EXPECT_TRUE(read(device) == written) << name_of(memory);
    written = blocking_fill(device);
    EXPECT_TRUE(std::async(std::launch::async, [&] { return read(device); }).get() == written)
        << name_of(memory);
  }
}

TEST_P(Ordering, ALateFillDoesNotOverwriteACopyOrAWriteBack) {
  PTRKIND_IN_FRESH_PROCESS();
  make_current(0);
  Buffer device = buffer(Memory::device);
  const Buffer foreign = filled({Vendor::ze, Memory::device}, 8);
  blocking_fill(device);
  ASSERT_EQ(copy(device.data(), foreign.data(), kSize), status::ok);
  EXPECT_TRUE(device.read() == pattern(kSize, 8));

  auto made = make_available(device.data(), kSize, kCpu, use::write);
  poke(made->data(), pattern(kSize, 9));
  blocking_fill(device);
  ASSERT_EQ(made->write_back(), status::ok);
  EXPECT_TRUE(device.read() == pattern(kSize, 9));
}

TEST_P(Ordering, AViewSeesItWhetherItCopiesOrAliases) {
  PTRKIND_IN_FRESH_PROCESS();
  use_machine(Machine::no_peers);
  make_current(0);
  const Buffer device = buffer(Memory::device);
  for (const place at : {kCpu, gpu(vendor(), 0), gpu(vendor(), 1)}) {
    const Bytes written = blocking_fill(device);
    const auto made = make_available(device.data(), kSize, at, use::read);
    EXPECT_TRUE(peek(made->data(), kSize) == written) << at.device;
  }
}

TEST_P(Ordering, TheCpuWaitsTooBeforeItCopiesManagedMemory) {
  PTRKIND_IN_FRESH_PROCESS();
  make_current(0);
  const Buffer managed = buffer(Memory::managed);
  const Buffer device = buffer(Memory::device);
  const Bytes written = blocking_fill(device);
  read(managed);
  EXPECT_TRUE(peek(device.data(), kSize) == written);
}

TEST_P(Ordering, NoneAndAStartedCopyWaitOnlyIfAsked) {
  PTRKIND_IN_FRESH_PROCESS();
  make_current(0);
  const Buffer device = buffer(Memory::device);
  for (const Way way : kEveryWay) {
    const Bytes written = blocking_fill(device);
    EXPECT_FALSE(read(device, ordering::none, way) == written);
    EXPECT_TRUE(way == Way::blocking || read(device, ordering::automatic, way) != written);
    const auto made = make_available(device.data(), kSize, kCpu, use::read, under(ordering::none));
    EXPECT_FALSE(peek(made->data(), kSize) == written);
    EXPECT_TRUE(read(device, ordering::full, way) == written);
  }
  EXPECT_EQ(copy(nullptr, nullptr, 0, under(ordering{3})), status::invalid_argument);
}

TEST_P(Ordering, AFillBehindAShortKernelIsWaitedFor) {
  PTRKIND_IN_FRESH_PROCESS();
  make_current(0);
  const Buffer device = buffer(Memory::device);
  const Busy busy(vendor(), nullptr);
  const Bytes written = blocking_fill(device);
  EXPECT_TRUE(waits_for(busy, [&] { EXPECT_TRUE(read(device) == written); }));
}

TEST_P(Ordering, AKernelThatWaitsForTheCopiesHoldsUpOnlyTheFirst) {
  PTRKIND_IN_FRESH_PROCESS();
  make_current(0);
  const Buffer device = buffer(Memory::device);
  const Busy busy(vendor(), nullptr);
  read_many_times(device);
  busy.end();
  driver().check(is_hip(vendor()) ? "hipDeviceSynchronize" : "cuCtxSynchronize");
  const Bytes written = blocking_fill(device);
  EXPECT_TRUE(read(device) == written);
}

TEST_P(Ordering, OnlyTheFullWaitCoversOtherBlockingStreamsAndHasNoLimit) {
  PTRKIND_IN_FRESH_PROCESS();
  make_current(0);
  const Buffer device = buffer(Memory::device);
  const Buffer pinned = filled(buffer(Memory::pinned), 7);
  const Stream stream(vendor());
  stream.enqueue_copy(device, pinned);
  EXPECT_FALSE(read(device) == pattern(kSize, 7));
  const Busy busy(vendor(), stream.handle());
  const auto read_all = [&] { EXPECT_TRUE(read(device, ordering::full) == pattern(kSize, 7)); };
  EXPECT_TRUE(waits_for(busy, read_all, std::chrono::milliseconds(700)));
}

TEST_P(Ordering, ACaptureHidesNoBytesAndRefusesOnlyTheFullWait) {
  PTRKIND_IN_FRESH_PROCESS();
  make_current(0);
  const Buffer device = buffer(Memory::device);
  const Stream stream(vendor());
  Bytes written = blocking_fill(device);
  stream.begin_capture();
  EXPECT_TRUE(read(device) == written);
  for (const Way way : kEveryWay) {
    EXPECT_EQ(copy_by(way, written.data(), device.data(), kSize, under(ordering::full)),
              status::unsupported);
  }
  EXPECT_NO_THROW(stream.end_capture());
}

TEST_P(Ordering, CapturesThatBeginOnAnotherThreadAtAnyMomentStayValid) {
  PTRKIND_IN_FRESH_PROCESS();
  const Buffer device = buffer(Memory::device);
  const Stream stream(vendor());
  auto copying = std::async(std::launch::async, read_many_times, std::cref(device));
  while (copying.wait_for(std::chrono::seconds(0)) != std::future_status::ready) {
    stream.begin_capture();
    std::this_thread::yield();
    ASSERT_NO_THROW(stream.end_capture());
  }
}

PTRKIND_INSTANTIATE(Ordering,
                    (std::vector{Vendor::cuda, Vendor::hip5, Vendor::hip6, Vendor::hip7}));

using CudaOrdering = Ordering;

TEST_P(CudaOrdering, CoversACallMadeInAnotherDevicesContext) {
  PTRKIND_IN_FRESH_PROCESS();
  const Buffer device = buffer(Memory::device);
  make_current(1);
  const Bytes written = blocking_copy(device);
  EXPECT_TRUE(read(device) == written);
}

TEST_P(CudaOrdering, CoversTheThreadsOwnDefaultStream) {
  PTRKIND_IN_FRESH_PROCESS();
  make_current(0);
  const Buffer device = buffer(Memory::device);
  const Bytes written = blocking_fill(device, "_ptds");
  EXPECT_TRUE(read(device) == written);

  void *graph = nullptr;
  driver().check("cuStreamBeginCapture_v2", kPerThreadStream, 0);
  read(device);
  EXPECT_EQ(driver().call("cuStreamEndCapture", kPerThreadStream, &graph), 0);
}

TEST_P(CudaOrdering, AThreadWhoseOwnStreamIsStuckDoesNotStopAnothersWaits) {
  PTRKIND_IN_FRESH_PROCESS();
  make_current(0);
  const Buffer device = buffer(Memory::device);
  std::promise<void> opened;
  std::future<void> gate = opened.get_future();
  void (*const wait)(void *) = [](void *data) { static_cast<std::future<void> *>(data)->wait(); };
  driver().check("cuLaunchHostFunc", kPerThreadStream, wait, &gate);
  read_many_times(device);
  std::async(std::launch::async, [&] {
    make_current(0);
    const Bytes written = blocking_fill(device, "_ptds");
    EXPECT_TRUE(read(device) == written);
  }).get();
  opened.set_value();
  driver().check("cuCtxSynchronize");
}

PTRKIND_INSTANTIATE(CudaOrdering, std::vector{Vendor::cuda});

}  // namespace
}  // namespace ptrkind::testing
