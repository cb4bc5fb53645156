#include "table/writing.hpp"

#include <atomic>

#include "os/base.hpp"
#include "table/releases.hpp"

namespace ptrkind::table {
namespace {

// The fork may be waiting for a lock that the tracking thread holds, so this wait has a limit.
constexpr long kForkPatience = 20;

os::Mutex writers_lock;
std::atomic<pid_t> forking_process{0};
std::atomic<bool> is_tracking{false};
bool inherited_half_a_change = false;
std::atomic<unsigned> announcements{0};  // under way
PTRKIND_DETAIL_PER_THREAD unsigned own_announcements = 0;
PTRKIND_DETAIL_PER_THREAD std::atomic<bool> thread_is_writing{false};

}  // namespace

void Writing::announce(os::Span span, const ptrkind_allocation &facts) {
  if (!has_subscribers()) return;
  ++announcements;
  ++own_announcements;
  leave();
  announce_release(span, facts);
  if (purpose_ == learning) purpose_ = forgetting;
  enter();
  --own_announcements;
  --announcements;
}

void Writing::enter() {
  const pid_t forking = forking_process;
  if (thread_is_writing || inherited_half_a_change || (forking != 0 && forking != getpid())) return;
  if (forking != 0 && purpose_ == tracking) {
    os::wait_until([] { return !is_forking(); }, kForkPatience);
  }
  thread_is_writing.store(true, std::memory_order_relaxed);
  writers_lock.lock();
  has_entered_ = true;
  if (purpose_ == learning && is_learning_held_up()) return leave();
  if (purpose_ == tracking && forking == 0 && is_forking()) {  // It began while we were waiting.
    leave();
    return enter();
  }
  is_tracking.store(purpose_ == tracking, std::memory_order_relaxed);
  std::atomic_signal_fence(std::memory_order_seq_cst);
}

void Writing::leave() {
  if (!has_entered_) return;
  is_tracking.store(false, std::memory_order_release);
  writers_lock.unlock();
  has_entered_ = false;
  thread_is_writing.store(false, std::memory_order_relaxed);
}

bool is_learning_held_up() { return is_forking() || announcements != 0; }

bool is_announcing() { return own_announcements != 0; }

void begin_fork() {
  const Writing writing(Writing::forgetting);
  forking_process = getpid();
}

void end_fork(bool in_child) {
  if (in_child) {
    // Readers can use a change that is half made, but writers cannot go on from it.
    inherited_half_a_change |= is_tracking;
    announcements = own_announcements;
    writers_lock.reset_in_child();
    reset_releases_in_child();
  }
  forking_process = 0;
}

bool is_forking() { return forking_process != 0; }

}  // namespace ptrkind::table
