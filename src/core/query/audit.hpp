// PTRKIND_AUDIT: each shortcut's answer is checked against the drivers'. Both functions report a
// difference on stderr and give false, so that the drivers' answer is used instead.
#pragma once

#include "query/roster.hpp"

namespace ptrkind::core {

bool audit_record(Roster roster, const void *ptr, const ptrkind_allocation &record);
bool audit_proof(Roster roster, const void *ptr);

}  // namespace ptrkind::core
