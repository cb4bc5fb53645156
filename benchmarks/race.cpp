#include "race.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <numeric>
#include <stdexcept>
#include <thread>

namespace bench {
namespace {

constexpr int kRepetitions = 100;
constexpr double kSecondsEach = 0.005;

// A shared core flips between two speeds. A median would put each contestant at one or the other,
// whereas a mean of many short, interleaved runs gives them all the same mixture.
double trimmed_mean(std::vector<double> times) {
  std::sort(times.begin(), times.end());
  const auto tenth = static_cast<std::ptrdiff_t>(times.size() / 10);
  const auto first = times.begin() + tenth;
  const auto last = times.end() - tenth;
  return std::accumulate(first, last, 0.0) / static_cast<double>(last - first);
}

class Collector : public benchmark::BenchmarkReporter {
 public:
  bool ReportContext(const Context & /*context*/) override { return true; }

  void ReportRuns(const std::vector<Run> &runs) override {
    for (const Run &run : runs) {
      if (run.run_type != Run::RT_Iteration) continue;
      if (run.counters.at("wrong") != 0) wrong = run.run_name.function_name;
      double slowest = 0;
      for (const auto &[name, value] : run.counters) slowest = std::max(slowest, value.value);
      times[run.run_name.function_name].push_back(slowest);
    }
  }

  std::map<std::string, std::vector<double>> times;
  std::string wrong;
};

}  // namespace

void prepare_races(char *program) {
  std::string interleave = "--benchmark_enable_random_interleaving=true";
  std::array<char *, 2> options{program, interleave.data()};
  int option_count = options.size();
  benchmark::Initialize(&option_count, options.data());
}

void enter_passes(const std::string &name, size_t count, const std::function<size_t()> &one_pass,
                  int threads, const std::function<void()> &alongside) {
  const auto body = [=](benchmark::State &state) {
    std::atomic<bool> done{false};
    std::thread other;
    if (alongside) {
      other = std::thread([&] {
        while (!done) alongside();
      });
    }
    size_t wrong = count - one_pass();  // untimed: the other contestants have emptied the caches
    std::chrono::duration<double, std::nano> elapsed{};
    for ([[maybe_unused]] auto pass : state) {
      const auto start = std::chrono::steady_clock::now();
      wrong += count - one_pass();
      elapsed += std::chrono::steady_clock::now() - start;
    }
    done = true;
    if (alongside) other.join();
    state.counters["wrong"] = static_cast<double>(wrong);
    state.counters["thread " + std::to_string(state.thread_index())] =
        elapsed.count() / static_cast<double>(count) / static_cast<double>(state.iterations());
  };
  benchmark::RegisterBenchmark(name.c_str(), body)
      ->Threads(threads)
      ->UseRealTime()
      ->MinTime(kSecondsEach)
      ->Repetitions(kRepetitions);
}

std::map<std::string, double> race() {
  Collector collector;
  benchmark::RunSpecifiedBenchmarks(&collector);
  benchmark::ClearRegisteredBenchmarks();
  if (!collector.wrong.empty()) throw std::runtime_error("wrong answers from " + collector.wrong);
  std::map<std::string, double> means;
  for (const auto &[name, times] : collector.times) means[name] = trimmed_mean(times);
  return means;
}

}  // namespace bench
