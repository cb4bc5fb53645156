#include "runtimes/watch.hpp"

#include <strings.h>

#include <algorithm>

#include <ptrkind/learn.h>

#include "learnt/answers.hpp"
#include "os/references.hpp"
#include "os/variables.hpp"
#include "runtimes/hooks.hpp"
#include "runtimes/list.hpp"
#include "runtimes/settings.hpp"

namespace ptrkind::core {
namespace {

std::atomic<int> watchers{0};
std::atomic<unsigned> watch_calls{0};  // those of them that ptrkind_unwatch may end
std::atomic<bool> is_all_hooked{false};
std::atomic<bool> has_given_up{false};
bool has_hooks = false;
uint64_t hooked_at = 0;  // the count of loads

void log(const char *subject, const char *message) {
  if (settings().log && os::may_log()) os::warn("%s: %s", subject, message);
}

// In this mode UCX writes to the same slots, and does not call on to what they held.
bool ucm_takes_the_slots() {
  const bool is_so = strcasecmp(os::variable("UCX_MEM_MMAP_HOOK_MODE"), "reloc") == 0;
  if (is_so) log("watch", "nothing is learnt under UCX_MEM_MMAP_HOOK_MODE=reloc");
  return is_so;
}

// The slot's library, and the one that makes its mapping calls if that is another.
void for_each_mapper(const Slot &slot, const os::LibraryList &list,
                     os::FunctionRef<void(os::Library)> visit) {
  visit(slot.library);
  const char *stem = slot.vendor->mapping_library;
  if (stem == nullptr) return;
  list.for_each([&](const os::ListedLibrary &listed) {
    const os::Library other = listed.library;
    if (listed.space == slot.space && os::has_stem(other.name(), stem) &&
        slot.library.needs(other)) {
      visit(other);
    }
  });
}

// An inherited library may have been unloaded since the fork, and maps nothing any more.
bool is_ready_to_hook(const Slot &slot) {
  return slot.stage > Stage::loading && slot.stage != Stage::inherited;
}

Hooked hook_all(const os::LibraryList &list) {
  Hooked worst = Hooked::already;
  for (const Slot &slot : slots) {
    if (slot.stage == Stage::loading) worst = Hooked::not_wholly;
    if (!is_ready_to_hook(slot)) continue;
    for_each_mapper(slot, list, [&](os::Library library) {
      const Hooked hooked = hook(library, slot.vendor->id);
      if (hooked == Hooked::not_wholly)
        log(library.path(), "cannot be watched, so nothing is learnt");
      worst = std::max(worst, hooked);
    });
  }
  for (const Vendor &vendor : kVendors) {
    if (unlisted_runtimes[vendor.id] == PTRKIND_OK) continue;
    log(vendor.names[0], "a runtime is out of sight, so nothing is learnt");
    worst = Hooked::not_wholly;
  }
  return worst;
}

void unhook_all(const os::LibraryList &list) {
  for (const Slot &slot : slots) {
    if (is_ready_to_hook(slot)) for_each_mapper(slot, list, &unhook);
  }
}

}  // namespace

void change_watchers(int change) {
  if (change > 0 && !thread_is_in_query_or_hook) os::stay_loaded();
  watchers += change;
  survey_again();
}

bool is_watch_wanted() { return watchers != 0 || settings().watch; }

bool update_hooks(const os::LibraryList &list) {
  const bool is_wanted = is_watch_wanted();
  if (is_wanted ? has_hooks && is_all_hooked && hooked_at == list.loads : !has_hooks) return true;
  if (is_wanted && !os::is_staying_loaded()) return false;
  if (is_wanted != has_hooks) {
    log("watch", is_wanted ? "started" : "stopped");
    has_given_up = is_wanted && ucm_takes_the_slots();
  }
  set_listening(is_wanted);
  has_hooks = is_wanted;
  hooked_at = list.loads;
  if (!is_wanted) unhook_all(list);
  const Hooked hooked = is_wanted && !has_given_up ? hook_all(list) : Hooked::not_wholly;
  const bool is_whole = hooked != Hooked::not_wholly;
  // A library that is newly hooked may have mapped memory over anything that was learnt.
  if (is_all_hooked.exchange(is_whole) != is_whole || hooked == Hooked::newly) learnt::suspend();
  return true;
}

void resume_learning() {
  if (table::is_announcing() || learnt::restart(&is_watching)) return;
  has_given_up = true;
  log("watch", "the process's mappings cannot be listed, so nothing is learnt");
}

bool is_watching() { return is_all_hooked && !has_given_up; }

void give_up_watching(const Vendor &vendor, const void *unheard) {
  if (!has_given_up.exchange(true) && settings().log && os::may_log()) {
    os::warn("watch: %s claims %p, whose mapping was not heard, so nothing is learnt any more",
             vendor.names[0], unheard);
  }
  learnt::suspend();
}

}  // namespace ptrkind::core

using namespace ptrkind;

ptrkind_status ptrkind_watch(void) {
  if (core::ucm_takes_the_slots()) return PTRKIND_ERROR_UNSUPPORTED;
  core::change_watchers(1);
  ++core::watch_calls;
  return PTRKIND_OK;
}

ptrkind_status ptrkind_unwatch(void) {
  unsigned calls = core::watch_calls;
  do {
    if (calls == 0) return PTRKIND_ERROR_NOT_FOUND;
  } while (!core::watch_calls.compare_exchange_weak(calls, calls - 1));
  core::change_watchers(-1);
  return PTRKIND_OK;
}
