// Copies between a GPU and pageable memory, beside the driver's own blocking copy.
// Usage: gpu_copy_benchmark <cuda|hip5|hip6|hip7> [emulated]
// An emulator only shows that the program works: its times say nothing about a driver.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <functional>
#include <vector>

#include <ptrkind/testing/buffer.hpp>
#include <ptrkind/transfer.hpp>

namespace {

using namespace ptrkind::testing;
using Clock = std::chrono::steady_clock;
using Times = std::vector<double>;

constexpr size_t kMiB = size_t{1} << 20;

template <class Work>
double microseconds_of(const Work &work) {
  const Clock::time_point start = Clock::now();
  work();
  return std::chrono::duration<double, std::micro>(Clock::now() - start).count();
}

double quantile(Times times, double share) {
  std::sort(times.begin(), times.end());
  return times[static_cast<size_t>(share * static_cast<double>(times.size() - 1))];
}

void require(ptrkind::status result) {
  if (result != ptrkind::status::ok) throw Error(ptrkind::text(result));
}

ptrkind::policy under(ptrkind::ordering ordering) {
  ptrkind::policy rules;
  rules.ordering = ordering;
  return rules;
}

class Gpu {
 public:
  Gpu(Vendor vendor, Source source) : driver_(Driver::start(vendor, source)) {
    if (is_cuda()) driver_.check("cuCtxSetCurrent", driver_.context(0));
  }

  [[nodiscard]] Vendor vendor() const { return driver_.vendor(); }

  // These two may return before their bytes have arrived.

  void copy(void *dst, const void *src, size_t size) const {
    constexpr int kInferDirection = 4;
    if (is_cuda()) return driver_.check("cuMemcpy", dst, src, size);
    driver_.check("hipMemcpy", dst, src, size, kInferDirection);
  }

  void fill(const Buffer &device, uint8_t value) const {
    driver_.check(is_cuda() ? "cuMemsetD8_v2" : "hipMemset", device.data(), value, device.size());
  }

  void synchronize() const {
    driver_.check(is_cuda() ? "cuStreamSynchronize" : "hipStreamSynchronize", nullptr);
  }

 private:
  [[nodiscard]] bool is_cuda() const { return vendor() == Vendor::cuda; }

