// ptrkind_copy against memcpy, and what staging asks of a driver. The emulated CUDA driver is
// active throughout, so no copy takes the shortcut for a process without a vendor runtime. The
// times of the staging benchmarks are an emulator's: only their counters say anything about
// ptrkind.
#include <benchmark/benchmark.h>

#include <cstring>
#include <set>

#include <ptrkind/interop/ucm.h>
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
BENCHMARK(host_memcpy)->Apply(on_heap)->Apply(on_mapping);

void host_ptrkind_copy(benchmark::State &state) {
  copy_on_host(state,
               [](void *dst, const void *src, size_t size) { ptrkind_copy(dst, src, size); });
}
BENCHMARK(host_ptrkind_copy)->Apply(on_heap)->Args({kMiB, 1});

void host_ptrkind_copy_watched(benchmark::State &state) {
  if (ptrkind_ucm_watch() != PTRKIND_OK) return state.SkipWithError("UCM cannot watch");
  host_ptrkind_copy(state);
  if (!ptrkind_detail_surely_cpu(buffers_for(true).data()))
    state.SkipWithError("nothing was learnt");
  ptrkind_ucm_unwatch();
}
BENCHMARK(host_ptrkind_copy_watched)->Apply(on_mapping);

// The same with no driver call.
void host_ptrkind_copy_tracked(benchmark::State &state) {
  const Buffer &buffers = buffers_for(true);
  const auto tracked = ptrkind::track(buffers.data(), buffers.size());
  if (!tracked) state.SkipWithError("tracking failed");
  host_ptrkind_copy(state);
}
BENCHMARK(host_ptrkind_copy_tracked)->Args({kMiB, 1});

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
