#include "query/audit.hpp"

#include <cinttypes>

#include "os/mappings.hpp"
#include "query/drivers.hpp"
#include "runtimes/settings.hpp"
#include "table/lookup.hpp"

namespace ptrkind::core {
namespace {

struct Description {
  char text[128];

  explicit Description(const ptrkind_allocation &allocation) {
    const ptrkind_attr attr = allocation.attr;
    snprintf(text, sizeof text, "%s (%s, device %d, %s, %zu bytes at %p, id %" PRIu64 ")",
             ptrkind_kind_name(attr.kind), ptrkind_backend_name(attr.backend), attr.device,
             ptrkind_attr_is_cpu_accessible(attr) ? "CPU access" : "no CPU access", allocation.size,
             allocation.base, allocation.id);
  }
};

bool report(const void *ptr, const char *source, const ptrkind_allocation &claimed,
            const ptrkind_allocation &actual) {
  os::warn("audit: %p: %s says %s, but the drivers say %s", ptr, source, Description(claimed).text,
           Description(actual).text);
  return false;
}

bool audit_host(const Roster &roster, unsigned vendors, const void *ptr, const char *source) {
  ptrkind_allocation actual;
  ptrkind_allocation claimed{};
  claimed.attr = kPlainHost;
  return ask_drivers(roster, vendors, ptr, Need::allocation, actual).status != PTRKIND_OK ||
         (ptrkind_attr_is_cpu_accessible(actual.attr) && !ptrkind_attr_is_device(actual.attr)) ||
         report(ptr, source, claimed, actual);
}

}  // namespace

bool audit_record(const Roster &roster, const void *ptr, const ptrkind_allocation &record,
                  bool is_learnt) {
  ptrkind_allocation actual;
  if (ask_drivers(roster, settings().vendors, ptr, Need::allocation, actual).status != PTRKIND_OK)
    return true;
  if (is_declared(record.attr)) {
    return actual.attr.kind == PTRKIND_KIND_HOST || report(ptr, "a declaration", record, actual);
  }
  ptrkind_allocation comparable = record;
  if (table::has_own_id(record)) comparable.id_quality = PTRKIND_ID_NONE;
  return ptrkind_same_allocation(&comparable, &actual) != PTRKIND_SAMENESS_DIFFERENT ||
         report(ptr, is_learnt ? "a learnt answer" : "a tracked range", record, actual);
}

bool audit_owner(const Roster &roster, const void *ptr, ptrkind_attr attr) {
  ptrkind_allocation actual;
  if (ask_drivers(roster, settings().vendors, ptr, Need::allocation, actual).status != PTRKIND_OK)
    return true;
  ptrkind_allocation claimed{};
  claimed.attr = attr;
  // A driver disowns the gaps and freed blocks of its own mappings.
  const bool is_gap = actual.attr.kind == PTRKIND_KIND_HOST &&
                      os::mapping_at(os::address_of(ptr)).kind != os::Mapping::ordinary;
  return is_gap || predicates_of(actual.attr) == predicates_of(attr) ||
         report(ptr, "a learnt answer", claimed, actual);
}

bool audit_ordinary(const Roster &roster, const void *ptr, bool is_learnt) {
  return audit_host(roster, settings().vendors, ptr,
                    is_learnt ? "a learnt answer" : "the address space");
}

void audit_switched_off(const Roster &roster, const void *ptr) {
  audit_host(roster, ~unsigned{settings().vendors}, ptr, "PTRKIND_BACKENDS");
}

}  // namespace ptrkind::core
