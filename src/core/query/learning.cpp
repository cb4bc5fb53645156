#include "query/learning.hpp"

#include <ptrkind/learn.h>

#include "query/pointers.hpp"
#include "runtimes/settings.hpp"
#include "table/learnt.hpp"
#include "table/pages.hpp"

namespace ptrkind::core {
namespace {

constexpr ptrkind_events kAllEvents =
    ((2U << std::size(kVendors)) - 1) | PTRKIND_EVENTS_FROM_DRIVERS;
static_assert(PTRKIND_EVENTS_CUDA == bit_of(PTRKIND_BACKEND_CUDA));

std::atomic<unsigned> sources_of_event[9];

// Pages that could not be learnt, so that asking about them stays as cheap as with no source. Each
// entry holds the count of events too, and so lapses at the next.
std::atomic<uint64_t> refusals[4096];

// Only the page that was asked about is certainly alive: its neighbour's munmap may have been
// reported, and yet not have happened. An address that the CPU cannot read, or that a driver has
// reserved, can become device memory with no event, and dlclose unmaps with none.
bool learn_host(const Roster &roster, const void *ptr, uint64_t events_before) {
  bool is_reserved = false;
  roster.for_each_owner(nullptr, [&](const Vendor &, const Slot *slot, ptrkind_status cause) {
    return is_reserved = cause != PTRKIND_OK || slot->runtime->has_reserved(ptr);
  });
  return !is_reserved && os::path_at(ptr) == nullptr && os::is_readable(os::address_of(ptr)) &&
         table::learn_page(os::address_of(ptr), events_before);
}

// Pools, mappings and imports end in ways of their own, which no source reports.
bool learn_device(const Roster &roster, const void *ptr, ptrkind_backend vendor,
                  uint64_t events_before) {
  // A caller's hooks are in one copy of the runtime, and nothing says in which.
  const bool is_hooked =
      (ptrkind_covered_events() & bit_of(vendor)) != 0 && roster.count(bit_of(vendor)) == 1;
  ptrkind_allocation facts;
  if ((!is_hooked && (ptrkind_covered_events() & PTRKIND_EVENTS_FROM_DRIVERS) == 0) ||
      ask_allocation(roster, bit_of(vendor), ptr, facts) != PTRKIND_OK ||
      facts.attr.kind != PTRKIND_KIND_DEVICE || facts.attr.device < 0 || facts.size == 0 ||
      facts.origin > PTRKIND_ORIGIN_PLAIN ||
      (facts.ipc & (PTRKIND_IPC_HANDLE | PTRKIND_IPC_UNKNOWN)) != PTRKIND_IPC_HANDLE) {
    return false;
  }
  if (!is_hooked) {
    if (!table::has_place_for(facts)) return false;  // or it would collect a callback at each try
    bool is_reported = false;
    roster.for_each_owner(nullptr, [&](const Vendor &, const Slot *slot, ptrkind_status cause) {
      return is_reported = cause == PTRKIND_OK && number_of(*slot) == facts.runtime &&
                           slot->runtime->report_end_of(facts);
    });
    // The callback may have gone to an allocation that has taken this one's place.
    ptrkind_allocation again;
    if (!is_reported || ask_allocation(roster, bit_of(vendor), ptr, again) != PTRKIND_OK ||
        ptrkind_same_allocation(&facts, &again) == PTRKIND_SAMENESS_DIFFERENT) {
      return false;
    }
  }
  return table::learn_allocation(facts, events_before);
}

ptrkind_events count_covered() {
  ptrkind_events events = 0;
  for (unsigned bit = 0; bit < std::size(sources_of_event); ++bit) {
    events |= sources_of_event[bit] != 0 ? 1U << bit : 0;
  }
  return events;
}

// Threads may race here, so each makes sure that what it wrote is still true.
void publish_sources(const char *verb, ptrkind_events events) {
  ptrkind_events covered = 0;
  do {
    covered = count_covered();
    __atomic_store_n(&ptrkind_shortcuts.events, covered, __ATOMIC_SEQ_CST);
    covered != 0 ? table::detours |= table::kLearning
                 : table::detours &= ~uint64_t{table::kLearning};
  } while (covered != count_covered());
  if (settings().log && os::may_log()) {
    const auto word = [&](ptrkind_events bit, const char *name) {
      return (events & bit) != 0 ? name : "";
    };
    os::warn("event source %s:%s%s%s%s%s", verb, word(PTRKIND_EVENTS_MAPPINGS, " mappings"),
             word(PTRKIND_EVENTS_CUDA, " cuda"), word(PTRKIND_EVENTS_HIP, " hip"),
             word(PTRKIND_EVENTS_ZE, " ze"),
             word(PTRKIND_EVENTS_FROM_DRIVERS, " drivers' callbacks"));
  }
}

}  // namespace

void learn(const Roster &roster, const void *ptr, ptrkind_attr attr, uint64_t events_before) {
  const uint64_t page = os::address_of(ptr) / table::kPageSize;
  const uint64_t refusal = page ^ events_before << 40;
  std::atomic<uint64_t> &last = refusals[page % std::size(refusals)];
  if (last.load(std::memory_order_relaxed) == refusal) return;
  const os::KeepErrno keep_errno;
  bool is_learnable = true;
  if (attr.kind == PTRKIND_KIND_DEVICE) {
    is_learnable = learn_device(roster, ptr, attr.backend, events_before);
  } else if (attr.kind == PTRKIND_KIND_HOST &&
             (ptrkind_covered_events() & PTRKIND_EVENTS_MAPPINGS) != 0) {
    is_learnable = learn_host(roster, ptr, events_before);
  }
  if (!is_learnable) last.store(refusal, std::memory_order_relaxed);
}

}  // namespace ptrkind::core

using namespace ptrkind;

ptrkind_status ptrkind_start_source(ptrkind_events events) {
  if (events == 0 || (events & ~core::kAllEvents) != 0) return PTRKIND_ERROR_INVALID_ARGUMENT;
  const core::Roster roster;  // for the fork handlers
  for (ptrkind_events rest = events; rest != 0; rest &= rest - 1)
    ++core::sources_of_event[__builtin_ctz(rest)];
  core::publish_sources("started", events);
  table::forget({});  // An answer from before the hooks were in must not be kept.
  return PTRKIND_OK;
}

ptrkind_status ptrkind_stop_source(ptrkind_events events) {
  if (events == 0 || (events & ~core::kAllEvents) != 0) return PTRKIND_ERROR_INVALID_ARGUMENT;
  if ((events & ~core::count_covered()) != 0) return PTRKIND_ERROR_NOT_FOUND;
  bool was_last = false;
  for (ptrkind_events rest = events; rest != 0; rest &= rest - 1) {
    was_last |= --core::sources_of_event[__builtin_ctz(rest)] == 0;
  }
  core::publish_sources("stopped", events);
  if (was_last) table::forget_all();
  return PTRKIND_OK;
}

void ptrkind_invalidate(const void *ptr, size_t size) {
  const uintptr_t begin = os::address_of(ptr);
  table::forget({begin, size > UINTPTR_MAX - begin ? UINTPTR_MAX : begin + size});
}
