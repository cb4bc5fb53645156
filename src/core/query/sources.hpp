// Event sources: callers whose own hooks report frees that the watch cannot hear. Each
// allocation that they cover gets a record, so that subscribers can be told which one ends.
#pragma once

#include "runtimes/list.hpp"

namespace ptrkind::core {

// Whether the allocation's free will be reported, by a source or by its driver's callback.
bool arrange_report_of_free(const RuntimeList &runtimes, const ptrkind_allocation &facts);

}  // namespace ptrkind::core
