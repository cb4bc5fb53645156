// Which runtimes are in the process, and how each may be asked.
//
// A runtime that is held is asked directly, with no lock. We hold only those that have come to
// life, so that a stub or an idle driver can still be unloaded. The others are asked under the lock
// of the loader's list, which keeps them mapped meanwhile.
#pragma once

#include <ptrkind/detail/shortcuts.h>

#include "runtimes/slots.hpp"

namespace ptrkind::core {

#pragma GCC visibility push(hidden)

// The direct runtimes in the order of asking: slot n is bit n if it goes first, else bit 32 + n.
extern std::atomic<uint64_t> direct_runtimes;

inline Slot &first_of(uint64_t runtimes) { return slots[__builtin_ctzll(runtimes) % 32]; }

// While the count of loads is this, the direct runtimes are all that there are.
extern std::atomic<uint64_t> settled_at;

// Guards the slots. Taken inside the list's lock, and across a fork.
extern os::Mutex roster_lock;

// A query from a hook or a signal handler may have interrupted a query or a driver that holds
// locks.
inline PTRKIND_DETAIL_PER_THREAD bool thread_is_inside = false;

#pragma GCC visibility pop

// A thread's look at the runtimes, brought up to date. Every query on the slow path makes one.
class Roster {
 public:
  explicit Roster(bool may_hold = true);
  Roster(const Roster &) = delete;
  Roster &operator=(const Roster &) = delete;
  ~Roster() { thread_is_inside = is_nested_; }

  // `slot` is null for a runtime that has none. Unless `cause` is OK it may not be entered.
  using Visit = os::FunctionRef<bool(const Vendor &vendor, const Slot *slot, ptrkind_status cause)>;

  // Visits the runtimes that may own `ptr`, until `visit` gives true.
  template <class Visitor>
  void for_each_owner(const void *ptr, const Visitor &visit) const {
    if (!visit_direct(visit) && (has_others_ || is_nested_)) visit_others(ptr, false, visit);
  }

  // Visits idle runtimes and fronts too.
  void for_each_library(Visit visit) const {
    if (!visit_direct(visit)) visit_others(nullptr, true, visit);
  }

  [[nodiscard]] bool is_nested() const { return is_nested_; }

  // False if a vendor's library may have come that it could not look at.
  [[nodiscard]] bool is_current() const { return is_current_; }

  // How many runtimes of these vendors are asked. Any that is not direct counts for all vendors.
  [[nodiscard]] int count(unsigned vendors) const {
    int count = has_others_ ? 1 : 0;
    for (uint64_t rest = direct_; rest != 0; rest &= rest - 1) {
      count += (vendors & bit_of(first_of(rest).vendor->id)) != 0 ? 1 : 0;
    }
    return count;
  }

 private:
  template <class Visitor>
  [[nodiscard]] bool visit_direct(const Visitor &visit) const {
    for (uint64_t rest = is_nested_ ? 0 : direct_; rest != 0; rest &= rest - 1) {
      if (visit(*first_of(rest).vendor, &first_of(rest), PTRKIND_OK)) return true;
    }
    return false;
  }

  void visit_others(const void *ptr, bool all, Visit visit) const;
  [[gnu::noinline]] void catch_up(bool may_hold);

  bool is_nested_ = thread_is_inside;
  bool has_others_ = false;  // that may own memory, besides the direct ones
  bool is_settled_ = true;
  bool is_current_ = true;
  uint64_t direct_ = 0;
};

// Looks at the libraries although none has come: now, or at the next query if this is inside one.
void survey_again();

// Makes the handle of an idle library, which may have come only as a dependency, fit for dlsym.
void prepare_handle(void *handle);

}  // namespace ptrkind::core
