// Copies on each release. Over a stand-in only some devices move bytes, and the rest still run
// every call.
#include <array>
#include <future>
#include <thread>

#include "query/reservation.hpp"
#include "transfer/stream.hpp"
#include "vendor_releases/subject.hpp"

namespace ptrkind::testing {
namespace {

class Transfer : public SubjectTest {
 protected:
  static void round_trip(Way way, const Buffer &device, Buffer &host, bool has_bytes) {
    static std::atomic<unsigned> seeds{0};
    const unsigned seed = ++seeds;
    host.write(pattern(host.size(), seed));
    ASSERT_EQ(copy_by(way, device.data(), host.data(), host.size()), status::ok);
    host.write(Bytes(host.size()));
    ASSERT_EQ(copy_by(way, host.data(), device.data(), host.size()), status::ok);
    EXPECT_TRUE(!has_bytes || host.read() == pattern(host.size(), seed));
  }
};

TEST_P(Transfer, BytesGoToTheDeviceAndBackInEveryWay) {
  Buffer device = buffer(Memory::device, 8 * kMiB + 5, last_device());
  device.write(pattern(device.size(), 99));
  EXPECT_EQ(device.read() == pattern(device.size(), 99), moves_bytes()) << "by the vendor's copy";
  for (const Memory memory : {Memory::mapped, Memory::pinned}) {
    for (const size_t size : {size_t{8}, device.size()}) {
      Buffer host = buffer(memory, size, last_device());
      for (const Way way : kEveryWay) round_trip(way, device, host, moves_bytes());
    }
  }
  EXPECT_EQ(trim(), status::ok);
}

TEST_P(Transfer, ManyCopiesComeAfterTheCallersStream) {
  constexpr size_t kPart = 64;
  Buffer device = buffer(Memory::device);
  // The CPU can use an APU's memory, but the stream's copy still takes a GPU.
  const bool has_bytes = moves_bytes() && !runs_on("xapu");
  device.write(pattern(kSize, 99));
  const Buffer pinned = filled(buffer(Memory::pinned), 1);
  const Buffer host = buffer(Memory::mapped);
  const Stream stream(vendor());
  if (vendor() == Vendor::hsa) device.write(pinned.read());
  if (vendor() != Vendor::hsa) stream.enqueue_copy(device, pinned);
  std::vector<request> requests;
  for (size_t at = 0; at < kSize; at += kPart) {
    requests.push_back(copy_start(host.at(at), device.at(at), kPart, {{}, stream.named()}).value);
  }
  for (request &each : requests) EXPECT_EQ(poll_to_end(each), status::ok);
  EXPECT_TRUE(!has_bytes || host.read() == pattern(kSize, 1));
  EXPECT_EQ(copy_start(host.data(), device.data(), kSize, {{}, stream.named()})->abandon(),
            status::ok);
}

PTRKIND_INSTANTIATE_SUBJECTS(Transfer, subjects());

using HipTransfer = Transfer;

TEST_P(HipTransfer, LeavesACaptureIntact) {
  PTRKIND_IN_FRESH_PROCESS();
  const Buffer device = buffer(Memory::device);
  Buffer host = buffer(Memory::mapped);
  const Stream stream(vendor());
  const auto work = [&] {
    for (const Way way : kEveryWay) round_trip(way, device, host, false);
  };
  stream.begin_capture();
  work();
  std::async(std::launch::async, work).get();
  EXPECT_EQ(copy(host.data(), device.data(), kSize, under(ordering::full)),
            rocm_release(driver()) == 52 ? status::ok : status::unsupported);
  EXPECT_NO_THROW(stream.end_capture());
}

TEST_P(HipTransfer, LeavesThePendingErrorOrTheLackOfOne) {
  const Buffer device = buffer(Memory::device);
  Buffer host = buffer(Memory::mapped);
  round_trip(Way::polled, device, host, false);
  EXPECT_EQ(driver().call("hipPeekAtLastError"), 0);
  const int error = driver().call("hipSetDevice", 99);
  for (const Way way : kEveryWay) round_trip(way, device, host, false);
  EXPECT_EQ(driver().call("hipGetLastError"), error);
}

TEST_P(HipTransfer, GoesOnAfterADeviceReset) {
  PTRKIND_IN_FRESH_PROCESS();
  Buffer host = buffer(Memory::mapped);
  for (int round = 0; round < 2; ++round) {
    for (const Way way : kEveryWay) round_trip(way, buffer(Memory::device), host, false);
    driver().check("hipDeviceReset");
  }
  EXPECT_EQ(trim(), status::ok);
}

// Keeps a HIP stream busy with a callback, since the stand-in runs no kernels.
class Gate {
 public:
  Gate(const Driver &hip, void *stream) {
    void (*const wait)(void *, int, void *) = [](void *, int, void *data) {
      const std::unique_ptr<std::future<void>> opened(static_cast<std::future<void> *>(data));
      opened->wait();
    };
    hip.check("hipStreamAddCallback", stream, wait, new auto(opened_.get_future()), 0);
  }

