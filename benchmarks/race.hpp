// Runs contestants under Google Benchmark, interleaved, and keeps each one's typical time.
#pragma once

#include <benchmark/benchmark.h>

#include <functional>
#include <map>
#include <string>
#include <vector>

namespace bench {

void prepare_races(char *program);

// For `enter`.
void enter_passes(const std::string &name, size_t count, const std::function<size_t()> &one_pass,
                  int threads, const std::function<void()> &alongside);

// Times is_right(item) over all the items. A wrong answer ends the program. `alongside`, if
// given, is called again and again on another thread meanwhile.
template <class Item, class IsRight>
void enter(const std::string &name, const std::vector<Item> &items, IsRight is_right,
           int threads = 1, const std::function<void()> &alongside = {}) {
  const auto one_pass = [&items, is_right] {
    size_t right = 0;
    for (const Item &item : items) right += static_cast<size_t>(is_right(item));
    return right;
  };
  enter_passes(name, items.size(), one_pass, threads, alongside);
}

// Runs all that have entered. Nanoseconds for one item, on the slowest thread.
std::map<std::string, double> race();

}  // namespace bench
