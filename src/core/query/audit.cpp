#include "query/audit.hpp"

#include <cinttypes>

#include "os/mappings.hpp"
#include "query/drivers.hpp"
#include "runtimes/settings.hpp"
#include "table/records.hpp"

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

// A driver that cannot answer contradicts nothing.
bool audit(const RuntimeList &runtimes, unsigned vendors, const void *ptr, const char *source,
           const ptrkind_allocation &claim,
           os::FunctionRef<bool(const ptrkind_allocation &actual)> agrees) {
  ptrkind_allocation actual;
  if (ask_drivers(runtimes, vendors, ptr, Need::allocation, actual).status != PTRKIND_OK ||
      agrees(actual)) {
    return true;
  }
  os::warn("audit: %p: %s says %s, but the drivers say %s", ptr, source, Description(claim).text,
           Description(actual).text);
  return false;
}

ptrkind_allocation with_only(ptrkind_attr attr) {
  ptrkind_allocation allocation{};
  allocation.attr = attr;
  return allocation;
}

}  // namespace

bool audit_record(const RuntimeList &runtimes, const void *ptr, const char *source,
                  const ptrkind_allocation &claim) {
  if (is_declared(claim.attr)) source = "a declaration";
  return audit(runtimes, settings().vendors, ptr, source, claim, [&](const auto &actual) {
    if (is_declared(claim.attr)) return actual.attr.kind == PTRKIND_KIND_HOST;
    ptrkind_allocation comparable = claim;
    if (table::has_own_id(claim)) comparable.id_quality = PTRKIND_ID_NONE;
    return ptrkind_same_allocation(&comparable, &actual) != PTRKIND_SAMENESS_DIFFERENT;
  });
}

bool audit_owner(const RuntimeList &runtimes, const void *ptr, ptrkind_attr claim) {
  const auto agrees = [&](const ptrkind_allocation &actual) {
    // A driver disowns the gaps and freed blocks of its own mappings.
    return predicates_of(actual.attr) == predicates_of(claim) ||
           (actual.attr.kind == PTRKIND_KIND_HOST &&
            os::mapping_at(os::address_of(ptr)).kind != os::Mapping::ordinary);
  };
  return audit(runtimes, settings().vendors, ptr, "a learnt answer", with_only(claim), agrees);
}

bool audit_host(const RuntimeList &runtimes, const void *ptr, const char *source,
                unsigned vendors) {
  return audit(runtimes, vendors, ptr, source, with_only(kPlainHost), [](const auto &actual) {
    return ptrkind_attr_is_cpu_accessible(actual.attr) && !ptrkind_attr_is_device(actual.attr);
  });
}

}  // namespace ptrkind::core
