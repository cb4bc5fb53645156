// The writers' lock.
//
// A fork holds its gate, and then takes malloc's locks. Events arrive under those, so they pass the
// gate by, and during a fork make only changes that a child can inherit in part.
#pragma once

#include <ptrkind/allocation.h>

#include "os/address_space.hpp"

namespace ptrkind::table {

class Writing {
 public:
  enum Entry : uint8_t { through_gate, if_gate_is_free, past_gate };

  explicit Writing(Entry entry) : entry_(entry) { enter(); }
  Writing(const Writing &) = delete;
  Writing &operator=(const Writing &) = delete;
  ~Writing() { leave(); }

  // False in a hook on our own mmap, and in a child whose fork handlers have yet to run.
  explicit operator bool() const { return has_entered_; }

  // Other writers get in meanwhile: a callback may track, or take a lock whose holder is tracking.
  void announce(os::Span span, const ptrkind_allocation &facts);

 private:
  void enter();
  void leave();

  Entry entry_;
  bool has_entered_ = false;
};

void close_gate_for_fork();
void reopen_gate(bool in_child);
bool is_forking();

}  // namespace ptrkind::table