  void open() { opened_.set_value(); }

 private:
  std::promise<void> opened_;
};

TEST_P(HipTransfer, WaitsForABusyDefaultStreamButOnlyOnceForOneThatIsStuck) {
  PTRKIND_IN_FRESH_PROCESS();
  const Buffer device = buffer(Memory::device);
  const Buffer pinned = buffer(Memory::pinned);
  const auto copy_under = [&](ordering order) {
    return std::async(std::launch::async, [&, order] {
      return copy(pinned.data(), device.data(), kSize, under(order));
    });
  };
  ASSERT_EQ(copy_under(ordering::automatic).get(), status::ok);
  for (const ordering order : {ordering::automatic, ordering::full}) {
    Gate gate(driver(), nullptr);
    auto copying = copy_under(order);
    EXPECT_EQ(copying.wait_for(kAMoment), std::future_status::timeout);
    gate.open();
    EXPECT_EQ(copying.get(), status::ok);
  }
  Gate stuck(driver(), nullptr);
  auto copying = std::async(std::launch::async, [&] {
    for (int round = 0; round < 40; ++round) {
      EXPECT_EQ(copy(pinned.data(), device.data(), kSize), status::ok);
    }
  });
  EXPECT_EQ(copying.wait_for(std::chrono::seconds(10)), std::future_status::ready);  // not 40 x 0.5
  stuck.open();
  copying.get();
  driver().check("hipDeviceSynchronize");
}

// Streams of one priority share four hardware queues, and a wait blocks all of its queue.
TEST_P(HipTransfer, TheWaitForAStuckDefaultStreamBlocksNoQueueThatCopiesUse) {
  PTRKIND_IN_FRESH_PROCESS();
  const Buffer device = buffer(Memory::device);
  const Buffer pinned = buffer(Memory::pinned);
  ASSERT_EQ(copy(pinned.data(), device.data(), kSize), status::ok);
  std::array<void *, 8> urgent{};
  for (void *&stream : urgent) driver().check("hipStreamCreateWithPriority", &stream, 1, -1);
  Gate stuck(driver(), nullptr);
  auto copying = std::async(std::launch::async, [&] {
    for (const Way way : kEveryWay) {
      EXPECT_EQ(copy_by(way, pinned.data(), device.data(), kSize), status::ok);
      EXPECT_EQ(copy_by(way, device.data(), pinned.data(), kSize), status::ok);
    }
    for (void *stream : urgent) {
      driver().check("hipMemsetAsync", device.data(), 0, kSize, stream);
      driver().check("hipStreamSynchronize", stream);
    }
  });
  EXPECT_EQ(copying.wait_for(std::chrono::seconds(10)), std::future_status::ready);
  stuck.open();
}

TEST_P(HipTransfer, LeavesACaptureIntactThatBeginsOnTheStreamThatItComesAfter) {
  PTRKIND_IN_FRESH_PROCESS();
  const Buffer device = buffer(Memory::device);
  const Buffer host = buffer(Memory::mapped);
  const Stream stream(vendor());
  for (const Way way : {Way::polled, Way::waited_for}) {
    Gate gate(driver(), stream.handle());
    auto started = copy_start(host.data(), device.data(), kSize, {{}, stream.named()});
    stream.begin_capture();
    gate.open();
    auto ending = std::async(std::launch::async, [&] { return end_by(way, started.value); });
    EXPECT_EQ(ending.get(), status::ok);
    EXPECT_NO_THROW(stream.end_capture());
  }
}

TEST_P(HipTransfer, OutlivesTheStreamThatItComesAfter) {
  PTRKIND_IN_FRESH_PROCESS();
  const Buffer device = buffer(Memory::device);
  Buffer host = buffer(Memory::mapped);
  round_trip(Way::polled, device, host, false);
  const Stream stream(vendor());
  Gate gate(driver(), stream.handle());
  auto started = copy_start(host.data(), device.data(), kSize, {{}, stream.named()});
  gate.open();
  driver().check("hipStreamSynchronize", stream.handle());
  stream.destroy();
  // One of these takes over its memory, so a look at the dead stream would find a capture.
  std::vector<Stream> heirs;
  for (int heir = 0; heir < 4; ++heir) heirs.emplace_back(vendor()).begin_capture();
  EXPECT_EQ(started->wait(), status::ok);
  for (const Stream &heir : heirs) EXPECT_NO_THROW(heir.end_capture());
}

TEST_P(HipTransfer, ComesAfterTheDefaultStreamByEachOfItsNames) {
  PTRKIND_IN_FRESH_PROCESS();
  const Buffer device = buffer(Memory::device);
  Buffer host = buffer(Memory::mapped);
  round_trip(Way::polled, device, host, false);
  for (void *name : {pointer_to(0), kLegacyStream, kPerThreadStream}) {
    Gate gate(driver(), name == kPerThreadStream ? name : nullptr);
    auto started = copy_start(host.data(), device.data(), kSize, {{}, {backend::hip, name}});
    for (int poll = 0; poll < 20; ++poll) {
      EXPECT_FALSE(started->test().value) << name;
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    gate.open();
    EXPECT_EQ(started->wait(), status::ok) << name;
  }
}

TEST_P(HipTransfer, AViewThatOutlivesAResetFreesNothing) {
  PTRKIND_IN_FRESH_PROCESS();
  Bytes host(kSize);
  driver();
  auto made =
      make_available(host.data(), kSize, gpu(vendor()), use::write, {{}, unified_mode::map});
  ASSERT_EQ(made.status, status::ok);
  driver().check("hipDeviceReset");
  const Buffer heirs[] = {buffer(Memory::device), buffer(Memory::device)};
  EXPECT_EQ(made->write_back(), status::driver_failed);
  EXPECT_EQ(made->reset(), status::ok);
  for (const Buffer &heir : heirs) EXPECT_THAT(heir.data(), IsDevice());
}

PTRKIND_INSTANTIATE_SUBJECTS(HipTransfer, hip_subjects());

// Copies that are still open when an exit handler runs. Each case ends a process of its own.
class TransferAtExit : public Transfer {
 protected:
  enum class Age : std::uint8_t { older_than_the_runtime, older_than_the_copies, youngest };

  void SetUp() override { GTEST_FLAG_SET(death_test_style, "threadsafe"); }

  static void exit_with_open_requests(Age age) {
    alarm(60);
    open = new Open{age};
    if (age == Age::older_than_the_runtime) atexit(end_requests);
    const Buffer *device = open->device = new Buffer(buffer(Memory::device, 4 * kMiB));
    const Buffer *host = open->host = new Buffer(buffer(Memory::mapped, device->size()));
    const Stream stream(vendor());
    if (age == Age::older_than_the_copies) atexit(end_requests);
    for (size_t i = 0; i < std::size(open->requests); ++i) {
      const copy_options options{{}, i < 3 ? ptrkind::stream{} : stream.named()};
      open->requests[i] = copy_start(host->data(), device->data(), host->size(), options).value;
    }
    if (age == Age::youngest) atexit(end_requests);
    exit(0);
  }

  static void exit_before_any_copy() {
    alarm(60);
    open = new Open{Age::older_than_the_runtime};
    atexit(end_requests);
    open->device = new Buffer(buffer(Memory::device));
    open->host = new Buffer(buffer(Memory::mapped));
    exit(0);
  }

 private:
  struct Open {
    Age age;
    const Buffer *device = nullptr;
    const Buffer *host = nullptr;
    request requests[6] = {};
  };

  // A copy may be refused only if the runtime has gone.
  static void expect_fine(status result) {
    if (result == status::ok ||
        (result == status::shut_down && open->age == Age::older_than_the_runtime))
      return;
    fprintf(stderr, "%s\n", text(result));
    _exit(1);
  }

  static void end_requests() {
    for (size_t i = 0; i < std::size(open->requests); i += 3) {
      expect_fine(open->requests[i].wait());
      expect_fine(poll_to_end(open->requests[i + 1]));
      expect_fine(open->requests[i + 2].abandon());
    }
    expect_fine(copy(open->host->data(), open->device->data(), kSize));
    expect_fine(trim());
    fputs("ended\n", stderr);
  }

  static inline Open *open = nullptr;  // never destroyed
};

TEST_P(TransferAtExit, AHandlerOlderThanTheRuntimeEndsThemOrIsToldItHasGone) {
  EXPECT_EXIT(exit_with_open_requests(Age::older_than_the_runtime), ::testing::ExitedWithCode(0),
              "ended");
}

TEST_P(TransferAtExit, AYoungerHandlerCompletesThem) {
  for (const Age age : {Age::older_than_the_copies, Age::youngest}) {
    EXPECT_EXIT(exit_with_open_requests(age), ::testing::ExitedWithCode(0), "ended")
        << static_cast<int>(age);
  }
}

// Without SVM, HSA 7.2 fails an assertion when it copies from part of a buffer that is pinned.
PTRKIND_INSTANTIATE_SUBJECTS(TransferAtExit,
                             only_if(!runs_on("no-svm") || subjects({Vendor::hip7}).empty(),
                                     subjects()));

// Only its driver puts a prefetch off.
using LevelZeroTransfer = Transfer;

TEST_P(LevelZeroTransfer, ARepeatedViewOfManagedMemoryIsPrefetchedAtOnce) {
  const Buffer managed = buffer(Memory::managed);
  const bool is_emulated = subject_source() == Source::emulated;
  const std::uint64_t before = is_emulated ? counters(vendor()).prefetches : 0;
  EXPECT_TRUE(make_available(managed.data(), kSize, gpu(vendor()), use::read | use::repeated));
  EXPECT_TRUE(!is_emulated || counters(vendor()).prefetches == before + 1);
}

PTRKIND_INSTANTIATE_SUBJECTS(LevelZeroTransfer, subjects({Vendor::ze}));

using ReservationTransfer = Transfer;

TEST_P(ReservationTransfer, AnUnmappedReservationIsRefused) {
  const Reservation reservation(vendor(), 1);
  char byte = 0;
  for (const Way way : kEveryWay)
    EXPECT_NE(copy_by(way, &byte, reservation.slot(0), 1), status::ok);
}

PTRKIND_INSTANTIATE_SUBJECTS(ReservationTransfer, reserving_subjects());

// With no copy engine, as on Tiger Lake, Intel's driver compiles a kernel at the first copy, and
// its compiler aborts once its static destructors have run.
using FirstTransferAtExit = TransferAtExit;

TEST_P(FirstTransferAtExit, AHandlerOlderThanTheRuntimeMayMakeTheFirstCopy) {
  EXPECT_EXIT(exit_before_any_copy(), ::testing::ExitedWithCode(0), "ended");
}

PTRKIND_INSTANTIATE_SUBJECTS(FirstTransferAtExit, only_if(!runs_on("tiger-lake"), subjects()));

}  // namespace
}  // namespace ptrkind::testing
