#include "table/write_lock.hpp"

#include <atomic>

#include "table/subscribers.hpp"

namespace ptrkind::table {
namespace {

// The fork may be waiting for a lock that the tracking thread holds, so this wait has a limit.
constexpr long kForkWaitMilliseconds = 20;

os::Mutex mutex;
std::atomic<pid_t> forking_process{0};
std::atomic<bool> is_tracking{false};
bool inherited_half_a_change = false;
std::atomic<unsigned> announcements{0};  // under way
PTRKIND_DETAIL_PER_THREAD unsigned own_announcements = 0;
PTRKIND_DETAIL_PER_THREAD std::atomic<bool> thread_is_writing{false};

}  // namespace

void WriteLock::announce(os::Span span, const ptrkind_allocation &facts) {
  if (!has_subscribers()) return;
  ++announcements;
  ++own_announcements;
  release();
  call_subscribers(span, facts);
  if (purpose_ == learning) purpose_ = forgetting;
  take();
  --own_announcements;
  --announcements;
}

void WriteLock::take() {
  const pid_t forking = forking_process;
  if (thread_is_writing || inherited_half_a_change || (forking != 0 && forking != getpid())) return;
  if (forking != 0 && purpose_ == tracking) {
    os::wait_until([] { return !is_forking(); }, kForkWaitMilliseconds);
  }
  thread_is_writing.store(true, std::memory_order_relaxed);
  mutex.lock();
  is_taken_ = true;
  if (purpose_ == learning && is_learning_refused()) return release();
  if (purpose_ == tracking && forking == 0 && is_forking()) {  // It began while we were waiting.
    release();
    return take();
  }
  is_tracking.store(purpose_ == tracking, std::memory_order_relaxed);
  std::atomic_signal_fence(std::memory_order_seq_cst);
}

void WriteLock::release() {
  if (!is_taken_) return;
  is_tracking.store(false, std::memory_order_release);
  mutex.unlock();
  is_taken_ = false;
  thread_is_writing.store(false, std::memory_order_relaxed);
}

bool is_learning_refused() { return is_forking() || announcements != 0; }

bool is_announcing() { return own_announcements != 0; }

void begin_fork() {
  const WriteLock lock(WriteLock::forgetting);
  forking_process = getpid();
}

void end_fork(bool in_child) {
  if (in_child) {
    // Readers can use a change that is half made, but writers cannot go on from it.
    inherited_half_a_change |= is_tracking;
    announcements = own_announcements;
    mutex.reset_in_child();
    reset_subscribers_in_child();
  }
  forking_process = 0;
}

bool is_forking() { return forking_process != 0; }

}  // namespace ptrkind::table
