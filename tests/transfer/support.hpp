// What the transfer tests share.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <vector>

#include <ptrkind/transfer.hpp>

#include "query/support.hpp"

namespace ptrkind {

inline void PrintTo(status value, std::ostream *os) { *os << ptrkind_status_name(to_c(value)); }

namespace testing {

using Bytes = std::vector<std::uint8_t>;

constexpr std::size_t kSize = Buffer::kDefaultSize;
constexpr place kCpu{};

inline place gpu(Vendor vendor, int device = 0) { return {from_c(backend_of(vendor)), device}; }

inline bool is_hip(Vendor vendor) {
  return vendor == Vendor::hip5 || vendor == Vendor::hip6 || vendor == Vendor::hip7;
}

inline ptrkind_emulator_driver emulator_of(Vendor vendor) {
  if (vendor == Vendor::cuda) return PTRKIND_EMULATOR_CUDA;
  if (vendor == Vendor::ze) return PTRKIND_EMULATOR_ZE;
  return vendor == Vendor::hsa ? PTRKIND_EMULATOR_HSA : PTRKIND_EMULATOR_HIP;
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

// The three ways to carry out a copy.
enum class Way : std::uint8_t { blocking, polled, waited_for };
constexpr Way kEveryWay[] = {Way::blocking, Way::polled, Way::waited_for};

// Fails, rather than hangs, if the copy does not move on.
inline status poll_to_end(request &copying, int *polls = nullptr) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(60);
  while (std::chrono::steady_clock::now() < deadline) {
    const result<bool> tested = copying.test();
    if (polls != nullptr) ++*polls;
    if (tested.value) return tested.status;
  }
  ADD_FAILURE() << "the copy does not end";
  return status::limit;
}

inline status end_by(Way way, request &copying) {
  return way == Way::polled ? poll_to_end(copying) : copying.wait();
}

inline policy under(ordering order) {
  policy rules;
  rules.ordering = order;
  return rules;
}

inline status copy_by(Way way, void *dst, const void *src, std::size_t size, policy rules = {},
                      std::int32_t *code = nullptr) {
  if (way == Way::blocking) return copy(dst, src, size, rules, code);
  auto started = copy_start(dst, src, size, {rules});
  const status ended = end_by(way, started.value);
  EXPECT_TRUE(started || ended == started.status);
  if (code != nullptr) *code = started->vendor_code();
  return ended;
}

// Succeeds if the copy does, and has every byte in place at its end.
inline ::testing::AssertionResult copies(const Buffer &dst, const Buffer &src, policy rules = {},
                                         Way way = Way::blocking) {
  static std::atomic<unsigned> seed{0};
  const Bytes bytes = pattern(src.size(), ++seed);
  poke(src.data(), bytes);
  std::int32_t code = 0;
  const status result = copy_by(way, dst.data(), src.data(), src.size(), rules, &code);
  if (result == status::ok && peek(dst.data(), src.size()) == bytes) {
    return ::testing::AssertionSuccess();
  }
  return ::testing::AssertionFailure()
         << name_of(src.memory_case()) << " (" << describe(src.truth().attr) << ") to "
         << name_of(dst.memory_case()) << " (" << describe(dst.truth().attr) << "), way "
         << static_cast<int>(way) << ": " << (result == status::ok ? "wrong bytes" : text(result))
         << ", code " << code;
}

inline ::testing::AssertionResult copies_every_way(const Buffer &dst, const Buffer &src,
                                                   policy rules = {}) {
  for (const Way way : kEveryWay) {
    ::testing::AssertionResult result = copies(dst, src, rules, way);
    if (!result) return result;
  }
  return ::testing::AssertionSuccess();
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
