// overhead <cuda|hip5|hip6|hip7|ze> <emulated|real> [count]
//
// What ptrkind adds to the one driver call behind an untracked pointer. With "count" it makes each
// call 1,000 times in a function of its own, for callgrind, and times nothing.
#include <dlfcn.h>

#include <cstdio>
#include <string>

#include <ptrkind/ptrkind.h>
#include <ptrkind/testing/buffer.hpp>

#include "race.hpp"
#include "raw_calls.hpp"

namespace bench {

using namespace ptrkind::testing;

constexpr int kCalls = 1000;

#define COUNTED(name)                                                        \
  template <class Call>                                                      \
  __attribute__((noinline)) bool name(Call call, const void *volatile ptr) { \
    bool is_right = true;                                                    \
    for (int i = 0; i < kCalls; ++i) is_right &= call(ptr);                  \
    return is_right;                                                         \
  }
COUNTED(counted_is_host)
COUNTED(counted_raw_host)
COUNTED(counted_is_device)
COUNTED(counted_raw_device)

__attribute__((noinline)) bool counted_rescan(const void *ptr) { return ptrkind_is_host(ptr); }

template <class Raw>
bool measure(Vendor vendor, Raw raw_host, Raw raw_device, bool counts) {
  const Buffer host(Vendor::host, Memory::mapped);
  const Buffer device(vendor, Memory::device);
  const auto is_host = [](const void *ptr) { return ptrkind_is_host(ptr); };
  const auto is_device = [](const void *ptr) { return ptrkind_is_device(ptr); };
  if (!is_host(host.data()) || !is_device(device.data())) return false;
  if (counts) {
    return counted_is_host(is_host, host.data()) && counted_raw_host(raw_host, host.data()) &&
           counted_is_device(is_device, device.data()) &&
           counted_raw_device(raw_device, device.data()) &&
           dlopen("libanl.so.1", RTLD_NOW) != nullptr && counted_rescan(host.data());
  }
  const std::vector<const void *> hosts(kCalls, host.data());
  const std::vector<const void *> devices(kCalls, device.data());
  enter("host", hosts, is_host);
  enter("raw host", hosts, raw_host);
  enter("device", devices, is_device);
  enter("raw device", devices, raw_device);
  auto ns = race();
  for (const std::string kind : {"host", "device"}) {
    std::printf("| %s, is_%s | %.1f | %.1f | %.2f |\n", name_of(vendor), kind.c_str(), ns[kind],
                ns["raw " + kind], ns[kind] / ns["raw " + kind]);
  }
  return true;
}

bool run(Vendor vendor, Source source, bool counts) {
  using namespace ptrkind;
  Driver::start(vendor, source);
  if (vendor == Vendor::cuda)
    return measure(vendor, raw_cuda(kCudaTypeNone), raw_cuda(cuda::kTypeDevice), counts);
  if (vendor == Vendor::ze)
    return measure(vendor, raw_ze(ze::kTypeUnknown), raw_ze(ze::kTypeDevice), counts);
  return measure(vendor, raw_hsa(hip::hsa::kTypeUnknown, vendor),
                 raw_hsa(hip::hsa::kTypeAllocated, vendor), counts);
}

}  // namespace bench

int main(int argc, char **argv) {
  using namespace ptrkind::testing;
  const std::vector<std::string> words(argv + 1, argv + argc);
  for (const Vendor vendor : every_gpu_vendor()) {
    if (argc < 3 || argc > 4 || words[0] != name_of(vendor) ||
        (words[1] != "real" && words[1] != "emulated") || (argc == 4 && words[2] != "count")) {
      continue;
    }
    bench::prepare_races(argv[0]);
    return bench::run(vendor, words[1] == "real" ? Source::real : Source::emulated, argc == 4) ? 0
                                                                                               : 1;
  }
  std::fprintf(stderr, "usage: %s <cuda|hip5|hip6|hip7|ze> <emulated|real> [count]\n", argv[0]);
  return 2;
}
