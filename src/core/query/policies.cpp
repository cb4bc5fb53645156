// MPI's assertions, and the defaults that come from the environment.
#include <ptrkind/assertion.h>
#include <ptrkind/policy.h>

#include "os/environment.hpp"
#include "query/dispatch.hpp"

using namespace ptrkind;

namespace {

constexpr ptrkind_mpi_kinds kHostKinds = PTRKIND_MPI_KINDS_SYSTEM | PTRKIND_MPI_KINDS_MPI;

constexpr ptrkind_mpi_kinds kinds_of(const Vendor &vendor) {
  return ptrkind_detail_mpi_group(vendor.id + 1U);
}

// Memory from MPI_Alloc_mem that was not declared looks like any other host memory.
bool satisfies(ptrkind_attr attr, ptrkind_mpi_kinds kinds) {
  if (ptrkind_attr_equal(attr, kPlainHost)) return (kinds & kHostKinds) != 0;
  return (kinds >> ptrkind_detail_mpi_kind_bit(attr) & 1U) != 0;
}

}  // namespace

ptrkind_mpi_kinds ptrkind_mpi_kinds_supported(ptrkind_mpi_kinds request) {
  ptrkind_mpi_kinds supported = kHostKinds;
  for (const Vendor &vendor : kVendors) {
    if (vendor.backend != nullptr && !core::is_switched_off(vendor.id)) {
      supported |= kinds_of(vendor);
    }
  }
  return request & supported;
}

ptrkind_status(ptrkind_query_asserted)(const void *ptr, ptrkind_assertion assertion,
                                       ptrkind_attr *out) {
  if (out == nullptr) return PTRKIND_ERROR_INVALID_ARGUMENT;
  unsigned vendors = core::kAllVendors;
  if (!assertion.check && assertion.kinds != 0 &&
      (assertion.kinds & PTRKIND_MPI_KINDS_UNKNOWN) == 0) {
    if ((assertion.kinds & ~kHostKinds) == 0) {
      *out = kPlainHost;  // as the inline form does, even in a tracked range
      return PTRKIND_OK;
    }
    for (const Vendor &vendor : kVendors) {
      if ((assertion.kinds & kinds_of(vendor)) == 0) vendors &= ~bit_of(vendor.id);
    }
  }
  const ptrkind_status status = core::classify(core::current_roster(), vendors, ptr, *out);
  // MPI allows a null buffer under any assertion.
  if (status != PTRKIND_OK || !assertion.check || ptr == nullptr) return status;
  return satisfies(*out, assertion.kinds) ? PTRKIND_OK : PTRKIND_ERROR_ASSERTION_BROKEN;
}

ptrkind_policy ptrkind_default_policy(void) {
  ptrkind_policy policy{};
  policy.unified = os::settings().unified;
  return policy;
}
