// PTRKIND_AUDIT: each shortcut's answer is checked against the drivers'. A difference is reported
// on stderr and gives false, so that the drivers' answer is used instead.
#pragma once

#include "runtimes/roster.hpp"

namespace ptrkind::core {

bool audit_record(const Roster &roster, const void *ptr, const ptrkind_allocation &record,
                  bool is_learnt);
bool audit_owner(const Roster &roster, const void *ptr, ptrkind_attr attr);
bool audit_ordinary(const Roster &roster, const void *ptr, bool is_learnt);

// Only reports: the memory of a vendor that is switched off reads as host, by the user's word.
void audit_switched_off(const Roster &roster, const void *ptr);

}  // namespace ptrkind::core
