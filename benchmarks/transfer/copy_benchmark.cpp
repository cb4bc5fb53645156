// ptrkind_copy against memcpy, and what staging asks of a driver. The emulated CUDA driver is
// active throughout, so no copy takes the shortcut for a process without a vendor runtime. The
// times of the staging benchmarks are an emulator's: only their counters say anything about
// ptrkind.
#include <benchmark/benchmark.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <set>
#include <vector>

#include <ptrkind/ptrkind.h>
#include <ptrkind/testing/buffer.hpp>
#include <ptrkind/testing/emulation.hpp>
#include <ptrkind/transfer.hpp>

namespace {

using ptrkind::testing::Buffer;
using ptrkind::testing::Memory;
using ptrkind::testing::Meter;
using ptrkind::testing::Vendor;

constexpr size_t kMiB = size_t{1} << 20;

// Every way of copying uses the same buffers, since their placement matters more than the call.
const Buffer &buffers_for(bool is_mapped) {
  static const Buffer small_buffers(Vendor::cuda, Memory::heap, 8192);
  static const Buffer large_buffers(Vendor::cuda, Memory::mapped, 2 * kMiB);
  return is_mapped ? large_buffers : small_buffers;
}

// The size, and whether the memory is an mmap's, which only a driver or the watch can answer for.
void on_heap(benchmark::internal::Benchmark *cases) { cases->ArgsProduct({{8, 64, 512}, {0}}); }
void on_mapping(benchmark::internal::Benchmark *cases) {
  cases->ArgsProduct({{8, 64, 512, kMiB}, {1}});
}

template <class Copy>
void copy_on_host(benchmark::State &state, const Copy &copy) {
  auto size = static_cast<size_t>(state.range(0));
  const Buffer &buffers = buffers_for(state.range(1) != 0);
  void *src = buffers.data();
  void *dst = buffers.at(size < kMiB ? 2048 : kMiB);
  std::memset(buffers.data(), 1, buffers.size());
  std::memset(dst, 0, size);
  for ([[maybe_unused]] auto iteration : state) {
    benchmark::DoNotOptimize(size);
    copy(dst, src, size);
    benchmark::ClobberMemory();
  }
  if (std::memcmp(dst, src, size) != 0) state.SkipWithError("the copy is wrong");
}

void host_memcpy(benchmark::State &state) {
  copy_on_host(state, [](void *dst, const void *src, size_t size) { std::memcpy(dst, src, size); });
}
BENCHMARK(host_memcpy)->Apply(on_heap)->Args({kMiB, 1});

void host_ptrkind_copy(benchmark::State &state) {
  copy_on_host(state,
               [](void *dst, const void *src, size_t size) { ptrkind_copy(dst, src, size); });
}
BENCHMARK(host_ptrkind_copy)->Apply(on_heap)->Args({kMiB, 1});

// The same with no driver call.
void host_ptrkind_copy_tracked(benchmark::State &state) {
  const Buffer &buffers = buffers_for(true);
  const auto tracked = ptrkind::track(buffers.data(), buffers.size());
  if (!tracked) state.SkipWithError("tracking failed");
  host_ptrkind_copy(state);
}
BENCHMARK(host_ptrkind_copy_tracked)->Args({kMiB, 1});

template <class Copy>
__attribute__((noinline)) double time_batch(void *dst, const void *src, size_t size,
                                            const Copy &copy) {
  const int count = size < kMiB ? 2000 : 4;
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < count; ++i) {
    benchmark::DoNotOptimize(size);
    copy(dst, src, size);
    benchmark::ClobberMemory();
  }
  return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start)
             .count() /
         count;
}

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

