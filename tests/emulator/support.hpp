#pragma once

#include <vector>

#include <ptrkind/testing/buffer.hpp>
#include <ptrkind/testing/emulation.hpp>

namespace ptrkind::testing {

constexpr size_t kSize = 4096;

inline Buffer filled(Vendor vendor, Memory memory, unsigned seed) {
  Buffer buffer(vendor, memory, kSize);
  buffer.write(pattern(kSize, seed));
  return buffer;
}

// As the memory is now, with no synchronisation.
inline bool holds(const Buffer &buffer, unsigned seed) {
  std::vector<uint8_t> bytes(buffer.size());
  return ptrkind_emulator_peek(bytes.data(), buffer.data(), bytes.size()) &&
         bytes == pattern(bytes.size(), seed);
}

}  // namespace ptrkind::testing
