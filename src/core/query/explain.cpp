#include "query/explain.hpp"

#include <ptrkind/explain.h>

#include "query/pointers.hpp"
#include "runtimes/fork.hpp"
#include "runtimes/settings.hpp"
#include "table/lookup.hpp"
#include "table/pages.hpp"
#include "table/shortcuts.hpp"

namespace ptrkind::core {
namespace {

// Threads seldom share one.
struct alignas(64) Counter {
  std::atomic<uint64_t> queries{0};
} counters[61];

}  // namespace

void count_driver_query() {
  if ((table::detours & table::kCounting) != 0)
    ++counters[pthread_self() % std::size(counters)].queries;
}

void log_failure(const void *ptr, ptrkind_status status, ptrkind_attr attr, const char *call) {
  if (!settings().log || !os::may_log()) return;
  const int32_t code = ptrkind_attr_vendor_code(attr);
  char cause[96] = {};
  if (call != nullptr || code != 0) {
    snprintf(cause, sizeof cause, ": %s gave %d (0x%x)", call != nullptr ? call : "the driver",
             code, static_cast<unsigned>(code));
  }
  os::warn("%s: no answer for %p: %s%s", find_vendor(attr.backend)->names[0], ptr,
           ptrkind_status_text(status), cause);
}

}  // namespace ptrkind::core

using namespace ptrkind;

uint64_t ptrkind_driver_queries(void) {
  if ((table::detours & table::kCounting) == 0) table::detours |= table::kCounting;
  uint64_t sum = 0;
  for (const core::Counter &counter : core::counters) sum += counter.queries;
  return sum;
}

ptrkind_status ptrkind_explain(const void *ptr, ptrkind_explanation *out) {
  if (out == nullptr) return PTRKIND_ERROR_INVALID_ARGUMENT;
  const core::Roster roster;
  const unsigned vendors = core::settings().vendors;
  ptrkind_allocation found;
  ptrkind_status status = PTRKIND_OK;
  const table::Found record = table::find(os::address_of(ptr), found);
  *out = {kPlainHost, PTRKIND_BASIS_DRIVER, 0, {}};
  if (record != table::Found::nothing && !core::is_inherited(found.runtime)) {
    out->basis = record == table::Found::learnt ? PTRKIND_BASIS_LEARNT : PTRKIND_BASIS_TRACKED;
  } else if (table::is_proven(ptr)) {
    out->basis = PTRKIND_BASIS_PROOF;
    return status;
  } else if ((table::page_at(ptr) & table::kLearntPage) != 0) {
    out->basis = PTRKIND_BASIS_LEARNT;
    return status;
  } else {
    if (roster.count(vendors) == 0) out->basis = PTRKIND_BASIS_NO_RUNTIME;
    status = core::ask_allocation(roster, vendors, ptr, found);
  }
  out->attr = found.attr;
  out->runtime = found.runtime;
  return status;
}
