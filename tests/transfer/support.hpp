// What the transfer tests share.
#pragma once

#include <cstdint>
#include <vector>

#include <ptrkind/testing/emulation.hpp>
#include <ptrkind/testing/fixture.hpp>
#include <ptrkind/transfer.hpp>

namespace ptrkind {

inline void PrintTo(status value, std::ostream *os) { *os << ptrkind_status_name(to_c(value)); }

namespace testing {

using Bytes = std::vector<std::uint8_t>;

constexpr std::size_t kSize = Buffer::kDefaultSize;
constexpr std::size_t kMiB = std::size_t{1} << 20;
constexpr place kCpu{};

inline place gpu(Vendor vendor, int device = 0) { return {from_c(backend_of(vendor)), device}; }

inline bool is_hip(Vendor vendor) {
  return vendor == Vendor::hip5 || vendor == Vendor::hip6 || vendor == Vendor::hip7;
}

// A vendor that can share a process with this one.
inline Vendor other_than(Vendor vendor) {
  return vendor == Vendor::cuda ? Vendor::ze : Vendor::cuda;
}

inline Buffer filled(Buffer buffer, unsigned seed) {
  buffer.write(pattern(buffer.size(), seed));
  return buffer;
}

// The bytes as they are now, with no synchronisation that would finish a pending copy.
inline Bytes peek(const void *ptr, std::size_t size) {
  Bytes bytes(size);
  EXPECT_TRUE(ptrkind_emulator_peek(bytes.data(), ptr, size));
  return bytes;
}

inline void poke(void *ptr, const Bytes &bytes) {
  EXPECT_TRUE(ptrkind_emulator_poke(ptr, bytes.data(), bytes.size()));
}

// Succeeds if the copy does, and has every byte in place on return.
inline ::testing::AssertionResult copies(const Buffer &dst, const Buffer &src, policy rules = {}) {
  static unsigned seed = 0;
  const Bytes bytes = pattern(src.size(), ++seed);
  poke(src.data(), bytes);
  std::int32_t code = 0;
  const status result = copy(dst.data(), src.data(), src.size(), rules, &code);
  if (result == status::ok && peek(dst.data(), src.size()) == bytes) {
    return ::testing::AssertionSuccess();
  }
  return ::testing::AssertionFailure()
         << name_of(src.memory_case()) << " (" << describe(src.truth().attr) << ") to "
         << name_of(dst.memory_case()) << " (" << describe(dst.truth().attr)
         << "): " << (result == status::ok ? "wrong bytes" : text(result)) << ", code " << code;
}

// Lets `device` use the memory of `owner`. Level Zero has no such call.
inline void enable_peer_access(Vendor vendor, int device, int owner) {
  Driver &driver = Driver::start(vendor);
  if (vendor == Vendor::cuda) {
    void *context = driver.context(device);
    driver.check("cuCtxPushCurrent_v2", context);
    driver.check("cuCtxEnablePeerAccess", driver.context(owner), 0);
    driver.check("cuCtxPopCurrent_v2", &context);
  } else if (is_hip(vendor)) {
    driver.check("hipSetDevice", device);
    driver.check("hipDeviceEnablePeerAccess", owner, 0);
    driver.check("hipSetDevice", 0);
  }
}

}  // namespace testing
}  // namespace ptrkind
