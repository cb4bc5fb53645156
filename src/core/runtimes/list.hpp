// Which runtimes are in the process, and how each may be asked.
//
// A runtime that is held is asked with no lock. We hold only those that are in use, so that a stub
// or an idle driver can still be unloaded. The others are asked under the lock of the loader's
// list, which keeps them mapped meanwhile.
#pragma once

#include <ptrkind/detail/shortcuts.h>

#include "runtimes/slots.hpp"

namespace ptrkind::core {

#pragma GCC visibility push(hidden)

// The lock-free runtimes in the order of asking: slot n is bit n if it goes first, else bit 32 + n.
extern std::atomic<uint64_t> lock_free_runtimes;

inline Slot &first_of(uint64_t runtimes) { return slots[__builtin_ctzll(runtimes) % 32]; }

// While the count of loads is this, only the lock-free runtimes can own memory.
extern std::atomic<uint64_t> stable_at;

// Guards the slots. It is taken inside the lock of the loader's list, and held across a fork.
extern os::Mutex slots_lock;

// A query that finds this set is nested. It may have interrupted a driver that holds its own locks,
// so it calls no driver.
inline PTRKIND_DETAIL_PER_THREAD bool thread_is_in_query_or_hook = false;

#pragma GCC visibility pop

// The runtimes as they are now. Every query on the slow path makes one.
class RuntimeList {
 public:
  explicit RuntimeList(bool may_call_loader = true);
  RuntimeList(const RuntimeList &) = delete;
  RuntimeList &operator=(const RuntimeList &) = delete;
  ~RuntimeList() { thread_is_in_query_or_hook = is_nested_; }

  // `slot` is null for a runtime that has none. Unless `cause` is OK it may not be entered.
  using Visit = os::FunctionRef<bool(const Vendor &vendor, const Slot *slot, ptrkind_status cause)>;

  // Visits the runtimes that may own `ptr`, until `visit` gives true.
  template <class Visitor>
  void for_each_owner(const void *ptr, const Visitor &visit) const {
    if (!visit_lock_free(visit) && (has_locked_owners_ || is_nested_))
      visit_with_lock(ptr, false, visit);
  }

  // Visits idle runtimes and fronts too.
  void for_each_library(Visit visit) const {
    if (!visit_lock_free(visit)) visit_with_lock(nullptr, true, visit);
  }

  [[nodiscard]] bool is_nested() const { return is_nested_; }

  // False if libraries have been loaded that could not be examined yet.
  [[nodiscard]] bool is_current() const { return is_current_; }

  // How many runtimes of these vendors are asked. One that needs the lock counts for any vendor.
  [[nodiscard]] int count(unsigned vendors) const {
    int count = has_locked_owners_ ? 1 : 0;
    for (uint64_t rest = lock_free_; rest != 0; rest &= rest - 1) {
      count += (vendors & bit_of(first_of(rest).vendor->id)) != 0 ? 1 : 0;
    }
    return count;
  }

 private:
  template <class Visitor>
  [[nodiscard]] bool visit_lock_free(const Visitor &visit) const {
    for (uint64_t rest = is_nested_ ? 0 : lock_free_; rest != 0; rest &= rest - 1) {
      if (visit(*first_of(rest).vendor, &first_of(rest), PTRKIND_OK)) return true;
    }
    return false;
  }

  void visit_with_lock(const void *ptr, bool all, Visit visit) const;
  [[gnu::noinline]] void bring_up_to_date(bool may_call_loader);

  bool is_nested_ = thread_is_in_query_or_hook;
  bool has_locked_owners_ = false;  // Runtimes that need the lock may own memory.
  bool is_stable_ = true;
  bool is_current_ = true;
  uint64_t lock_free_ = 0;
};

// Examines the libraries even though none has been loaded. Inside a query, the next one does that.
void survey_again();

// Makes the handle of an idle library, which may have come only as a dependency, fit for dlsym.
void prepare_handle(void *handle);

// Installs the fork handlers, once. It runs at load, and at the first query if that comes sooner.
void watch_forks();

// Whether this is a forked child whose parent was using the runtime.
bool is_inherited(uint32_t runtime);

}  // namespace ptrkind::core
