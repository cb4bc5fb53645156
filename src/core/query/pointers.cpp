// The way from a pointer to its answer. Each step is exact, and the first that can answer does:
//   1. the proof and the page map, inline in <ptrkind/query.h>;
//   2. the table of tracked and learnt records;
//   3. the drivers.
#include "query/pointers.hpp"

#include <ptrkind/query.h>

#include "host/host.hpp"
#include "query/audit.hpp"
#include "query/explain.hpp"
#include "query/learning.hpp"
#include "runtimes/fork.hpp"
#include "runtimes/settings.hpp"
#include "table/learnt.hpp"
#include "table/lookup.hpp"
#include "table/pages.hpp"
#include "table/shortcuts.hpp"

#define PTRKIND_IN_LINE __attribute__((always_inline)) inline
#define PTRKIND_OUT_OF_LINE __attribute__((noinline))

namespace ptrkind::core {
namespace {

// What follows is written once for an attr and for an allocation.

ptrkind_attr &attr_in(ptrkind_attr &out) { return out; }
ptrkind_attr &attr_in(ptrkind_allocation &out) { return out.attr; }
void take(const ptrkind_allocation &record, ptrkind_attr &out) { out = record.attr; }
void take(const ptrkind_allocation &record, ptrkind_allocation &out) { out = record; }

template <class Out>
ptrkind_status give(ptrkind_status status, ptrkind_attr attr, Out &out) {
  out = {};
  attr_in(out) = attr;
  return status;
}

PTRKIND_IN_LINE ptrkind_status ask_one(const Slot &slot, const void *ptr, Need need,
                                       ptrkind_attr &out) {
  return slot.runtime->classify(ptr, need, out);
}

ptrkind_status ask_one(const Slot &slot, const void *ptr, Need /*need*/, ptrkind_allocation &out) {
  out = {};
  const ptrkind_status status = slot.runtime->describe(ptr, out);
  if (status != PTRKIND_OK || out.attr.kind == PTRKIND_KIND_HOST) return status;
  out.runtime = number_of(slot);
  // For a caller who compares ids without a look at their quality. A clock needs no shared counter.
  if (out.id_quality == PTRKIND_ID_NONE) out.id = uint64_t{1} << 62 | os::nanoseconds();
  return status;
}

// Step 3. The first claim wins, so that one runtime's failure does not hide another's memory. With
// no claim the memory is host, unless some runtime could not say.

// A driver that is inherited, shut down or still being loaded has no ordinary memory.
bool owns_none_there(const Roster &roster, const void *ptr, ptrkind_status cause,
                     ptrkind_attr attr) {
  if (!is_driver_gone(cause) && cause != PTRKIND_ERROR_LOADER_BUSY) return false;
  if (table::is_proven(ptr)) return true;
  const bool keeps_reservations =
      cause == PTRKIND_ERROR_SHUT_DOWN && attr.backend == PTRKIND_BACKEND_HIP;
  return !roster.is_nested() && os::is_ordinary_memory(os::address_of(ptr), keeps_reservations);
}

// `known` is a runtime that has been asked already, and gave `known_status` and `out`.
template <class Out>
ptrkind_status ask_all(const Roster &roster, unsigned vendors, const void *ptr, Need need, Out &out,
                       const Slot *known = nullptr, ptrkind_status known_status = PTRKIND_OK) {
  const ptrkind_attr known_attr = known != nullptr ? attr_in(out) : kPlainHost;
  ptrkind_status failure = PTRKIND_OK;
  ptrkind_attr unclaimed = kPlainHost;
  const char *failed_call = nullptr;
  bool is_claimed = false;
  if (ptr == nullptr) return give(PTRKIND_OK, kPlainHost, out);
  roster.for_each_owner(ptr, [&](const Vendor &vendor, const Slot *slot, ptrkind_status status) {
    if ((vendors & bit_of(vendor.id)) == 0) return false;
    if (status != PTRKIND_OK) {
      attr_in(out) = unknown_attr(vendor.id);
    } else {
      status = slot == known ? give(known_status, known_attr, out) : ask_one(*slot, ptr, need, out);
    }
    is_claimed = status == PTRKIND_OK && attr_in(out).kind != PTRKIND_KIND_HOST;
    if (status != PTRKIND_OK && failure == PTRKIND_OK &&
        !owns_none_there(roster, ptr, status, attr_in(out))) {
      failure = status;
      unclaimed = attr_in(out);
      failed_call = os::failed_call;
    }
    if (status != PTRKIND_OK) os::failed_call = nullptr;
    return is_claimed;
  });
  if (is_claimed) return PTRKIND_OK;
  if (failure != PTRKIND_OK) log_failure(ptr, failure, unclaimed, failed_call);
  return give(failure, unclaimed, out);
}

template <class Out>
PTRKIND_OUT_OF_LINE ptrkind_status ask_after_failure(const Slot &slot, ptrkind_status status,
                                                     const void *ptr, Need need, Out &out) {
  thread_is_inside = false;
  return ask_all(Roster(), kAllVendors, ptr, need, out, &slot, status);
}

// Whether the drivers can simply be asked: all are held, and nothing watches or counts.
PTRKIND_IN_LINE bool may_ask_directly(const void *ptr) {
  const uint64_t changes = ptrkind_detail_load_count() ^ settled_at.load(std::memory_order_acquire);
  return __builtin_expect((changes | table::detours.load(std::memory_order_relaxed)) == 0 &&
                              !thread_is_inside && ptr != nullptr,
                          1);
}

template <class Out>
PTRKIND_IN_LINE ptrkind_status ask_directly(const void *ptr, Need need, Out &out) {
  uint64_t rest = direct_runtimes.load(std::memory_order_acquire);
  if (rest == 0) return give(PTRKIND_OK, kPlainHost, out);
  thread_is_inside = true;
  do {
    const ptrkind_status status = ask_one(first_of(rest), ptr, need, out);
    if (__builtin_expect(status != PTRKIND_OK, 0)) {
      return ask_after_failure(first_of(rest), status, ptr, need, out);
    }
  } while (attr_in(out).kind == PTRKIND_KIND_HOST && (rest &= rest - 1) != 0);
  thread_is_inside = false;
  return PTRKIND_OK;
}

// All three steps, with nothing taken for granted.

// The record at ptr, if it may still answer.
bool find_record(const Roster &roster, const void *ptr, ptrkind_allocation &out) {
  const table::Found found = table::find(os::address_of(ptr), out);
  return found != table::Found::nothing && !is_inherited(out.runtime) &&
         (!table::is_audited() || audit_record(roster, ptr, out, found == table::Found::learnt));
}

// `if_ordinary` is the vendors that must be asked even about the process's own memory.
template <class Out>
PTRKIND_OUT_OF_LINE ptrkind_status look_up(const void *ptr, Need need, unsigned vendors,
                                           unsigned if_ordinary, Out &out) {
  const Roster roster;
  vendors &= settings().vendors;
  const bool is_learnt = (table::page_at(ptr) & table::kLearntPage) != 0;
  const bool may_skip = if_ordinary != kAllVendors;
  const bool is_ordinary = (may_skip || is_learning()) && (is_learnt || table::is_proven(ptr));
  if (ptrkind_allocation record; find_record(roster, ptr, record)) {
    take(record, out);
    return PTRKIND_OK;
  }
  if (is_ordinary && may_skip && (!table::is_audited() || audit_ordinary(roster, ptr, is_learnt))) {
    vendors &= if_ordinary;
    if (vendors == 0) return give(PTRKIND_OK, kPlainHost, out);
  }
  const uint64_t events_before = table::count_events();
  const bool asks_all = vendors == settings().vendors;
  if (ptr != nullptr && roster.count(vendors) != 0) count_driver_query();
  const ptrkind_status status = ask_all(roster, vendors, ptr, need, out);
  if (status != PTRKIND_OK || ptr == nullptr || !asks_all || roster.is_nested()) return status;
  if (table::is_audited() && attr_in(out).kind == PTRKIND_KIND_HOST)
    audit_switched_off(roster, ptr);
  if (is_learning() && !is_ordinary) learn(roster, ptr, attr_in(out), events_before);
  return status;
}

// The same three steps for the usual case. Each leaves all else out of line, so that a hit in the
// table needs no stack frame.

constexpr unsigned vendors_taking_host_memory() {
  unsigned vendors = 0;
  for (const Vendor &vendor : kVendors) vendors |= vendor.takes_host_memory ? bit_of(vendor.id) : 0;
  return vendors;
}

// The inline steps know the main stack only as far as it has been followed, and a thread's only in
// a coarse query.
PTRKIND_IN_LINE bool may_be_on_a_stack(const void *ptr) {
  char here;
  return __builtin_expect(os::address_of(ptr) - os::address_of(&here) < host::kMaxStackGrowth, 0);
}

PTRKIND_IN_LINE bool is_on_a_stack(const void *ptr) {
  return may_be_on_a_stack(ptr) &&
         (ptrkind_thread_stack.size != 0 ? ptrkind_detail_on_own_stack(ptr)
                                         : table::is_proven(ptr));
}

PTRKIND_OUT_OF_LINE bool test_carefully(const void *ptr, unsigned predicate) {
  ptrkind_attr attr;
  look_up(ptr, Need::predicate, kAllVendors,
          predicate == kIsHost ? vendors_taking_host_memory() : 0, attr);
  return (predicates_of(attr) & predicate) != 0;
}

PTRKIND_OUT_OF_LINE bool test_after_failure(const Slot &slot, Verdict verdict, const void *ptr,
                                            unsigned predicate) {
  ptrkind_attr attr = unknown_attr(slot.vendor->id, verdict.vendor_code());
  ask_after_failure(slot, verdict.status(), ptr, Need::predicate, attr);
  return (predicates_of(attr) & predicate) != 0;
}

PTRKIND_OUT_OF_LINE bool test_each_runtime(const void *ptr, unsigned predicate) {
  if (!may_ask_directly(ptr)) return test_carefully(ptr, predicate);
  uint64_t rest = direct_runtimes;
  if (is_on_a_stack(ptr) || (predicate == kIsHost && static_cast<uint32_t>(rest) != 0 &&
                             ptrkind_detail_surely_cpu(ptr))) {
    rest = predicate == kIsHost ? static_cast<uint32_t>(rest) : 0;  // those that go first
  }
  for (; rest != 0; rest &= rest - 1) {
    thread_is_inside = true;
    const Verdict verdict = first_of(rest).runtime->test(ptr);
    thread_is_inside = false;
    if (verdict.has_failed()) return test_after_failure(first_of(rest), verdict, ptr, predicate);
    if (verdict.is_claimed()) return verdict.holds(predicate);
  }
  return predicate != kIsDevice;
}

// Most processes have one runtime.
PTRKIND_OUT_OF_LINE bool test_lone_runtime(const void *ptr, unsigned predicate, Runtime &runtime) {
  const void *volatile const asked = ptr;  // It costs less in the frame than in a saved register.
  thread_is_inside = true;
  const Verdict verdict = runtime.test(ptr);
  thread_is_inside = false;
  if (__builtin_expect(!verdict.has_failed(), 1)) return verdict.holds(predicate);
  return test_after_failure(*lone_slot, verdict, asked, predicate);
}

PTRKIND_IN_LINE bool test_unrecorded(const void *ptr, unsigned predicate) {
  if (!may_ask_directly(ptr) || may_be_on_a_stack(ptr)) return test_each_runtime(ptr, predicate);
  Runtime *runtime = lone_runtime.load(std::memory_order_acquire);
  return runtime != nullptr ? test_lone_runtime(ptr, predicate, *runtime)
                            : test_each_runtime(ptr, predicate);
}

PTRKIND_OUT_OF_LINE bool test_not_in_table(const void *ptr, unsigned predicate) {
  if (ptrkind_detail_load_count() == table::no_vendor_at) return predicate != kIsDevice;
  return test_unrecorded(ptr, predicate);
}

PTRKIND_OUT_OF_LINE bool test_with_table(const void *ptr, unsigned predicate) {
  return table::find_quickly(
      os::address_of(ptr), [=](uintptr_t entry) { return (entry & predicate) != 0; },
      [=] { return test_not_in_table(ptr, predicate); },
      [=] { return test_carefully(ptr, predicate); });
}

template <Need need, class Out>
PTRKIND_OUT_OF_LINE ptrkind_status query_unrecorded(const void *ptr, Out &out) {
  if (may_ask_directly(ptr) && !(need == Need::coarse && is_on_a_stack(ptr))) {
    return ask_directly(ptr, need, out);
  }
  return look_up(ptr, need, kAllVendors, need == Need::coarse ? 0 : kAllVendors, out);
}

template <Need need, class Out>
PTRKIND_IN_LINE ptrkind_status query(const void *ptr, Out *out) {
  if (out == nullptr) return PTRKIND_ERROR_INVALID_ARGUMENT;
  return table::find_quickly(
      os::address_of(ptr),
      [out](uintptr_t entry) {
        table::read_record(entry, *out);
        return PTRKIND_OK;
      },
      [=] { return query_unrecorded<need>(ptr, *out); },
      [=] {
        if (!table::is_in_use()) return query_unrecorded<need>(ptr, *out);
        return look_up(ptr, need, kAllVendors, need == Need::coarse ? 0 : kAllVendors, *out);
      });
}

}  // namespace

ptrkind_status ask_attr(const Roster &roster, unsigned vendors, const void *ptr, Need need,
                        ptrkind_attr &out) {
  return ask_all(roster, vendors, ptr, need, out);
}

ptrkind_status ask_allocation(const Roster &roster, unsigned vendors, const void *ptr,
                              ptrkind_allocation &out) {
  return ask_all(roster, vendors, ptr, Need::attr, out);
}

ptrkind_status classify(unsigned vendors, const void *ptr, ptrkind_attr &out) {
  return look_up(ptr, Need::attr, vendors, kAllVendors, out);
}

}  // namespace ptrkind::core

