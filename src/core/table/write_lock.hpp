// The one lock of all who change the tables.
//
// Events arrive under the locks of drivers, allocators and other hooks. So whoever holds this lock
// calls nothing that can be hooked. A fork takes those same locks, and so never holds this one.
#pragma once

#include <ptrkind/allocation.h>

#include "os/base.hpp"

namespace ptrkind::table {

class WriteLock {
 public:
  // The purposes differ in what happens while another thread forks.
  enum Purpose : uint8_t {
    tracking,   // It waits a little, since a child cannot use ranges that are half changed.
    learning,   // It is refused. That also happens while subscribers are being called.
    forgetting  // It goes ahead, since a child can inherit such a change half made.
  };

  explicit WriteLock(Purpose purpose) : purpose_(purpose) { take(); }
  WriteLock(const WriteLock &) = delete;
  WriteLock &operator=(const WriteLock &) = delete;
  ~WriteLock() { release(); }

  // Whether it was taken. It is also refused in a signal handler that has interrupted a writer, and
  // in a child whose fork handler has not run yet.
  explicit operator bool() const { return is_taken_; }

  // Tells subscribers that the span has ended. The lock is released meanwhile, since a subscriber
  // may track, or wait for a thread that is tracking.
  void announce(os::Span span, const ptrkind_allocation &facts);

 private:
  void take();
  void release();

  Purpose purpose_;
  bool is_taken_ = false;
};

bool is_learning_refused();

// Whether this thread is in a subscriber's callback.
bool is_announcing();

void begin_fork();
void end_fork(bool in_child);
bool is_forking();

}  // namespace ptrkind::table
