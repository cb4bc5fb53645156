// watch <cuda|hip5|hip6|hip7|ze> <emulated|real>
//
// Each kind of memory with and without the watch, beside UCX's cache and the driver's own call, and
// what it costs to start and stop the watch.
#include <sys/mman.h>

#include <chrono>
#include <deque>
#include <string>

#include <ptrkind/testing/buffer.hpp>

#include "parts.hpp"
#include "raw_calls.hpp"

namespace bench {
namespace {

using namespace ptrkind::testing;

constexpr size_t kSize = size_t{8} << 20;

template <class Work>
double milliseconds_for(Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
      .count();
}

void watch() { require(ptrkind_watch() == PTRKIND_OK, "the watch did not start"); }
void unwatch() { require(ptrkind_unwatch() == PTRKIND_OK, "the watch did not stop"); }

void time_start(const char *when) {
  std::printf("| Starting, %s | %.2f |\n", when, milliseconds_for(watch));
  unwatch();
}

void time_stop(size_t gibibytes) {
  const size_t size = gibibytes << 30;
  watch();
  char *array = static_cast<char *>(mmap(nullptr, size, PROT_READ | PROT_WRITE,
                                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
  require(array != MAP_FAILED, "no room for the array");
  for (size_t at = 0; at < size; at += size_t{1} << 20) {
    require(ptrkind_is_cpu_accessible(array + at), "an array is not the CPU's");
  }
  std::printf("| Stopping, with %zu GiB learnt | %.2f |\n", gibibytes, milliseconds_for(unwatch));
  munmap(array, size);
}

// raw_for(type) gives a call that is true if the driver names that type.
template <class RawFor>
void measure(const Buffer &buffer, RawFor raw_for) {
  const Range range{static_cast<char *>(buffer.data()), buffer.size()};
  const Pointers pointers = interior_pointers({range});
  const bool is_device = ptrkind_attr_is_device(buffer.truth().attr);
  const auto predicate = [=](const void *ptr) { return ptrkind_is_device(ptr) == is_device; };
  const auto coarse = [=](const void *ptr) {
    ptrkind_attr attr;
    return ptrkind_query_coarse(ptr, &attr) == PTRKIND_OK &&
           ptrkind_attr_is_device(attr) == is_device;
  };
  int type = 0;
  while (!raw_for(type)(range.base)) require(++type < 8, "the driver's call fails");
  // UCX skips the look-up while its cache is empty.
  const UcxCache ucx(is_device ? Ranges{range} : reserve_ranges({kSize}));

  enter("predicate", pointers, predicate);
  enter("coarse", pointers, coarse);
  enter("ucx", pointers, is_device ? +kUcxHit : +kUcxMiss);
  enter("raw", pointers, raw_for(type));
  auto watched = race();
  unwatch();
  enter("coarse", pointers, coarse);
  enter("raw", pointers, raw_for(type));
  auto unwatched = race();
  watch();
  std::printf("| %s | %.1f | %.1f | %.1f | %.0f | %.2f | %.2f |\n",
              name_of(buffer.memory_case().memory), watched["predicate"], watched["coarse"],
              watched["ucx"], watched["raw"], watched["coarse"] / watched["raw"],
              unwatched["coarse"] / unwatched["raw"]);
  std::fflush(stdout);
}

void measure(Vendor vendor, Memory memory) try {
  const Buffer buffer(vendor, memory, kSize);
  if (vendor == Vendor::cuda) return measure(buffer, raw_cuda);
  if (vendor == Vendor::ze) return measure(buffer, raw_ze);
  measure(buffer, [=](int type) { return raw_hsa(type, vendor); });
} catch (const Unsupported &) {
  std::printf("| %s | not on this runtime |\n", name_of(memory));
}

void run(Vendor vendor, Source source) {
  UcxCache::create();
  Driver::load(vendor, source);
  std::printf("| The watch | ms |\n|---|--:|\n");
  time_start("as the first call, before the driver starts");
  Driver::start(vendor, source);
  const Buffer first(vendor, Memory::device);
  time_start("after the driver has started");
  time_stop(32);
  time_stop(128);
  std::printf(
      "\n| Memory | is_device, ns | query_coarse, ns | UCX, ns | Driver, ns | Coarse over driver "
      "| The same with no watch |\n|---|--:|--:|--:|--:|--:|--:|\n");
  watch();
  for (const Memory memory : {Memory::mapped, Memory::pinned, Memory::managed, Memory::device,
                              Memory::device_pool, Memory::virtual_device, Memory::ipc_opened}) {
    measure(vendor, memory);
  }
}

}  // namespace
}  // namespace bench

int main(int argc, char **argv) try {
  using namespace ptrkind::testing;
  const std::vector<std::string> words(argv + 1, argv + argc);
  for (const Vendor vendor : every_gpu_vendor()) {
    if (argc != 3 || words[0] != name_of(vendor) || (words[1] != "real" && words[1] != "emulated"))
      continue;
    bench::prepare_races(argv[0]);
    bench::run(vendor, words[1] == "real" ? Source::real : Source::emulated);
    return 0;
  }
  std::fprintf(stderr, "usage: %s <cuda|hip5|hip6|hip7|ze> <emulated|real>\n", argv[0]);
  return 2;
} catch (const std::exception &error) {
  std::fprintf(stderr, "%s: %s\n", argv[0], error.what());
  return 1;
}
