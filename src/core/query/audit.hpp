// Under PTRKIND_AUDIT, each answer that needs no driver is checked against the drivers' all the
// same. A difference is reported on stderr and gives false, so that the drivers' answer is used.
#pragma once

#include "runtimes/list.hpp"

namespace ptrkind::core {

// `source` names what the claim rests on.
bool audit_record(const RuntimeList &runtimes, const void *ptr, const char *source,
                  const ptrkind_allocation &claim);
bool audit_owner(const RuntimeList &runtimes, const void *ptr, ptrkind_attr claim);
bool audit_host(const RuntimeList &runtimes, const void *ptr, const char *source, unsigned vendors);

}  // namespace ptrkind::core
