// The steps of a query, for the queries that are built on them.
#pragma once

#include "runtimes/roster.hpp"

namespace ptrkind::core {

// The drivers' word alone, from those of `vendors`. Nothing is learnt or counted.
ptrkind_status ask_attr(const Roster &roster, unsigned vendors, const void *ptr, Need need,
                        ptrkind_attr &out);
ptrkind_status ask_allocation(const Roster &roster, unsigned vendors, const void *ptr,
                              ptrkind_allocation &out);

// A record, else the drivers of `vendors`.
ptrkind_status classify(unsigned vendors, const void *ptr, ptrkind_attr &out);

}  // namespace ptrkind::core
