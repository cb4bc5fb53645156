// ptrkind beside UCX and UMF, in one process. A driver never leaves a process and the table never
// gives memory back, so the order of the parts matters. docs/performance.md explains the method.
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <fstream>
#include <set>
#include <stdexcept>

#include <ptrkind/ptrkind.h>
#include <ptrkind/testing/emulation.hpp>

#include "parts.hpp"
#include "raw_calls.hpp"

namespace bench {
namespace {

constexpr auto kUcxCycle = [](Range range) {
  UcxCache::add(range);
  UcxCache::remove(range);
  return true;
};

template <ptrkind_kind Kind>
constexpr auto kAttrIs = [](const void *ptr) {
  ptrkind_attr attr;
  return ptrkind_query_attr(ptr, &attr) == PTRKIND_OK && attr.kind == Kind;
};

// In a child, so that each figure starts from an unused table.
void measure_memory(const char *name, const Ranges &ranges, size_t cycles) {
  std::fflush(stdout);
  if (const pid_t child = fork(); child != 0) {
    int status = 1;
    waitpid(child, &status, 0);
    require(status == 0, "the memory measurement failed");
    return;
  }
  const auto cycle = [&](size_t count) {
    for (size_t i = 0; i < count; ++i) {
      const Range range = ranges[i * 7919 % ranges.size()];
      require(untrack(range) && declare(range), "ptrkind refused a range");
    }
  };
  size_t before = resident_bytes();
  change_all(ranges, declare);
  if (cycles != 0) {
    cycle(cycles / 10);
    before = resident_bytes();
    cycle(cycles);
  }
  const size_t grown = resident_bytes() - before;
  std::printf("| %s | %zu | %zu |\n", name, grown, grown / ranges.size());
  std::fflush(stdout);
  _exit(0);
}

void memory() {
  std::printf("\n### Memory\n\n| Case | Bytes | For each range |\n|---|--:|--:|\n");
  const Ranges many = reserve_ranges(mixed_sizes(100000));
  measure_memory("100,000 ranges", many, 0);
  measure_memory("growth over 10 million cycles of removing and adding them", many, 10000000);
  measure_memory("one range of 80 GiB", reserve_ranges({size_t{80} << 30}), 0);
}

void no_runtime(const Pointers &mapped) {
  const UcxCache ucx(reserve_ranges(mixed_sizes(1024)));
  enter("is_host", mapped, kIsHost);
  enter("query_attr", mapped, kAttrIs<PTRKIND_KIND_HOST>);
  enter("ucx", mapped, kUcxMiss);
  auto ns = race();
  heading("No runtime loaded; mmap pointers");
  row("is_host", ns["is_host"], "UCX", ns["ucx"]);
  row("query_attr", ns["query_attr"], "UCX", ns["ucx"]);
}

// What a miss in the table costs, with no driver behind it.
void misses(const Pointers &mapped) {
  Ranges ranges = reserve_ranges(mixed_sizes(20000));
  const Pointers between = interior_pointers(take_every(ranges, 2));
  change_all(ranges, declare);
  const UcxCache ucx(ranges);
  enter("far", mapped, kIsHost);
  enter("far ucx", mapped, kUcxMiss);
  enter("between", between, kIsHost);
  enter("between ucx", between, kUcxMiss);
  auto ns = race();
  heading("No runtime loaded; misses beside 10,000 declared ranges");
  row("is_host, away from them", ns["far"], "UCX", ns["far ucx"]);
  row("is_host, between them", ns["between"], "UCX", ns["between ucx"]);
  change_all(ranges, untrack);
}

// Half of the device allocations are never tracked. They lie among those that are.
void untracked(const Pointers &mapped) {
  Ranges others = allocate_on_device(mixed_sizes(20000));
  const Ranges ranges = take_every(others, 2);
  const Pointers device = interior_pointers(ranges);
  const UcxCache ucx(ranges);
  heading("CUDA active; untracked pointers, which go to the emulated driver");
  for (const std::string tracked : {"0", "10,000"}) {
    if (tracked != "0") change_all(others, track);
    enter("host", mapped, kIsHost);
    enter("host raw", mapped, raw_cuda(kCudaTypeNone));
    enter("host ucx", mapped, kUcxMiss);
    enter("device", device, kIsDevice);
    enter("device raw", device, raw_cuda(ptrkind::cuda::kTypeDevice));
    enter("device ucx", device, kUcxHit);
    auto ns = race();
    row("is_host, mmap, " + tracked + " tracked", ns["host"], "raw call", ns["host raw"]);
    row("is_device, " + tracked + " tracked", ns["device"], "raw call", ns["device raw"]);
    if (tracked == "0") continue;
    row("is_host, mmap, " + tracked + " tracked", ns["host"], "UCX miss", ns["host ucx"]);
    row("is_device, " + tracked + " tracked", ns["device"], "UCX hit", ns["device ucx"]);
  }
  change_all(others, untrack);
  free_on_device(others);
  free_on_device(ranges);
}

void three_vendors(const Pointers &mapped) {
  const auto ze = raw_ze(ptrkind::ze::kTypeUnknown);
  const auto hsa = raw_hsa(ptrkind::hip::hsa::kTypeUnknown);
  const auto cuda = raw_cuda(kCudaTypeNone);
  enter("ours", mapped, kIsHost);
  enter("raw", mapped, [=](const void *ptr) { return ze(ptr) && hsa(ptr) && cuda(ptr); });
  auto ns = race();
  heading("CUDA, ROCm and Level Zero active; untracked pointers");
  row("is_host, mmap", ns["ours"], "three raw calls", ns["raw"]);
}

void tracked(size_t count, std::ostream &csv) {
  Ranges ranges = allocate_on_device(mixed_sizes(count + count / 8));
  const Ranges spare = take_every(ranges, 9);
  const Pointers pointers = interior_pointers(ranges);
  change_all(ranges, track);
  const UcxCache ucx(ranges);
  const UmfPool umf(ranges);
  const BareTable bare(ranges);

  size_t turn = 0;
  const auto churn = [&] {
    const Range range = spare[turn++ % spare.size()];
    require(track(range) && untrack(range), "ptrkind refused a range");
  };
  const auto ucx_churn = [&] { kUcxCycle(spare[turn++ % spare.size()]); };
  const auto allocation = [](const void *ptr) {
    ptrkind_allocation found;
    return ptrkind_query_allocation(ptr, &found) == PTRKIND_OK &&
           static_cast<size_t>(static_cast<const char *>(ptr) - static_cast<char *>(found.base)) <
               found.size;
  };
  for (const int threads : {1, 2}) {
    const std::string n = std::to_string(threads);
    enter("is_device" + n, pointers, kIsDevice, threads);
    enter("query_attr" + n, pointers, kAttrIs<PTRKIND_KIND_DEVICE>, threads);
    enter("query_allocation" + n, pointers, allocation, threads);
    enter("ucx" + n, pointers, kUcxHit, threads);
    enter("umf" + n, pointers, [&umf](const void *ptr) { return umf.owns(ptr); }, threads);
    enter(
        "roofline" + n, pointers, [&bare](const void *ptr) { return bare.is_device(ptr); },
        threads);
  }
  enter("churn", pointers, kIsDevice, 1, churn);
  enter("ucx churn", pointers, kUcxHit, 1, ucx_churn);
  enter("raw", pointers, raw_cuda(ptrkind::cuda::kTypeDevice));
  auto ns = race();

  heading("Tracked: " + std::to_string(count) + " ranges");
  for (const std::string n : {"1", "2"}) {
    const std::string suffix = n == "1" ? "" : ", 2 threads";
    row("is_device" + suffix, ns["is_device" + n], "UCX", ns["ucx" + n]);
    row("query_attr" + suffix, ns["query_attr" + n], "UCX", ns["ucx" + n]);
    row("query_allocation" + suffix, ns["query_allocation" + n], "UMF", ns["umf" + n]);
    row("is_device" + suffix, ns["is_device" + n], "roofline", ns["roofline" + n]);
  }
  row("is_device, a writer churning", ns["churn"], "UCX", ns["ucx churn"]);
  row("is_device", ns["is_device1"], "raw call", ns["raw"]);
  csv << count << ',' << ns["roofline1"] << ',' << ns["is_device1"] << ','
      << ns["query_allocation1"] << ',' << ns["ucx1"] << ',' << ns["umf1"] << '\n';
  change_all(ranges, untrack);
  free_on_device(ranges);
  free_on_device(spare);
}

void declaring(const std::string &state) {
  heading(state + "; a declared range added and removed");
  for (const size_t count : {16U, 1024U, 10000U, 100000U}) {
    Ranges ranges = reserve_ranges(mixed_sizes(count + count / 8));
    Ranges spare = take_every(ranges, 9);
    const size_t distinct = spare.size();
    spare.resize(1024);
    for (size_t i = distinct; i < spare.size(); ++i) spare[i] = spare[i % distinct];
    change_all(ranges, declare);
    const UcxCache ucx(ranges);
    enter("ours", spare, [](Range range) { return declare(range) && untrack(range); });
    enter("ucx", spare, kUcxCycle);
    auto ns = race();
    row(std::to_string(count) + " ranges", ns["ours"], "UCX", ns["ucx"]);
    change_all(ranges, untrack);
  }
}

void run(const char *csv_path, const std::string &only) {
  const auto wanted = [&](const char *part) { return only.empty() || only == part; };
  std::ofstream csv(csv_path);
  require(csv.good(), "cannot write the CSV file");
  csv << "ranges,roofline,is_device,query_allocation,UCX,UMF\n";
  UcxCache::create();
  const Pointers mapped = interior_pointers(reserve_ranges(mixed_sizes(1024, false)));
  if (wanted("memory")) memory();
  if (wanted("no-runtime")) no_runtime(mapped);
  if (wanted("untracked")) misses(mapped);
  if (wanted("declaring")) declaring("No runtime loaded");
  Driver::start(Vendor::cuda);
  if (wanted("proof")) proof();
  if (wanted("malloc")) malloc_anywhere();
  if (wanted("headline")) headline();
  if (wanted("scaling")) scaling();
  if (wanted("untracked")) untracked(mapped);
  for (const size_t count : {16U, 1024U, 10000U, 100000U}) {
    if (wanted("tracked")) tracked(count, csv);
  }
  if (wanted("declaring")) declaring("CUDA active, and asked about both ends");
  if (wanted("untracked")) three_vendors(mapped);
}

}  // namespace
}  // namespace bench

int main(int argc, char **argv) {
  const std::set<std::string> parts{"memory",  "no-runtime", "proof",   "malloc",   "headline",
                                    "scaling", "untracked",  "tracked", "declaring"};
  if (argc < 2 || argc > 3 || argv[1][0] == '-' || (argc == 3 && parts.count(argv[2]) == 0)) {
    std::fprintf(
        stderr,
        "usage: %s CSV-FILE "
        "[memory|no-runtime|proof|malloc|headline|scaling|untracked|tracked|declaring]\nPrints "
        "tables, and writes the chart's data.\n",
        argv[0]);
    return 2;
  }
  bench::prepare_races(argv[0]);
  try {
    bench::run(argv[1], argc == 3 ? argv[2] : "");
  } catch (const std::exception &error) {
    std::fprintf(stderr, "%s: %s\n", argv[0], error.what());
    return 1;
  }
}
