// libFuzzer's entry point for the function of properties.hpp that PTRKIND_FUZZ_CHECK names.
#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include "fuzz/properties.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  const std::string text(data, std::find(data, data + size, 0));
  if (const char *broken = properties::PTRKIND_FUZZ_CHECK(text)) {
    std::fprintf(stderr, "this does not hold: %s\n", broken);
    std::abort();
  }
  return 0;
}