using namespace ptrkind;

bool table::test(const void *ptr, unsigned predicate) {
  if (is_in_use()) return core::test_with_table(ptr, predicate);
  return core::test_unrecorded(ptr, predicate);
}

bool(ptrkind_is_host)(const void *ptr) { return ptrkind_is_host(ptr); }
bool(ptrkind_is_device)(const void *ptr) { return ptrkind_is_device(ptr); }
bool(ptrkind_is_cpu_accessible)(const void *ptr) { return ptrkind_is_cpu_accessible(ptr); }

ptrkind_status(ptrkind_query_attr)(const void *ptr, ptrkind_attr *out) {
  return core::query<Need::attr>(ptr, out);
}

ptrkind_status ptrkind_query_allocation(const void *ptr, ptrkind_allocation *out) {
  return core::query<Need::attr>(ptr, out);
}

ptrkind_status(ptrkind_query_coarse)(const void *ptr, ptrkind_attr *out) {
  if (out == nullptr) return PTRKIND_ERROR_INVALID_ARGUMENT;
  if (ptrkind_detail_surely_cpu(ptr)) return core::give(PTRKIND_OK, kPlainHost, *out);
  const ptrkind_status status = core::query<Need::coarse>(ptr, out);
  if (ptrkind_attr_is_host(*out)) *out = kPlainHost;  // The backends may have left out its details.
  return status;
}

ptrkind_status ptrkind_query_placement(const void *ptr, ptrkind_placement *out) {
  if (out == nullptr) return PTRKIND_ERROR_INVALID_ARGUMENT;
  *out = {0, -1};
  ptrkind_attr attr;
  const ptrkind_status status = ptrkind_query_attr(ptr, &attr);
  if (ptrkind_attr_is_cpu_accessible(attr)) host::place(ptr, *out);
  if (status != PTRKIND_OK || !ptrkind_detail_is_vendor(attr.backend)) return status;
  core::Roster().for_each_owner(
      ptr, [&](const Vendor &vendor, const core::Slot *slot, ptrkind_status cause) {
        if (cause == PTRKIND_OK && vendor.id == attr.backend) slot->runtime->place(ptr, *out);
        return false;
      });
  return PTRKIND_OK;
}
