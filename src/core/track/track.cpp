// Checks a range with the drivers, outside any lock, and hands it to the table.
#include <ptrkind/query.h>
#include <ptrkind/track.h>

#include "os/small_vector.hpp"
#include "query/drivers.hpp"
#include "query/range_walk.hpp"
#include "runtimes/settings.hpp"
#include "table/shortcuts.hpp"
#include "table/tracked.hpp"

using namespace ptrkind;

namespace {

ptrkind_status check_range(const void *ptr, size_t size, os::Span &out) {
  if (ptr == nullptr || size == 0) return PTRKIND_ERROR_INVALID_ARGUMENT;
  return core::make_span(os::address_of(ptr), size, out) ? PTRKIND_OK : PTRKIND_ERROR_RANGE_WRAPS;
}

bool is_declarable(ptrkind_attr attr) {
  const unsigned allowed_flags =
      PTRKIND_FLAG_DECLARED | (attr.kind == PTRKIND_KIND_DEVICE ? PTRKIND_FLAG_CPU_MAPPED : 0) |
      (attr.kind == PTRKIND_KIND_PINNED || attr.kind == PTRKIND_KIND_MANAGED
           ? PTRKIND_FLAG_CPU_DENIED
           : 0);
  const ptrkind_kind highest =
      attr.backend == PTRKIND_BACKEND_HOST ? PTRKIND_KIND_PINNED : PTRKIND_KIND_DEVICE;
  return attr.kind != PTRKIND_KIND_UNKNOWN && attr.kind <= highest &&
         (attr.backend <= std::size(kVendors) || attr.backend == PTRKIND_BACKEND_OTHER) &&
         (attr.flags & ~allowed_flags) == 0 &&
         attr.mpi_allocator <= PTRKIND_MPI_WIN_ALLOCATE_SHARED && attr.device >= -1;
}

// As in any plain host memory, only the first and the last byte can be seen.
ptrkind_status check_unowned(ptrkind_attr claimed, os::Span span) {
  const core::Roster roster;
  if (!ptrkind_attr_is_host(claimed) && table::overlaps_proof(span)) return PTRKIND_ERROR_CONFLICT;
  for (const uintptr_t address : {span.begin, span.end - 1}) {
    ptrkind_allocation answer;
    const ptrkind_status status =
        core::ask_drivers(roster, core::settings().vendors, os::pointer_to(address),
                          Need::predicate, answer)
            .status;
    if (status != PTRKIND_OK && !is_driver_gone(status)) return status;
    if (status == PTRKIND_OK && answer.attr.kind != PTRKIND_KIND_HOST)
      return PTRKIND_ERROR_CONFLICT;
  }
  return PTRKIND_OK;
}

}  // namespace

ptrkind_status ptrkind_track(const void *ptr, size_t size) {
  os::Span span;
  ptrkind_status status = check_range(ptr, size, span);
  if (status != PTRKIND_OK) return status;
  if (table::repeat_range(span)) return PTRKIND_OK;
  os::SmallVector<table::Part, 2> parts;
  ptrkind_attr attr{};
  status = core::walk_range(
      span,
      [](const void *at, ptrkind_allocation &out) { return ptrkind_query_allocation(at, &out); },
      [&](os::Span part, const ptrkind_allocation &facts) {
        return parts.append({part, facts}) ? PTRKIND_OK : PTRKIND_ERROR_NO_MEMORY;
      },
      attr);
  if (status != PTRKIND_OK) return status;
  return table::add_range(parts.begin(), parts.end(), PTRKIND_ERROR_MIXED);
}

ptrkind_status ptrkind_declare(const void *ptr, size_t size, ptrkind_attr attr) {
  table::Part part{};
  ptrkind_status status = check_range(ptr, size, part.span);
  if (status != PTRKIND_OK) return status;
  if (!is_declarable(attr)) return PTRKIND_ERROR_INVALID_ARGUMENT;
  // A vendor's memory is whatever its driver says it is: track it instead.
  if (find_vendor(attr.backend) != nullptr) return PTRKIND_ERROR_CONFLICT;

  if (status = check_unowned(attr, part.span); status != PTRKIND_OK) return status;
  part.facts.attr = with_flags(attr, PTRKIND_FLAG_DECLARED);
  set_bounds(part.facts, ptr, part.span.begin, size);
  part.facts.ipc = PTRKIND_IPC_UNKNOWN;
  return table::add_range(&part, &part + 1, PTRKIND_ERROR_CONFLICT);
}

ptrkind_status ptrkind_untrack(const void *ptr, size_t size) {
  os::Span span;
  const ptrkind_status status = check_range(ptr, size, span);
  return status == PTRKIND_OK ? table::remove_range(span) : status;
}
