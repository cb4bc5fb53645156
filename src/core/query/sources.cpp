#include "query/sources.hpp"

#include <ptrkind/learn.h>
#include <ptrkind/track.h>

#include "learnt/answers.hpp"
#include "query/drivers.hpp"
#include "runtimes/settings.hpp"
#include "runtimes/watch.hpp"

namespace ptrkind::core {
namespace {

constexpr ptrkind_events kAllEvents =
    ((2U << std::size(kVendors)) - 1) | PTRKIND_EVENTS_FROM_DRIVERS;
static_assert(PTRKIND_EVENTS_CUDA == bit_of(PTRKIND_BACKEND_CUDA));

std::atomic<unsigned> sources_of_event[9];
std::atomic<bool> has_set_callbacks{false};

bool set_callback(const RuntimeList &runtimes, const ptrkind_allocation &facts, bool is_on) {
  return find_runtime(runtimes, kAllVendors, [&](const Slot &slot) {
           return number_of(slot) == facts.runtime && slot.runtime->report_end_of(facts, is_on);
         }) != nullptr;
}

void take_callback_back(const void * /*ptr*/, size_t /*size*/, const ptrkind_allocation *facts,
                        void * /*unused*/) {
  if (facts->size != 0) set_callback(RuntimeList(), *facts, false);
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
  } while (covered != count_covered());
  if (settings().log && os::may_log()) {
    char names[128] = {};
    const auto add = [&](ptrkind_events event, const char *name) {
      const size_t length = strlen(names);
      if ((events & event) != 0) snprintf(names + length, sizeof names - length, " %s", name);
    };
    add(PTRKIND_EVENTS_MAPPINGS, "mappings");
    for (const Vendor &vendor : kVendors) add(bit_of(vendor.id), vendor.names[0]);
    add(PTRKIND_EVENTS_FROM_DRIVERS, "drivers' callbacks");
    os::warn("event source %s:%s", verb, names);
  }
}

}  // namespace

bool arrange_report_of_free(const RuntimeList &runtimes, const ptrkind_allocation &facts) {
  const ptrkind_events covered = ptrkind_covered_events();
  const unsigned vendor = bit_of(facts.attr.backend);
  // Pools, mappings and imports end in ways of their own, which no source reports.
  if (covered == 0 || facts.attr.kind != PTRKIND_KIND_DEVICE || facts.attr.device < 0 ||
      facts.size == 0 || facts.origin > PTRKIND_ORIGIN_PLAIN ||
      (facts.ipc & (PTRKIND_IPC_HANDLE | PTRKIND_IPC_UNKNOWN)) != PTRKIND_IPC_HANDLE ||
      !learnt::has_place_for(facts)) {
    return false;
  }
  // A caller's hooks are in one copy of the runtime, and nothing says in which.
  if ((covered & vendor) != 0 && runtimes.count(vendor) == 1) return true;
  if ((covered & PTRKIND_EVENTS_FROM_DRIVERS) == 0 || !set_callback(runtimes, facts, true)) {
    return false;
  }
  has_set_callbacks = true;
  // The callback may have gone to an allocation that has taken this one's place.
  ptrkind_allocation again;
  return ask_drivers(runtimes, vendor, facts.base, Need::allocation, again).status == PTRKIND_OK &&
         ptrkind_same_allocation(&facts, &again) != PTRKIND_SAMENESS_DIFFERENT;
}

}  // namespace ptrkind::core

using namespace ptrkind;

ptrkind_status ptrkind_start_source(ptrkind_events events) {
  if (events == 0 || (events & ~core::kAllEvents) != 0) return PTRKIND_ERROR_INVALID_ARGUMENT;
  bool is_first = false;
  for (ptrkind_events rest = events; rest != 0; rest &= rest - 1) {
    is_first |= core::sources_of_event[__builtin_ctz(rest)]++ == 0;
  }
  core::publish_sources("started", events);
  // What was learnt before has no record, so subscribers would not hear of its free.
  if (is_first) learnt::suspend();
  core::change_watchers(__builtin_popcount(events));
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
  // Subscribers hear of each record that is forgotten, which is when its callback can go.
  const bool takes_back = was_last && core::has_set_callbacks.exchange(false) &&
                          ptrkind_subscribe(core::take_callback_back, nullptr) == PTRKIND_OK;
  if (was_last) learnt::suspend();
  core::change_watchers(-__builtin_popcount(events));
  if (takes_back) ptrkind_unsubscribe(core::take_callback_back, nullptr);
  return PTRKIND_OK;
}

void ptrkind_invalidate(const void *ptr, size_t size) {
  const uintptr_t begin = os::address_of(ptr);
  learnt::forget({begin, size > UINTPTR_MAX - begin ? UINTPTR_MAX : begin + size});
}
