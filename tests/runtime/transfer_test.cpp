// Copies on each release. Over a stand-in only some devices move bytes, and the rest still run
// every call.
#include <future>

#include "query/reservation.hpp"
#include "runtime/subject.hpp"
#include "transfer/stream.hpp"

namespace ptrkind::testing {
namespace {

class Transfer : public SubjectTest {
 protected:
  // By the vendor's own copy.
  static bool moves_bytes(Buffer &device) {
    device.write(pattern(device.size(), 99));
    return !not_checked_if(device.read() != pattern(device.size(), 99),
                           "this device moves no bytes");
  }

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
  const bool has_bytes = moves_bytes(device);
  for (const Memory memory : {Memory::mapped, Memory::pinned}) {
    for (const size_t size : {size_t{8}, device.size()}) {
      Buffer host = buffer(memory, size, last_device());
      for (const Way way : kEveryWay) round_trip(way, device, host, has_bytes);
    }
  }
  EXPECT_EQ(trim(), status::ok);
}

TEST_P(Transfer, ManyCopiesComeAfterTheCallersStream) {
  constexpr size_t kPart = 64;
  Buffer device = buffer(Memory::device);
  // The CPU can use an APU's memory, but the stream's copy still takes a GPU.
  const bool has_bytes =
      moves_bytes(device) && (subject_source() == Source::emulated || vendor() == Vendor::ze);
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

TEST_P(Transfer, AnUnmappedReservationIsRefused) {
  if (vendor() == Vendor::hsa || vendor() == Vendor::hip5) return;  // They make none through HIP.
  if (!try_buffer(Memory::virtual_device)) return;
  const Reservation reservation(vendor(), 1);
  char byte = 0;
  for (const Way way : kEveryWay)
    EXPECT_NE(copy_by(way, &byte, reservation.slot(0), 1), status::ok);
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

PTRKIND_INSTANTIATE_SUBJECTS(HipTransfer, hip_subjects());

}  // namespace
}  // namespace ptrkind::testing
