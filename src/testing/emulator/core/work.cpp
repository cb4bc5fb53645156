#include "testing/emulator/core/work.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <thread>
#include <utility>

#include "testing/emulator/core/memory.hpp"

namespace ptrkind::emulator {
namespace {

// Another process raises a signal without telling this one.
constexpr auto kSharedSignalPeriod = std::chrono::microseconds(100);

using QueueKey = std::pair<uint64_t, uint64_t>;  // the context first
QueueKey key_of(const Queue &queue) { return {queue.context, queue.id}; }

struct Task {
  Queue queue;
  Work work;
  Tickets after;
  bool was_polled = false;
  bool has_thread = false;
};

struct HeldMemory {
  uintptr_t base;
  size_t size;
  Signal until;
};

struct Schedule {
  std::vector<HeldMemory> held;
  std::map<Ticket, Task> unfinished;
  std::map<QueueKey, Ticket> tails;  // of the queues that are busy
  std::set<Ticket> wanted;
  Tickets overdue;  // wanted as soon as anything else is
  Ticket last = 0;
  bool is_advancing = false;
};

Schedule &schedule() {
  static auto *const instance = new Schedule;
  return *instance;
}

thread_local bool in_host_function = false;

Task *find_task(Ticket ticket) {
  const auto entry = schedule().unfinished.find(ticket);
  return entry == schedule().unfinished.end() ? nullptr : &entry->second;
}

template <typename Predicate>
Tickets tasks_where(Predicate selects) {
  Tickets tickets;
  for (const auto &[ticket, task] : schedule().unfinished) {
    if (selects(task)) tickets.push_back(ticket);
  }
  return tickets;
}

template <typename Predicate>
Tickets tails_where(uint64_t context, Predicate selects) {
  Tickets tickets;
  const auto &tails = schedule().tails;
  for (auto tail = tails.lower_bound({context, 0});
       tail != tails.end() && tail->first.first == context; ++tail) {
    if (selects(find_task(tail->second)->queue)) tickets.push_back(tail->second);
  }
  return tickets;
}

// True if something was not wanted before.
bool want(Tickets tickets) {
  const size_t count = schedule().wanted.size();
  while (!tickets.empty()) {
    const Ticket ticket = tickets.back();
    tickets.pop_back();
    const Task *task = find_task(ticket);
    if (task == nullptr || !schedule().wanted.insert(ticket).second) continue;
    tickets.insert(tickets.end(), task->after.begin(), task->after.end());
    const Tickets overdue = std::exchange(schedule().overdue, {});
    tickets.insert(tickets.end(), overdue.begin(), overdue.end());
  }
  return schedule().wanted.size() != count;
}

void set_level(const Signal &signal) {
  if (!signal.is_up()) *signal.counter = signal.level;
}

void finish(Ticket ticket) {
  const auto node = schedule().unfinished.extract(ticket);
  const Task &task = node.mapped();
  schedule().wanted.erase(ticket);
  const auto tail = schedule().tails.find(key_of(task.queue));
  if (tail->second == ticket) schedule().tails.erase(tail);
  if (task.work.is_copy) --counters_of(task.queue.driver).copies_pending;
  set_level(task.work.raises);
  announce_change();
}

void advance();

void run_host_function(Ticket ticket, const std::function<void()> &action) {
  in_host_function = true;
  action();
  const Lock lock;
  finish(ticket);
  advance();
}

void watch_shared_signal(Ticket ticket) {
  const Lock lock;
  Task &task = *find_task(ticket);  // which stays, as long as it has a thread
  while (!task.work.awaits.is_up()) wait_for_change(Clock::now() + kSharedSignalPeriod);
  task.work.awaits = {};
  task.has_thread = false;
  advance();
}

// True if it may have made way for an earlier task.
bool try_to_run(Ticket ticket) {
  Task &task = *find_task(ticket);
  if (task.has_thread || !are_done(task.after)) return false;
  if (!task.work.awaits.is_up()) {
    task.has_thread = task.work.awaits.is_shared;
    if (task.has_thread) std::thread(watch_shared_signal, ticket).detach();
    return want(unfinished_raisers(task.work.awaits));
  }
  if (task.work.is_host_function) {
    task.has_thread = true;
    std::thread(run_host_function, ticket, std::move(task.work.action)).detach();
    return false;
  }
  if (task.work.action) task.work.action();
  finish(ticket);
  return true;
}

void advance() {
  Schedule &self = schedule();
  if (std::exchange(self.is_advancing, true)) return;  // an action has freed memory
  for (bool moved = true; moved;) {
    moved = false;
    for (auto next = self.wanted.begin(); next != self.wanted.end();) {
      const Ticket ticket = *next;
      moved |= try_to_run(ticket);
      next = self.wanted.upper_bound(ticket);
    }
  }
  self.is_advancing = false;
}

void hasten(Tickets tickets) {
  want(std::move(tickets));
  advance();
}

bool touches(const Work &work, uintptr_t base, size_t size) {
  return std::any_of(std::begin(work.touches), std::end(work.touches),
                     [&](uintptr_t address) { return address - base < size; });
}

bool other_processes_see(const Queue &queue, const Work &work) {
  return work.raises.is_shared || work.awaits.is_shared ||
         std::any_of(std::begin(work.touches), std::end(work.touches), [&](uintptr_t address) {
           const Allocation *allocation = find(queue.driver, address);
           return allocation != nullptr && allocation->is_shared();
         });
}

}  // namespace

Queue queue_of(const Resource &stream) {
  const bool blocks = (stream.flags & kBlockingQueue) != 0;
  return {stream.driver, stream.device, stream.context_serial, stream.serial,
          blocks ? Queue::Kind::kBlocking : Queue::Kind::kIndependent};
}

Queue legacy_queue_of(const Resource &context) {
  return {context.driver, context.device, context.serial, 0, Queue::Kind::kLegacy};
}

Ticket submit(const Queue &queue, Work work, Ticket also_after) {
  Tickets after = unfinished_on(queue);
  if (queue.kind == Queue::Kind::kBlocking) {
    const auto legacy = schedule().tails.find({queue.context, 0});
    if (legacy != schedule().tails.end()) after.push_back(legacy->second);
  }
  after.push_back(also_after);
  if (work.is_copy) {
    ++counters_of(queue.driver).copies;
    ++counters_of(queue.driver).copies_pending;
  }
  for (const HeldMemory &held : schedule().held) {
    if (!held.until.is_up() && touches(work, held.base, held.size)) work.awaits = held.until;
  }
  const bool is_urgent = work.is_host_function || other_processes_see(queue, work);
  const Start start = is_urgent ? Start::kAtOnce : work.start;
  const Ticket ticket = ++schedule().last;
  if (work.outlasts_blocking_call && switches().blocking_writes_come_first) {
    schedule().overdue.push_back(ticket);
  }
  schedule().unfinished.emplace(ticket, Task{queue, std::move(work), std::move(after)});
  schedule().tails[key_of(queue)] = ticket;
  if (start == Start::kAtOnce) want({ticket});
  advance();  // something may have been waiting for a signal that this raises
  announce_change();
  return ticket;
}

Tickets unfinished_on(const Queue &queue) {
  return tails_where(queue.context, [&](const Queue &other) {
    return other.id == queue.id ||
           (queue.kind == Queue::Kind::kLegacy && other.kind == Queue::Kind::kBlocking);
  });
}

Tickets unfinished_in(uint64_t context) {
  return tails_where(context, [](const Queue & /*queue*/) { return true; });
}

Tickets unfinished_raisers(const Signal &signal) {
  return tasks_where([&](const Task &task) { return task.work.raises.counter == signal.counter; });
}

Tickets left_by_blocking_calls(uintptr_t base, size_t size) {
  return tasks_where([&](const Task &task) {
    return task.work.outlasts_blocking_call && touches(task.work, base, size);
  });
}

bool are_done(const Tickets &tickets) {
  return std::all_of(tickets.begin(), tickets.end(),
                     [](Ticket ticket) { return find_task(ticket) == nullptr; });
}

bool poll(const Tickets &tickets) {
  for (const Ticket ticket : tickets) {
    Task *task = find_task(ticket);
    if (task != nullptr && std::exchange(task->was_polled, true)) want({ticket});
  }
  advance();
  return are_done(tickets);
}

bool wait_for(const Tickets &tickets, Clock::time_point deadline) {
  hasten(tickets);
  while (!are_done(tickets)) {
    if (Clock::now() >= deadline) return false;
    wait_for_change(deadline);
  }
  return true;
}

bool wait_for(const Signal &signal, Clock::time_point deadline) {
  while (!signal.is_up()) {
    hasten(unfinished_raisers(signal));
    if (signal.is_up()) break;
    const Clock::time_point now = Clock::now();
    if (now >= deadline) return false;
    wait_for_change(signal.is_shared ? std::min(deadline, now + kSharedSignalPeriod) : deadline);
  }
  return true;
}

void hasten_all(Driver driver) {
  hasten(tasks_where(
      [&](const Task &task) { return vendor_of(task.queue.driver) == vendor_of(driver); }));
}

void hold_work_on(uintptr_t base, size_t size, const Signal &signal) {
  schedule().held.push_back({base, size, signal});
}

void lower(const Signal &signal) {
  if (!signal.is_up()) return;
  // A device would have passed these waits by now.
  for (auto &[ticket, task] : schedule().unfinished) {
    if (task.work.awaits.counter == signal.counter) task.work.awaits = {};
  }
  *signal.counter = 0;
}

void raise(const Signal &signal) {
  set_level(signal);
  advance();
  announce_change();
}

bool is_in_host_function() { return in_host_function; }

}  // namespace ptrkind::emulator
