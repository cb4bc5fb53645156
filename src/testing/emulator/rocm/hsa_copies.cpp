// HSA's copies and fills, and the signals that order them.
#include <map>
#include <utility>

#include "testing/emulator/rocm/hsa.hpp"

namespace ptrkind::emulator::hsa {
namespace {

using SignalHandle = uint64_t;

// HSA's signals count down, and copies wait for zero.
struct Countdown {
  int64_t value = 0;
  Signal is_zero = Signal::create();

  void set(int64_t new_value) {
    value = new_value;
    value == 0 ? raise(is_zero) : lower(is_zero);
  }
};

std::map<SignalHandle, std::shared_ptr<Countdown>> &countdowns() {
  static auto *const live = new std::map<SignalHandle, std::shared_ptr<Countdown>>;
  return *live;
}

std::shared_ptr<Countdown> find_countdown(SignalHandle signal) {
  const auto found = countdowns().find(signal);
  return found == countdowns().end() ? nullptr : found->second;
}

// Copies belong to no stream, so each gets a queue of its own in this context.
uint64_t context_of_copies() {
  static const uint64_t serial = next_serial();
  return serial;
}

int check_copy(const void *dst, const void *src, size_t size) {
  if (in_state(kHsa, PTRKIND_EMULATOR_STICKY_ERROR)) return kError;
  return succeeds_if(driver_can_copy(kHsa, to_address(dst), size) &&
                     driver_can_copy(kHsa, to_address(src), size));
}

}  // namespace

extern "C" {

int hsa_signal_create(int64_t value, uint32_t consumer_count, const Agent *consumers,
                      SignalHandle *out) {
  return kernel_call(__func__, [&] {
    if (out == nullptr || (consumer_count != 0 && consumers == nullptr)) return kInvalidArgument;
    *out = next_serial();
    (countdowns()[*out] = std::make_shared<Countdown>())->set(value);
    return kSuccess;
  });
}

int hsa_signal_destroy(SignalHandle signal) {
  const auto destroy = [&] { return countdowns().erase(signal) != 0 ? kSuccess : kInvalidSignal; };
  return query_call(__func__, destroy, Effect::kReleases);
}

// These two cannot fail. A signal that does not exist, which would crash the original, reads as -1.
int64_t hsa_signal_load_scacquire(SignalHandle signal) {
  const Lock lock;
  poll(unfinished_in(context_of_copies()));
  const auto countdown = find_countdown(signal);
  return countdown == nullptr ? -1 : countdown->value;
}

void hsa_signal_store_screlease(SignalHandle signal, int64_t value) {
  const Lock lock;
  if (const auto countdown = find_countdown(signal)) countdown->set(value);
}

int hsa_memory_copy(void *dst, const void *src, size_t size) {
  return kernel_call(__func__, [&] {
    if (const int error = check_copy(dst, src, size)) return error;
    ++counters_of(kHsa).copies;
    move_bytes(to_address(dst), to_address(src), size);
    return kSuccess;
  });
}

int hsa_amd_memory_async_copy(void *dst, Agent dst_agent, const void *src, Agent src_agent,
                              size_t size, uint32_t awaited_count, const SignalHandle *awaited,
                              SignalHandle completion) {
  return kernel_call(__func__, [&] {
    if (dst == nullptr || src == nullptr || (awaited_count == 0) != (awaited == nullptr)) {
      return kInvalidArgument;
    }
    if (!is_agent(dst_agent) || !is_agent(src_agent)) return kInvalidAgent;
    std::vector<Work> steps(awaited_count);
    for (size_t i = 0; i < awaited_count; ++i) {
      const auto countdown = find_countdown(awaited[i]);
      if (countdown == nullptr) return kInvalidSignal;
      steps[i].awaits = countdown->is_zero;
    }
    const auto done = find_countdown(completion);
    if (done == nullptr) return kInvalidSignal;
    if (size == 0) return kSuccess;  // and the signal stays as it is
    if (const int error = check_copy(dst, src, size)) return error;

    Work &copy = steps.emplace_back(copy_work({to_address(dst)}, {to_address(src)}, {size}));
    copy.action = [move = std::move(copy.action), done] {
      move();
      done->set(done->value - 1);
    };
    const Queue queue{kHsa, 0, context_of_copies(), next_serial()};
    for (Work &step : steps) submit(queue, std::move(step));
    return kSuccess;
  });
}

// `count` is in words of four bytes.
int hsa_amd_memory_fill(void *ptr, uint32_t value, size_t count) {
  return kernel_call(__func__, [&] {
    const uintptr_t address = to_address(ptr);
    if (address == 0 || address % sizeof value != 0) return kInvalidArgument;
    if (count == 0) return kSuccess;
    if (find(kHsa, address) == nullptr || count > SIZE_MAX / sizeof value ||
        !is_valid_range(address, count * sizeof value)) {
      return kInvalidAllocation;
    }
    fill_work({address}, &value, sizeof value, {count * sizeof value}).action();
    return kSuccess;
  });
}

}  // extern "C"
}  // namespace ptrkind::emulator::hsa
