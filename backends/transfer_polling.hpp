// Waiting with no help from a driver, whose own waits have no time limit.
#pragma once

#include <sched.h>

#include <atomic>
#include <cstdlib>
#include <new>

#include "transfer_backend.hpp"

namespace ptrkind::transfer {

// Gives what `is_over` last said. Most waits take microseconds, so it spins before it sleeps.
template <class Test>
bool poll_for(long milliseconds, const Test &is_over) {
  constexpr uint64_t kSpinNanoseconds = 1000000;
  for (const uint64_t end = os::nanoseconds() + kSpinNanoseconds; os::nanoseconds() < end;) {
    if (is_over()) return true;
    sched_yield();
  }
  return os::wait_until(is_over, milliseconds);
}

template <class Test>
void poll_until(const Test &is_over) {
  constexpr long kAnHour = 3600000;
  while (!poll_for(kAnHour, is_over)) {
  }
}

// A point in a stream that a callback reports. Unlike an event, it keeps no handle of the
// application's, so the stream may be captured or destroyed meanwhile.
class CallbackMark {
 public:
  using Callback = void (*)(void *stream, int result, void *data);

  // Gives the result of `add`, which is to put the callback and its data on the stream.
  template <class Add>
  static int open(const Site &site, Ticket &ticket, int out_of_memory, const Add &add) {
    void *memory = malloc(sizeof(CallbackMark));
    if (memory == nullptr) return out_of_memory;
    auto *mark = new (memory) CallbackMark;
    if (const int code = add([](void *, int, void *data) { release(data); }, mark)) {
      free(memory);
      return code;
    }
    ticket = {site, mark};
    ticket.is_callback = true;
    return 0;
  }

  // As Operations::finish.
  static Outcome finish(Ticket &ticket, Wait wait) {
    const auto has_passed = [&] { return static_cast<CallbackMark *>(ticket.event)->users_ == 1; };
    const auto is_over = [&] { return has_passed() || os::nanoseconds() > hopeless_at_; };
    if (wait == Wait::yes) poll_until(is_over);
    if (wait == Wait::no && !is_over()) return {};
    const bool is_fine = wait == Wait::if_needed || has_passed();
    release(ticket.event);
    ticket = {};
    return {is_fine ? PTRKIND_OK : PTRKIND_ERROR_SHUT_DOWN};
  }

  // For a runtime that may be torn down at any moment from now, after which it calls nobody back.
  static void give_up_soon() {
    constexpr uint64_t kGraceNanoseconds = 2000000000;
    hopeless_at_ = os::nanoseconds() + kGraceNanoseconds;
  }

 private:
  static void release(void *mark) {
    if (--static_cast<CallbackMark *>(mark)->users_ == 0) free(mark);
  }

  static inline std::atomic<uint64_t> hopeless_at_{UINT64_MAX};
  std::atomic<int> users_{2};  // the ticket, and the callback until it has run
};

}  // namespace ptrkind::transfer