  Driver &driver_;
};

// The start counts as a poll.
void copy_by_polls(void *dst, const void *src, size_t size, Times &polls) {
  ptrkind::result<ptrkind::request> started;
  polls.push_back(microseconds_of([&] { started = ptrkind::copy_start(dst, src, size); }));
  require(started.status);
  for (ptrkind::result<bool> tested{}; !tested.value; require(tested.status)) {
    polls.push_back(microseconds_of([&] { tested = started->test(); }));
  }
}

// The four ways take turns, so that a change in the machine's speed hits them alike.
void compare(const Gpu &gpu, size_t size, bool is_to_host, int rounds) {
  Buffer device(gpu.vendor(), Memory::device, size);
  Buffer host(gpu.vendor(), Memory::mapped, size);
  Buffer &dst = is_to_host ? host : device;
  Buffer &src = is_to_host ? device : host;
  const std::vector<uint8_t> bytes = pattern(size);
  src.write(bytes);

  Times polls;
  const auto blocking = [&](ptrkind::ordering ordering) {
    require(ptrkind::copy(dst.data(), src.data(), size, under(ordering)));
  };
  const std::function<void()> ways[] = {
      [&] {
        gpu.copy(dst.data(), src.data(), size);
        if (!is_to_host) gpu.synchronize();
      },
      [&] { blocking(ptrkind::ordering::automatic); }, [&] { blocking(ptrkind::ordering::none); },
      [&] { copy_by_polls(dst.data(), src.data(), size, polls); }};
  for (const auto &way : ways) {  // This also warms each up.
    dst.write(std::vector<uint8_t>(size));
    way();
    if (dst.read() != bytes) throw Error("a copy gave wrong bytes");
  }

  polls.clear();
  Times times[std::size(ways)];
  for (int round = 0; round < rounds; ++round) {
    for (size_t way = 0; way < std::size(ways); ++way) {
      times[way].push_back(microseconds_of(ways[way]));
    }
  }
  const double driver = quantile(times[0], 0.5);
  printf("| %s | %zu | %.1f | %.2f | %.2f | %.2f | %.1f | %.1f |\n", is_to_host ? "host" : "device",
         size, driver, quantile(times[1], 0.5) / driver, quantile(times[2], 0.5) / driver,
         quantile(times[3], 0.5) / driver, quantile(polls, 0.99), quantile(polls, 1));
}

// Reads the last byte of 1 MiB right after a blocking vendor call has written it.
int count_old_bytes(const Gpu &gpu, bool is_fill, ptrkind::ordering ordering, int rounds) {
  const Buffer device(gpu.vendor(), Memory::device, kMiB);
  std::vector<uint8_t> bytes(kMiB);
  int count = 0;
  for (int round = 1; round <= rounds; ++round) {
    const auto value = static_cast<uint8_t>(round);
    std::fill(bytes.begin(), bytes.end(), value);
    if (is_fill) gpu.fill(device, value);
    if (!is_fill) gpu.copy(device.data(), bytes.data(), kMiB);
    uint8_t seen = 0;
    require(ptrkind::copy(&seen, device.at(kMiB - 1), 1, under(ordering)));
    count += seen != value ? 1 : 0;
    gpu.synchronize();
  }
  return count;
}

// False if a policy that waits gave old bytes.
bool run(Vendor vendor, Source source) {
  const Gpu gpu(vendor, source);
  const bool is_real = source == Source::real;
  puts(is_real ? "On the real driver." : "On an EMULATOR: the times mean nothing.");
  puts(
      "\nMedians, as ratios to the driver's copy.\n\n"
      "| To | Bytes | Driver, us | Blocking | With no wait | Polled | Poll, 99%, us | Longest |\n"
      "|---|--:|--:|--:|--:|--:|--:|--:|");
  for (const bool is_to_host : {true, false}) {
    for (const size_t size : {size_t{8}, kMiB, 16 * kMiB, 256 * kMiB}) {
      if (is_real || size <= 16 * kMiB)
        compare(gpu, size, is_to_host, is_real && size <= kMiB ? 501 : 11);
    }
  }

  constexpr int kRounds = 200;
  printf("\nOld bytes in %d rounds.\n\n| Ordering | After a copy | After a fill |\n|---|--:|--:|\n",
         kRounds);
  bool is_right = true;
  for (const auto ordering :
       {ptrkind::ordering::automatic, ptrkind::ordering::full, ptrkind::ordering::none}) {
    const int after_copy = count_old_bytes(gpu, false, ordering, kRounds);
    const int after_fill = count_old_bytes(gpu, true, ordering, kRounds);
    printf("| %s | %d | %d |\n", name(ordering), after_copy, after_fill);
    is_right = is_right && (ordering == ptrkind::ordering::none || after_copy + after_fill == 0);
  }
  return is_right;
}

}  // namespace

int main(int argc, char **argv) try {
  const bool is_emulated = argc == 3 && strcmp(argv[2], "emulated") == 0;
  for (const Vendor vendor : {Vendor::cuda, Vendor::hip5, Vendor::hip6, Vendor::hip7}) {
    if ((argc == 2 || is_emulated) && strcmp(argv[1], name_of(vendor)) == 0) {
      return run(vendor, is_emulated ? Source::emulated : Source::real) ? 0 : 1;
    }
  }
  fputs("Usage: gpu_copy_benchmark <cuda|hip5|hip6|hip7> [emulated]\n", stderr);
  return 2;
} catch (const std::exception &error) {
  fprintf(stderr, "gpu_copy_benchmark: %s\n", error.what());
  return 1;
}
