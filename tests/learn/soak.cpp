// learn_soak [steps]
//
// Threads allocate, query and free under a source, and a freed address comes back at once as
// another kind. One more thread asks about their pointers even while they are being freed, which is
// what could plant a stale answer. A step is one checked query of a live buffer.
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <thread>

#include <ptrkind/ptrkind.h>
#include <ptrkind/testing/buffer.hpp>

namespace ptrkind::testing {
namespace {

constexpr size_t kOwners = 3;
constexpr size_t kStepsPerBuffer = 100;

std::atomic<int64_t> steps_left{0};
std::atomic<uint64_t> buffers{0};
std::array<std::atomic<const void *>, kOwners> shown{};

bool is_right(const Buffer &buffer, const void *ptr, uint64_t form) {
  const ptrkind_attr truth = buffer.truth().attr;
  ptrkind_attr attr;
  switch (form % 4) {
    case 0: return ptrkind_is_host(ptr) == ptrkind_attr_is_host(truth);
    case 1: return ptrkind_is_device(ptr) == ptrkind_attr_is_device(truth);
    case 2: return ptrkind_is_cpu_accessible(ptr) == ptrkind_attr_is_cpu_accessible(truth);
    default:
      return ptrkind_query_coarse(ptr, &attr) == PTRKIND_OK &&
             ptrkind_attr_domain(attr) == ptrkind_attr_domain(truth) &&
             (!ptrkind_attr_is_device(truth) || ptrkind_attr_equal(attr, truth));
  }
}

void own(size_t index) {
  // ROCm's frees are left to HSA's callback.
  const MemoryCase cases[] = {{Vendor::cuda, Memory::device}, {Vendor::hip7, Memory::device},
                              {Vendor::cuda, Memory::device}, {Vendor::hip7, Memory::device},
                              {Vendor::cuda, Memory::pinned}, {Vendor::host, Memory::mapped}};
  std::mt19937_64 random(index);
  while (steps_left.fetch_sub(kStepsPerBuffer) > 0) {
    const MemoryCase memory_case = cases[random() % std::size(cases)];
    const Buffer buffer(memory_case, 1 + random() % 12000,
                        memory_case.vendor == Vendor::host ? 0 : random() % 2 != 0);
    ptrkind_invalidate(buffer.data(), buffer.size());
    shown[index] = buffer.data();
    for (size_t step = 0; step < kStepsPerBuffer; ++step) {
      const uint64_t draw = random();
      if (is_right(buffer, buffer.at((draw >> 2) % buffer.size()), draw)) continue;
      fprintf(stderr, "learn_soak: a stale answer for %s\n", name_of(memory_case).c_str());
      _exit(1);
    }
    ++buffers;
    if (memory_case.vendor != Vendor::hip7) ptrkind_invalidate(buffer.data(), buffer.size());
  }
}

}  // namespace
}  // namespace ptrkind::testing

int main(int argc, char **argv) {
  using namespace ptrkind::testing;
  char *rest = nullptr;
  const int64_t steps = argc == 2 ? strtoll(argv[1], &rest, 10) : 100000000;
  if (argc > 2 || steps <= 0 || (rest != nullptr && *rest != '\0')) {
    fputs("usage: learn_soak [steps], a positive number\n", stderr);
    return 2;
  }
  steps_left = steps;
  Driver::start(Vendor::cuda);
  Driver::start(Vendor::hip7);
  ptrkind_start_source(PTRKIND_EVENTS_MAPPINGS | PTRKIND_EVENTS_CUDA | PTRKIND_EVENTS_FROM_DRIVERS);
  static std::atomic<uint64_t> endings{0};
  ptrkind_subscribe([](const void *, size_t, const ptrkind_allocation *, void *) { ++endings; },
                    nullptr);
  std::vector<std::thread> owners;
  for (size_t index = 0; index < kOwners; ++index) owners.emplace_back(own, index);
  while (steps_left > 0) {
    for (const std::atomic<const void *> &ptr : shown) ptrkind_is_device(ptr);
  }
  for (std::thread &owner : owners) owner.join();
  printf("%ld steps on %lu buffers; %lu learnt answers ended; none was stale\n", steps,
         buffers.load(), endings.load());
  return endings > buffers / 2 ? 0 : 1;
}
