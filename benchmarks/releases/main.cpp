// releases <the module of 1.0> <of 1.1> <of this tree>
#include <dlfcn.h>

#include <array>
#include <cmath>
#include <cstdlib>

#include "../parts.hpp"

namespace bench {
namespace {

std::array<void *, 3> modules;

template <class Function>
Function *find(size_t release, const char *name) {
  return reinterpret_cast<Function *>(dlsym(modules.at(release), name));
}

void compare(const char *query, const char *memory, const Pointers &pointers, size_t first = 0) {
  for (size_t release = first; release < modules.size(); ++release) {
    const auto pass = find<size_t(const void *const *, size_t)>(release, query);
    enter_passes(std::to_string(release), pointers.size(),
                 [&pointers, pass] { return pass(pointers.data(), pointers.size()); }, 1, {});
  }
  enter("ucx", pointers, UcxCache::is_device(pointers[0]) ? +kUcxHit : +kUcxMiss);
  auto ns = race();
  std::printf("| `%s` | %s | %.2f | %.2f | %.2f | %.1f |\n", query, memory,
              first == 0 ? ns["0"] : NAN, ns["1"], ns["2"], ns["ucx"] / ns["2"]);
  std::fflush(stdout);
}

void change_in_all(const char *change, const Ranges &ranges) {
  for (size_t release = 0; release < modules.size(); ++release) {
    for (const Range &range : ranges) {
      require(find<int(const void *, size_t)>(release, change)(range.base, range.size) == 0,
              change);
    }
  }
}

void run() {
  constexpr size_t kArraySize = size_t{64} << 20;
  UcxCache::create();
  const UcxCache others(reserve_ranges(mixed_sizes(1024)));
  std::array<char, 4096> frame{};
  const Pointers stack = interior_pointers({{frame.data(), frame.size()}});
  const Pointers array =
      interior_pointers({{static_cast<char *>(std::malloc(kArraySize)), kArraySize}});
  const Pointers heap = malloc_pointers();
  std::printf(
      "| Query | Memory | 1.0, ns | 1.1, ns | Now, ns | Times as fast as UCX "
      "|\n|---|---|--:|--:|--:|--:|\n");
  compare("is_host", "an array, with no runtime", array);
  compare("query_attr", "an array, with no runtime", array);
  compare("is_cpu_accessible", "an array, with no runtime", array);

  const Ranges ranges = allocate_on_device(mixed_sizes(1024));
  const UcxCache ucx(ranges);
  const Pointers device = interior_pointers(ranges);
  for (const char *query : {"is_host", "is_host_by_pointer", "is_cpu_accessible"}) {
    compare(query, "small mallocs", heap);
    compare(query, "the stack", stack);
  }
  change_in_all("track", ranges);
  compare("is_device", "tracked", device);
  compare("query_attr", "tracked", device);
  change_in_all("untrack", ranges);

  require(find<int()>(1, "watch")() == 0 && find<int()>(2, "watch")() == 0, "no watch");
  compare("is_device", "learnt", device, 1);
  compare("is_host", "a learnt array", array, 1);
  compare("is_cpu_accessible", "a learnt array", array, 1);
}

}  // namespace
}  // namespace bench

int main(int argc, char **argv) try {
  bench::require(argc == 4, "it needs three modules; build the target run-releases");
  for (size_t release = 0; release < bench::modules.size(); ++release) {
    bench::modules.at(release) = dlopen(argv[release + 1], RTLD_NOW);
    bench::require(bench::modules.at(release) != nullptr, "a module does not load");
  }
  bench::prepare_races(argv[0]);
  bench::run();
} catch (const std::exception &error) {
  std::fprintf(stderr, "%s: %s\n", argv[0], error.what());
  return 1;
}
