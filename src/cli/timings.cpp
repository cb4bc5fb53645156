#include "timings.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <functional>
#include <numeric>
#include <thread>

#include <ptrkind/query.h>
#include <ptrkind/testing/buffer.hpp>

#include "vendor_numbers.hpp"

namespace ptrkind::cli {
namespace {

using testing::Driver;
using testing::Memory;

constexpr int kBatch = 256;
constexpr auto kDuration = std::chrono::milliseconds(20);

// Makes kBatch calls, so that the clock and the std::function weigh nothing.
struct Subject {
  const char *name;
  std::function<void(const void *)> run_batch;
};

template <class Call>
Subject subject(const char *name, Call call) {
  return {name, [call](const void *ptr) {
            for (int round = 0; round < kBatch; ++round) {
              asm volatile("" : "+r"(ptr) : : "memory");  // An inline query must not be hoisted.
              const int result = call(ptr);
              asm volatile("" : : "r"(result));
            }
          }};
}

// A driver's call, looked up once. `call` receives the entry point and the pointer.
template <class Call>
Subject driver_subject(const Driver &driver, const char *name, Call call) {
  return subject(
      name, [call, function = driver.find(name)](const void *ptr) { return call(function, ptr); });
}

std::vector<Subject> subjects_of(Driver &driver) {
  using Slots = std::array<std::uint64_t, 8>;
  std::vector<Subject> subjects = {
      subject("ptrkind_is_host", [](const void *ptr) { return ptrkind_is_host(ptr) ? 1 : 0; }),
      subject("ptrkind_query_attr", [](const void *ptr) {
        ptrkind_attr attr;
        return ptrkind_query_attr(ptr, &attr) == PTRKIND_OK ? int{attr.kind} : -1;
      })};
  const auto add = [&](const char *name, auto call) {
    if (driver.find(name) != nullptr) subjects.push_back(driver_subject(driver, name, call));
  };
  add("cuPointerGetAttribute", [](void *function, const void *ptr) {
    Slots out{};
    return Driver::invoke(function, out.data(), cuda_like::kPointerMemoryType, ptr);
  });
  add("cuPointerGetAttributes", [](void *function, const void *ptr) {
    std::array attributes = {cuda_like::kPointerMemoryType, cuda_like::kPointerIsManaged,
                             cuda_like::kPointerOrdinal};
    Slots out{};
    std::array<void *, attributes.size()> slots = {out.data(), &out[1], &out[2]};
    return Driver::invoke(function, attributes.size(), attributes.data(), slots.data(), ptr);
  });
  add("hsa_amd_pointer_info", [](void *function, const void *ptr) {
    hsa::PointerInfo info;
    void *const none = nullptr;
    return Driver::invoke(function, ptr, &info, none, none, none);
  });
  add("hipPointerGetAttributes", [](void *function, const void *ptr) {
    Slots out{};
    return Driver::invoke(function, out.data(), ptr);
  });
  add("zeMemGetAllocProperties", [context = driver.context(0)](void *function, const void *ptr) {
    ze::AllocationProperties properties;
    void *device = nullptr;
    return Driver::invoke(function, context, ptr, &properties, &device);
  });
  return subjects;
}

double time_on_this_thread(const Subject &subject, const void *ptr) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point start = Clock::now();
  Clock::duration elapsed{};
  double calls = 0;
  for (; elapsed < kDuration; elapsed = Clock::now() - start) {
    subject.run_batch(ptr);
    calls += kBatch;
  }
  return std::chrono::duration<double, std::nano>(elapsed).count() / calls;
}

// Always on new threads, so that the errors that HIP stores stay there.
double time_on_threads(const Subject &subject, const void *ptr, unsigned count) {
  std::atomic<unsigned> ready{0};
  std::vector<double> results(count);
  std::vector<std::thread> threads;
  threads.reserve(count);
  for (double &result : results) {
    threads.emplace_back([&, slot = &result] {
      subject.run_batch(ptr);
      for (++ready; ready < count;) std::this_thread::yield();
      *slot = time_on_this_thread(subject, ptr);
    });
  }
  for (std::thread &thread : threads) thread.join();
  return std::accumulate(results.begin(), results.end(), 0.0) / count;
}

}  // namespace

unsigned timing_threads() { return std::clamp(std::thread::hardware_concurrency(), 2U, 4U); }

std::vector<Timing> time_queries(Driver &driver) {
  std::vector<Timing> timings;
  const std::vector<Subject> subjects = subjects_of(driver);
  for (const Memory memory : {Memory::heap, Memory::mapped, Memory::device}) {
    const testing::Buffer buffer(driver.vendor(), memory);
    for (const Subject &timed : subjects) {
      timings.push_back({timed.name, name_of(memory), time_on_threads(timed, buffer.data(), 1),
                         time_on_threads(timed, buffer.data(), timing_threads())});
    }
  }
  return timings;
}

}  // namespace ptrkind::cli
