// The queries on one pointer. Each tries the table's fast path, and keeps all else out of line so
// that this path needs no stack frame.
#include <ptrkind/query.h>

#include "host/host.hpp"
#include "query/dispatch.hpp"

namespace ptrkind::core {
namespace {

// Level Zero alone can take proven memory out of the host domain.
__attribute__((noinline)) bool proof_stands(Roster roster, const void *ptr, uintptr_t predicate) {
  if (roster.audits() && !audit_proof(roster, ptr)) return false;
  ptrkind_attr attr;
  return predicate != table::kIsHost ||
         (ask_attr(roster, bit_of(PTRKIND_BACKEND_ZE), ptr, Need::predicate, attr) == PTRKIND_OK &&
          attr.kind == PTRKIND_KIND_HOST);
}

template <uintptr_t Predicate>
__attribute__((noinline)) bool test_untracked(const void *ptr) {
  const Roster roster = current_roster();
  if (__builtin_expect(is_proven(ptr), 0) && proof_stands(roster, ptr, Predicate))
    return Predicate != table::kIsDevice;
  ptrkind_attr attr;
  ask_attr(roster, kAllVendors, ptr, Need::predicate, attr);
  if (Predicate == table::kIsDevice) return ptrkind_attr_is_device(attr);
  return Predicate == table::kIsHost ? ptrkind_attr_is_host(attr)
                                     : ptrkind_attr_is_cpu_accessible(attr);
}

template <uintptr_t Predicate>
__attribute__((noinline)) bool test_anywhere(const void *ptr) {
  ptrkind_allocation record;
  if (recall(current_roster(), ptr, record)) {
    return (table::predicates_of(record.attr) & Predicate) != 0;
  }
  return test_untracked<Predicate>(ptr);
}

template <uintptr_t Predicate>
inline bool test(const void *ptr) {
  return table::find_quickly(
      os::address_of(ptr), [](uintptr_t entry) { return (entry & Predicate) != 0; },
      [ptr] {
        return has_no_vendor() ? Predicate != table::kIsDevice : test_untracked<Predicate>(ptr);
      },
      [ptr] {
        return table::is_in_use() ? test_anywhere<Predicate>(ptr) : test_untracked<Predicate>(ptr);
      });
}

__attribute__((noinline)) ptrkind_status attr_untracked(const void *ptr, ptrkind_attr &out) {
  return ask_attr(current_roster(), kAllVendors, ptr, Need::attr, out);
}

__attribute__((noinline)) ptrkind_status attr_anywhere(const void *ptr, ptrkind_attr &out) {
  return classify(current_roster(), kAllVendors, ptr, out);
}

__attribute__((noinline)) ptrkind_status allocation_anywhere(const void *ptr,
                                                             ptrkind_allocation &out) {
  return locate(current_roster(), ptr, out);
}

}  // namespace
}  // namespace ptrkind::core

using namespace ptrkind;

bool(ptrkind_is_host)(const void *ptr) { return core::test<table::kIsHost>(ptr); }

bool(ptrkind_is_device)(const void *ptr) { return core::test<table::kIsDevice>(ptr); }

bool(ptrkind_is_cpu_accessible)(const void *ptr) {
  return core::test<table::kIsCpuAccessible>(ptr);
}

ptrkind_status(ptrkind_query_attr)(const void *ptr, ptrkind_attr *out) {
  if (out == nullptr) return PTRKIND_ERROR_INVALID_ARGUMENT;
  return table::find_quickly(
      os::address_of(ptr),
      [out](uintptr_t entry) {
        table::read_record(entry, *out);
        return PTRKIND_OK;
      },
      [=] { return core::attr_untracked(ptr, *out); },
      [=] { return (table::is_in_use() ? core::attr_anywhere : core::attr_untracked)(ptr, *out); });
}

ptrkind_status(ptrkind_query_coarse)(const void *ptr, ptrkind_attr *out) {
  if (out == nullptr || !core::is_proven(ptr)) return (ptrkind_query_attr)(ptr, out);
  *out = kPlainHost;
  return PTRKIND_OK;
}

ptrkind_status ptrkind_query_allocation(const void *ptr, ptrkind_allocation *out) {
  if (out == nullptr) return PTRKIND_ERROR_INVALID_ARGUMENT;
  const auto otherwise = [=] { return core::allocation_anywhere(ptr, *out); };
  return table::find_quickly(
      os::address_of(ptr),
      [out](uintptr_t entry) {
        table::read_record(entry, *out);
        return PTRKIND_OK;
      },
      otherwise, otherwise);
}

ptrkind_status ptrkind_query_placement(const void *ptr, ptrkind_placement *out) {
  if (out == nullptr) return PTRKIND_ERROR_INVALID_ARGUMENT;
  *out = {0, -1};
  ptrkind_attr attr;
  if (const ptrkind_status status = ptrkind_query_attr(ptr, &attr); status != PTRKIND_OK) {
    return status;
  }
  if (ptrkind_attr_is_cpu_accessible(attr)) host::place(ptr, *out);
  const Vendor *vendor = find_vendor(attr.backend);
  if (vendor != nullptr && vendor->backend->place != nullptr) vendor->backend->place(ptr, *out);
  return PTRKIND_OK;
}
