// The order in which devices do their work, for every vendor.
//
// Work is as late as a program can tell: it runs when something waits for it, or asks about it for
// the second time. A missing synchronisation therefore shows as stale data in every run.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <vector>

#include "testing/emulator/core/resources.hpp"

namespace ptrkind::emulator {

// A counter, and the level at which it is up.
struct Signal {
  std::shared_ptr<std::atomic<uint64_t>> counter;  // null: no signal
  uint64_t level = 1;
  bool is_shared = false;  // with other processes

  static Signal create() { return {std::make_shared<std::atomic<uint64_t>>(0), 1, false}; }
  [[nodiscard]] bool is_up() const { return counter == nullptr || *counter >= level; }
};

enum class Start { kOnDemand, kAtOnce };

struct Work {
  std::function<void()> action;  // may be empty
  Start start = Start::kOnDemand;
  bool is_host_function = false;  // runs on a thread of its own, without the lock
  bool is_copy = false;
  bool outlasts_blocking_call = false;
  uintptr_t touches[2] = {};  // work on memory that other processes see starts at once
  Signal awaits;
  Signal raises;
};

// A stream, a command queue or an immediate list. Its work is done in order.
struct Queue {
  // Within a context, the legacy queue and the blocking ones wait for each other.
  enum class Kind { kIndependent, kBlocking, kLegacy };

  Driver driver{};
  int device = 0;
  uint64_t context = 0;  // serial numbers, since addresses are reused
  uint64_t id = 0;
  Kind kind = Kind::kIndependent;
};

// The queue behind a stream, a command queue or an immediate list.
Queue queue_of(const Resource &stream);
Queue legacy_queue_of(const Resource &context);
constexpr unsigned kBlockingQueue = 1U << 31;  // in such a resource's flags

using Ticket = uint64_t;  // stands for submitted work; 0 is always done
using Tickets = std::vector<Ticket>;

Ticket submit(const Queue &queue, Work work, Ticket also_after = 0);

// What is not done yet.
Tickets unfinished_on(const Queue &queue);
Tickets unfinished_in(uint64_t context);
Tickets unfinished_raisers(const Signal &signal);
Tickets left_by_blocking_calls(uintptr_t base, size_t size);  // that touch this memory
bool are_done(const Tickets &tickets);

// Never blocks, and is false the first time that it sees unfinished work.
bool poll(const Tickets &tickets);

// These give up the lock while they wait. False at the deadline.
bool wait_for(const Tickets &tickets, Clock::time_point deadline = Clock::time_point::max());
bool wait_for(const Signal &signal, Clock::time_point deadline);

// Runs all of a vendor's work, now or as soon as it can. Never blocks.
void hasten_all(Driver driver);

// Until the signal is up, work that is submitted for this memory waits, and so does its queue.
void hold_work_on(uintptr_t base, size_t size, const Signal &signal);

// On the host's behalf.
void raise(const Signal &signal);
void lower(const Signal &signal);

bool is_in_host_function();

}  // namespace ptrkind::emulator
