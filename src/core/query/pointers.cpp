// The way from a pointer to its answer. The fast path is inline in <ptrkind/query.h>, and goes on
// in the entry points here with one look at the records. All else is `look_up`, the slow path.
#include "query/pointers.hpp"

#include <ptrkind/query.h>

#include "host/host.hpp"
#include "learnt/answers.hpp"
#include "query/audit.hpp"
#include "query/learning.hpp"
#include "runtimes/settings.hpp"
#include "runtimes/watch.hpp"
#include "table/records.hpp"
#include "table/shortcuts.hpp"

namespace ptrkind::core {
namespace {

// Counting begins at the first call of ptrkind_driver_queries, so that it costs others nothing.
std::atomic<bool> is_counting{false};
alignas(64) std::atomic<uint64_t> driver_queries{0};

constexpr auto is_tracked_or_current = [](uintptr_t entry) {
  return !table::is_learnt(entry) || !learnt::is_suspended();
};

// A coarse answer drops the tag of declared host memory, which the inline steps cannot give either.
void drop_details_of_plain_host(ptrkind_attr &attr) {
  if (attr.kind == PTRKIND_KIND_HOST && ptrkind_attr_is_host(attr)) attr = kPlainHost;
}

Reply look_up_coarse(const void *ptr, bool leaves_no_trace) {
  Reply reply = look_up({ptr, Need::coarse, kAllVendors, 0, leaves_no_trace});
  drop_details_of_plain_host(reply.facts.attr);
  return reply;
}

// This repeats the look at the page map for programs built against 1.1, which see no learnt page.
[[gnu::noinline]] bool test_unrecorded(const void *ptr, unsigned predicate) {
  const unsigned page = ptrkind_detail_page(ptr);
  if ((page & PTRKIND_DETAIL_RECORDED) != 0) return (page & predicate) != 0;
  if (predicate == kIsHost ? ptrkind_detail_surely_host(ptr) : ptrkind_detail_surely_cpu(ptr)) {
    return predicate != kIsDevice;
  }
  const unsigned if_ordinary = predicate == kIsHost ? vendors_with(&Traits::takes_host_memory) : 0;
  const Reply reply = look_up({ptr, Need::predicate, kAllVendors, if_ordinary});
  return (predicates_of(reply.facts.attr) & predicate) != 0;
}

// Where the inline predicates leave off.
bool test(const void *ptr, unsigned predicate) {
  return table::find_quickly(
      ptr, is_tracked_or_current, [=](uintptr_t entry) { return (entry & predicate) != 0; },
      [=] { return test_unrecorded(ptr, predicate); });
}

[[gnu::noinline]] ptrkind_status query_slowly(const void *ptr, ptrkind_attr &out) {
  const Reply reply = look_up({ptr, Need::attr});
  out = reply.facts.attr;
  return reply.status;
}

[[gnu::noinline]] ptrkind_status query_slowly(const void *ptr, ptrkind_allocation &out) {
  const Reply reply = look_up({ptr, Need::allocation});
  out = reply.facts;
  return reply.status;
}

[[gnu::noinline]] ptrkind_status query_coarse_slowly(const void *ptr, ptrkind_attr &out) {
  const Reply reply = look_up_coarse(ptr, false);
  out = reply.facts.attr;
  return reply.status;
}

// Learnt records are passed over: a free that nobody reported would falsify their details.
template <class Out>
[[gnu::always_inline]] inline ptrkind_status query(const void *ptr, Out *out) {
  if (out == nullptr) return PTRKIND_ERROR_INVALID_ARGUMENT;
  return table::find_quickly(
      ptr, [](uintptr_t entry) { return !table::is_learnt(entry); },
      [out](uintptr_t entry) {
        table::read_record(entry, *out);
        return PTRKIND_OK;
      },
      [=] { return query_slowly(ptr, *out); });
}

// Why the memory is known to be the process's own, or PTRKIND_BASIS_DRIVER if it is not.
ptrkind_basis basis_for_ordinary(const void *ptr, Need need, unsigned learnt_bits) {
  if (table::is_proven(ptr)) return PTRKIND_BASIS_PROOF;
  const bool is_cpus =
      (learnt_bits & (PTRKIND_DETAIL_RECORDED | table::kClaimedPage)) == table::kClaimedPage &&
      need == Need::predicate;
  return is_cpus || (learnt_bits & table::kLearntPage) != 0 ? PTRKIND_BASIS_LEARNT
                                                            : PTRKIND_BASIS_DRIVER;
}

// A tracked record answers any need. What is learnt answers only what no unseen free can change.
bool recall(const RuntimeList &runtimes, const Question &question, bool trusts_learnt,
            unsigned page, Reply &reply) {
  const void *ptr = question.ptr;
  const bool takes_learnt = trusts_learnt && question.need <= Need::coarse;
  const learnt::Owner *owner = learnt::owner_of_page(ptr, takes_learnt ? page : 0);
  if (owner != nullptr && (question.need == Need::predicate || owner->is_coarse_answer)) {
    reply.basis = PTRKIND_BASIS_LEARNT;
    reply.facts.attr = owner->attr;
    reply.facts.runtime = owner->runtime;
    return !settings().audit || audit_owner(runtimes, ptr, owner->attr);
  }
  const table::Found found = table::find(ptr, reply.facts);
  const bool is_tracked = found == table::Found::tracked;
  if (!is_tracked && (found == table::Found::nothing || !takes_learnt)) return false;
  reply.basis = is_tracked ? PTRKIND_BASIS_TRACKED : PTRKIND_BASIS_LEARNT;
  const char *source = is_tracked ? "a tracked range" : "a learnt answer";
  return !is_inherited(reply.facts.runtime) &&
         (!settings().audit || audit_record(runtimes, ptr, source, reply.facts));
}

}  // namespace

// Each step is exact, and the first that can answer does.
Reply look_up(const Question &question) {
  const void *ptr = question.ptr;
  const RuntimeList runtimes;
  const uint64_t events_before = learnt::count_events();
  const bool trusts_learnt = learnt::is_learning() && runtimes.is_current();
  const unsigned switched_on = settings().vendors;
  unsigned vendors = question.vendors & switched_on;
  const bool asks_all = vendors == switched_on;
  Reply reply;

  // 1. The process's own memory, as the proof or a learnt page shows it.
  const unsigned page = trusts_learnt ? table::pages.at(ptr) : 0;
  const ptrkind_basis ordinary = basis_for_ordinary(ptr, question.need, page);
  const char *source = ordinary == PTRKIND_BASIS_LEARNT ? "a learnt answer" : "the address space";
  if (ordinary != PTRKIND_BASIS_DRIVER && question.if_ordinary != kAllVendors &&
      (!settings().audit || audit_host(runtimes, ptr, source, switched_on))) {
    vendors &= question.if_ordinary;
    reply.basis = ordinary;
    reply.facts.attr = kPlainHost;
    reply.facts.runtime = 0;
    if (vendors == 0 || runtimes.count(vendors) == 0) return reply;
  }

  // 2. What is tracked, or what a driver has claimed before.
  if (recall(runtimes, question, trusts_learnt, page, reply)) return reply;

  // 3. The drivers.
  const bool has_runtime = runtimes.count(vendors) != 0;
  if (has_runtime && ptr != nullptr && !question.leaves_no_trace && is_counting) ++driver_queries;
  reply.basis = has_runtime ? PTRKIND_BASIS_DRIVER : PTRKIND_BASIS_NO_RUNTIME;
  const DriversStatus result = ask_drivers(runtimes, vendors, ptr, question.need, reply.facts,
                                           ordinary == PTRKIND_BASIS_DRIVER);
  reply.status = result.status;
  if (reply.status != PTRKIND_OK || ptr == nullptr || runtimes.is_nested()) return reply;
  const bool is_disowned = reply.facts.attr.kind == PTRKIND_KIND_HOST;
  if (settings().audit && is_disowned && asks_all) {
    audit_host(runtimes, ptr, "PTRKIND_BACKENDS", ~switched_on);  // The user's choice stands.
  }
  if (ordinary != PTRKIND_BASIS_DRIVER || !result.is_unanimous || !is_watching()) return reply;

  // 4. Under the watch, check a disowned address against the drivers' mappings, and keep the
  // answer.
  const Answered answered{runtimes, vendors, ptr, events_before,
                          asks_all && !question.leaves_no_trace};
  if (is_disowned) {
    reply.status = confirm_and_learn_host(answered, reply.facts.attr);
  } else if ((page & table::kClaimedPage) == 0 && !table::has_record(ptr)) {
    learn_claim(answered, reply.facts);
  }
  return reply;
}

}  // namespace ptrkind::core

