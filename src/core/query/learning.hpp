// Which of the drivers' answers stay true until the watch hears an event.
#pragma once

#include "learnt/answers.hpp"
#include "query/drivers.hpp"

namespace ptrkind::core {

// A query that the drivers have just answered.
struct Answered {
  const RuntimeList &runtimes;
  unsigned vendors;  // that were asked
  const void *ptr;
  uint64_t events_before;  // the count of events from before they were asked
  bool may_be_kept;
};

// All of them disowned the address. Gives UNCONFIRMED if it is a driver's all the same.
ptrkind_status confirm_and_learn_host(const Answered &answered, ptrkind_attr &out);

// One of them claimed it.
void learn_claim(const Answered &answered, const ptrkind_allocation &claim);

}  // namespace ptrkind::core
