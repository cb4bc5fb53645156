#include "table/writing.hpp"

#include <unistd.h>

#include <atomic>

#include "os/base.hpp"
#include "table/releases.hpp"

namespace ptrkind::table {
namespace {

os::Mutex gate;
os::Mutex writer;
std::atomic<pid_t> forking_process{0};
PTRKIND_DETAIL_PER_THREAD bool thread_is_writing = false;

}  // namespace

void Writing::announce(os::Span span, const ptrkind_allocation &facts) {
  if (!has_subscribers()) return;
  leave();
  announce_release(span, facts);
  if (entry_ == if_gate_is_free) entry_ = through_gate;
  enter();
}

void Writing::enter() {
  const pid_t forking = forking_process;
  if (thread_is_writing || (forking != 0 && forking != getpid())) return;
  thread_is_writing = true;
  if (entry_ == through_gate) gate.lock();
  has_entered_ = thread_is_writing = entry_ != if_gate_is_free || gate.try_lock();
  if (has_entered_) writer.lock();
}

void Writing::leave() {
  if (!has_entered_) return;
  writer.unlock();
  if (entry_ != past_gate) gate.unlock();
  has_entered_ = thread_is_writing = false;
}

void close_gate_for_fork() {
  gate.lock();
  const Writing writing(Writing::past_gate);
  forking_process = getpid();
}

void reopen_gate(bool in_child) {
  if (in_child) writer.reset_in_child();
  if (in_child) reset_releases_in_child();
  forking_process = 0;
  gate.unlock();
}

bool is_forking() { return forking_process != 0; }

}  // namespace ptrkind::table