// Short batches take turns, so that a change in the machine's speed hits both alike.
void paired_under_the_watch(benchmark::State &state) {
  if (ptrkind_watch() != PTRKIND_OK) return state.SkipWithError("the watch did not start");
  const auto size = static_cast<size_t>(state.range(0));
  const Buffer &buffers = buffers_for(state.range(1) != 0);
  void *src = buffers.data();
  void *dst = buffers.at(size < kMiB ? 2048 : kMiB);
  std::memset(buffers.data(), 1, buffers.size());
  std::vector<double> bare;
  std::vector<double> added;
  const auto time_bare = [&] {
    return time_batch(dst, src, size, [](auto... all) { std::memcpy(all...); });
  };
  const auto time_ours = [&] {
    return time_batch(dst, src, size, [](auto... all) { ptrkind_copy(all...); });
  };
  time_ours();
  const Meter meter(Vendor::cuda);
  for ([[maybe_unused]] auto iteration : state) {
    const double before = time_bare();
    const double ours = (time_ours() + time_ours()) / 2;
    bare.push_back((before + time_bare()) / 2);
    added.push_back(ours - bare.back());
  }
  if (meter.read().calls != 0) state.SkipWithError("a driver was asked");
  ptrkind_unwatch();
  state.counters["memcpy_ns"] = median(bare);
  state.counters["added_ns"] = median(added);
  state.counters["added_percent"] = 100 * median(added) / median(bare);
}
BENCHMARK(paired_under_the_watch)->Apply(on_heap)->Apply(on_mapping)->Iterations(3001);

// What `work` asks of the driver once it is warm.
template <class Work>
void count_when_warm(benchmark::State &state, const Work &work) {
  work();
  const Meter meter(Vendor::cuda);
  for ([[maybe_unused]] auto iteration : state) work();
  const ptrkind_emulator_counters used = meter.read();
  state.counters["pins"] = static_cast<double>(used.pin_calls);
  state.counters["allocations"] = static_cast<double>(used.allocations);
  state.counters["new_streams_and_events"] = static_cast<double>(used.resources_live);
  state.counters["driver_calls"] = {static_cast<double>(used.calls),
                                    benchmark::Counter::kAvgIterations};
}

enum class Way { blocking, started, started_with_attrs };

// From a device to pageable memory.
void device_copy(benchmark::State &state, Way way) {
  const Buffer device(Vendor::cuda, Memory::device, kMiB);
  void *host = buffers_for(true).data();
  ptrkind::copy_options options;
  if (way == Way::started_with_attrs)
    options = {{}, {}, buffers_for(true).truth().attr, device.truth().attr};
  count_when_warm(state, [&] {
    const ptrkind::status result =
        way == Way::blocking ? ptrkind::copy(host, device.data(), kMiB)
                             : ptrkind::copy_start(host, device.data(), kMiB, options)->wait();
    if (result != ptrkind::status::ok) state.SkipWithError("the copy failed");
  });
}
BENCHMARK_CAPTURE(device_copy, blocking, Way::blocking);
BENCHMARK_CAPTURE(device_copy, started, Way::started);
BENCHMARK_CAPTURE(device_copy, started_with_attrs, Way::started_with_attrs);

// A reduction's round trip: into a view on the host, and back.
void steady_staging(benchmark::State &state) {
  const Buffer device(Vendor::cuda, Memory::device, static_cast<size_t>(state.range(0)));
  std::set<void *> addresses;
  const auto round_trip = [&] {
    auto view = ptrkind::make_available(device.data(), device.size(), {}, ptrkind::use::read_write);
    if (!view || view->write_back() != ptrkind::status::ok) state.SkipWithError("staging failed");
    addresses.insert(view->data());
  };
  count_when_warm(state, round_trip);
  state.counters["bounce_buffers"] = static_cast<double>(addresses.size());
}
BENCHMARK(steady_staging)->Arg(8)->Arg(kMiB);

void two_gib_between_vendors(benchmark::State &state) {
  const Buffer src(Vendor::cuda, Memory::device, 2048 * kMiB);
  const Buffer dst(Vendor::hip7, Memory::device, src.size());
  ptrkind_trim();
  const Meter meter(Vendor::cuda);
  for ([[maybe_unused]] auto iteration : state) {
    if (ptrkind_copy(dst.data(), src.data(), src.size()) != PTRKIND_OK) {
      state.SkipWithError("the copy failed");
    }
  }
  state.counters["bounce_MiB"] = static_cast<double>(meter.read().pinned_bytes_live) / kMiB;
}
BENCHMARK(two_gib_between_vendors)->Iterations(1)->Unit(benchmark::kMillisecond);

}  // namespace
