// Fork handlers. An inherited CUDA driver says "not initialised" just as an idle one does, so the
// runtimes are examined in the parent, at the moment of the fork.
#include <utility>

#include "learnt/answers.hpp"
#include "runtimes/list.hpp"
#include "table/records.hpp"

namespace ptrkind::core {
namespace {

std::atomic<uint32_t> inherited_runtimes{0};
uint32_t idle_at_fork = 0;
bool was_inside_at_fork = false;

void before_fork() {
  const os::KeepErrno keep_errno;
  uint32_t idle = 0;
  RuntimeList(false).for_each_library([&](const Vendor &, const Slot *slot, ptrkind_status cause) {
    if (cause == PTRKIND_OK && slot->runtime != nullptr && slot->runtime->is_idle())
      idle |= bit_of(*slot);
    return false;
  });
  os::close_list_for_fork();
  slots_lock.lock();
  table::begin_fork();
  idle_at_fork = idle;
  was_inside_at_fork =
      std::exchange(thread_is_in_query_or_hook, true);  // Later handlers may query.
}

void after_fork(bool in_child) {
  os::reopen_list(in_child);
  if (in_child && os::find_load_count() != nullptr)
    os::with_library_list(&match_slots_to_libraries);
  for (Slot &slot : slots) {
    const bool is_idle = slot.stage == Stage::idle || (idle_at_fork & bit_of(slot)) != 0;
    if (!in_child || slot.role != Role::runtime || slot.failure != PTRKIND_OK || is_idle) continue;
    slot.runtime = nullptr;
    slot.stage = Stage::inherited;
    slot.failure = PTRKIND_ERROR_FORKED;
    slot.is_lock_free = false;
    inherited_runtimes |= bit_of(slot);
    lock_free_runtimes &= ~(uint64_t{0x100000001} * bit_of(slot));
    stable_at = 0;
  }
  thread_is_in_query_or_hook = was_inside_at_fork;
  table::end_fork(in_child);
  slots_lock.unlock();
  if (!in_child) return;
  learnt::forget_all_in_child();
  // A record of an inherited runtime stays, so that untrack works, but must give FORKED.
  if (inherited_runtimes != 0) table::hide_records_from_fast_paths();
}

__attribute__((constructor(101))) void watch_forks_at_load() { watch_forks(); }

}  // namespace

void watch_forks() {
  static std::atomic<bool> is_watching{false};
  if (is_watching || is_watching.exchange(true)) return;
  pthread_atfork(before_fork, [] { after_fork(false); }, [] { after_fork(true); });
}

bool is_inherited(uint32_t runtime) {
  return runtime != 0 && (inherited_runtimes >> (runtime - 1) & 1) != 0;
}

}  // namespace ptrkind::core
