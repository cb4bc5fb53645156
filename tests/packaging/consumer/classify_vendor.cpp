// classify_vendor <CUDA|HIP|ZE> <device|not-built>: allocates through ptrkind::testing.
#include <cstdio>
#include <string_view>

#include <ptrkind/ptrkind.h>
#include <ptrkind/testing/buffer.hpp>

using ptrkind::testing::Buffer;
using ptrkind::testing::Memory;
using ptrkind::testing::Vendor;

int main(int argc, char **argv) {
  if (argc != 3) return 2;
  const std::string_view name = argv[1];
  const Vendor vendor = name == "CUDA" ? Vendor::cuda : name == "HIP" ? Vendor::hip6 : Vendor::ze;
  const Buffer buffer(vendor, Memory::device);

  ptrkind_attr attr;
  const ptrkind_status status = ptrkind_query_attr(buffer.data(), &attr);
  std::printf("%s: %s, %s\n", argv[1], ptrkind_kind_name(attr.kind), ptrkind_status_name(status));
  if (ptrkind_is_host(buffer.data())) return 1;
  if (std::string_view(argv[2]) == "not-built") {
    return status == PTRKIND_ERROR_NOT_BUILT && attr.kind == PTRKIND_KIND_UNKNOWN ? 0 : 1;
  }
  return status == PTRKIND_OK && buffer.mismatch(attr).empty() ? 0 : 1;
}
