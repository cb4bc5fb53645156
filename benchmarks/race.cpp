#include "race.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <stdexcept>
#include <thread>

namespace bench {
namespace {

constexpr int kRepetitions = 11;
constexpr double kSecondsEach = 0.03;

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
    size_t wrong = 0;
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
  std::map<std::string, double> medians;
  for (auto &[name, times] : collector.times) {
    std::sort(times.begin(), times.end());
    medians[name] = times[times.size() / 2];
  }
  return medians;
}

}  // namespace bench
