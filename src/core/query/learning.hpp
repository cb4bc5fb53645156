// Which of the drivers' answers stay true until the watch hears an event.
#pragma once

#include "query/drivers.hpp"
#include "table/learnt.hpp"

namespace ptrkind::core {

// A query that the drivers have just answered.
struct Lesson {
  const Roster &roster;
  unsigned vendors;  // that were asked
  const void *ptr;
  uint64_t events_before;  // table::count_events, from before that
  bool may_be_kept;
};

// All of them disowned the address. Gives UNCONFIRMED if it is a driver's all the same.
ptrkind_status confirm_and_learn_host(const Lesson &lesson, ptrkind_attr &out);

// One of them claimed it.
void learn_claim(const Lesson &lesson, const ptrkind_allocation &claim);

}  // namespace ptrkind::core
