#include "query/fork.hpp"

#include "query/roster.hpp"
#include "query/shortcuts.hpp"
#include "track/tracker.hpp"

namespace ptrkind::core {
namespace {

unsigned live_at_fork = 0;  // guarded by state_mutex
std::atomic<bool> is_watching{false};

// A vendor whose state is undetermined counts as live.
unsigned live_vendors() {
  const os::KeepErrno keep_errno;
  const Roster roster = refresh_roster(false);
  unsigned live = 0;
  for (const Vendor &vendor : kVendors) {
    const bool is_bound = (roster.to_ask() & bit_of(vendor.id)) != 0;
    if ((is_bound && !vendor.backend->is_idle()) ||
        roster.flaw(vendor.id) == PTRKIND_ERROR_LOADER_BUSY) {
      live |= bit_of(vendor.id);
    }
  }
  return live;
}

void before_fork() {
  const unsigned live = live_vendors();
  table::before_fork();
  state_mutex.lock();
  live_at_fork = live;
}

void in_parent() {
  state_mutex.unlock();
  table::after_fork_in_parent();
}

void in_child() {
  inherit_vendors(live_at_fork);
  state_mutex.unlock();
  table::after_fork_in_child(live_at_fork != 0);
}

__attribute__((constructor(101))) void watch_forks_at_load() { watch_forks(); }

}  // namespace

void watch_forks() {
  if (!is_watching && !is_watching.exchange(true)) pthread_atfork(before_fork, in_parent, in_child);
}

}  // namespace ptrkind::core