using namespace ptrkind;

alignas(64) ptrkind_detail_shortcuts ptrkind_shortcuts = table::empty_shortcuts(core::test);

bool(ptrkind_is_host)(const void *ptr) {
  return (PTRKIND_DETAIL_LIKELY(ptrkind_detail_proof_is_host()) &&
          ptrkind_detail_in_heap_or_stack(ptr)) ||
         ptrkind_is_host(ptr);
}

bool(ptrkind_is_device)(const void *ptr) { return ptrkind_is_device(ptr); }
bool(ptrkind_is_cpu_accessible)(const void *ptr) { return ptrkind_is_cpu_accessible(ptr); }

ptrkind_status(ptrkind_query_attr)(const void *ptr, ptrkind_attr *out) {
  return core::query(ptr, out);
}

ptrkind_status ptrkind_query_allocation(const void *ptr, ptrkind_allocation *out) {
  return core::query(ptr, out);
}

ptrkind_status(ptrkind_query_coarse)(const void *ptr, ptrkind_attr *out) {
  if (out == nullptr) return PTRKIND_ERROR_INVALID_ARGUMENT;
  const learnt::Owner *owner = learnt::owner_of_page(ptr, ptrkind_detail_page(ptr));
  if (owner != nullptr && owner->is_coarse_answer) {
    *out = owner->attr;
    return PTRKIND_OK;
  }
  *out = kPlainHost;
  if (ptrkind_detail_surely_cpu(ptr)) return PTRKIND_OK;
  return table::find_quickly(
      ptr, core::is_tracked_or_current,
      [out](uintptr_t entry) {
        table::read_record(entry, *out);
        core::drop_details_of_plain_host(*out);
        return PTRKIND_OK;
      },
      [=] { return core::query_coarse_slowly(ptr, *out); });
}

ptrkind_status ptrkind_explain(const void *ptr, ptrkind_explanation *out) {
  if (out == nullptr) return PTRKIND_ERROR_INVALID_ARGUMENT;
  const core::Reply reply = core::look_up_coarse(ptr, true);
  *out = {reply.facts.attr, reply.basis, reply.facts.runtime, {}};
  return reply.status;
}

uint64_t ptrkind_driver_queries(void) {
  if (!core::is_counting) core::is_counting = true;
  return core::driver_queries;
}

ptrkind_status ptrkind_query_placement(const void *ptr, ptrkind_placement *out) {
  if (out == nullptr) return PTRKIND_ERROR_INVALID_ARGUMENT;
  *out = {0, -1};
  ptrkind_attr attr;
  const ptrkind_status status = ptrkind_query_attr(ptr, &attr);
  if (ptrkind_attr_is_cpu_accessible(attr)) host::place(ptr, *out);
  if (status != PTRKIND_OK || !ptrkind_detail_is_vendor(attr.backend)) return status;
  core::find_runtime(core::RuntimeList(), bit_of(attr.backend), [&](const core::Slot &slot) {
    slot.runtime->place(ptr, *out);
    return false;
  });
  return PTRKIND_OK;
}
