// The writers' lock.
//
// Events arrive under the locks of drivers, allocators and other hooks. So the holder of this lock
// calls nothing that can be hooked, and a fork, which takes those same locks, never holds it.
#pragma once

#include <ptrkind/allocation.h>

#include "os/address_space.hpp"

namespace ptrkind::table {

class Writing {
 public:
  // They differ in what they do while another thread forks.
  enum Purpose : uint8_t {
    tracking,   // waits a little, since a child cannot use tracked ranges that are half changed
    learning,   // is refused, as it is while subscribers are being called
    forgetting  // goes ahead, with changes that a child can inherit in part
  };

  explicit Writing(Purpose purpose) : purpose_(purpose) { enter(); }
  Writing(const Writing &) = delete;
  Writing &operator=(const Writing &) = delete;
  ~Writing() { leave(); }

  // False too in a signal handler that interrupted a writer, and in a child that is not ready.
  explicit operator bool() const { return has_entered_; }

  // Other writers get in meanwhile: a callback may track, or take a lock whose holder is tracking.
  void announce(os::Span span, const ptrkind_allocation &facts);

 private:
  void enter();
  void leave();

  Purpose purpose_;
  bool has_entered_ = false;
};

// Whether `learning` would be refused now.
bool is_learning_held_up();

// Whether this thread is in a subscriber's callback.
bool is_announcing();

void begin_fork();
void end_fork(bool in_child);
bool is_forking();

}  // namespace ptrkind::table
