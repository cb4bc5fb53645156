#include "runtimes/roster.hpp"

#include <dlfcn.h>

#include <mutex>
#include <utility>

#include "os/exit.hpp"
#include "os/imports.hpp"
#include "os/mappings.hpp"
#include "runtimes/fork.hpp"
#include "runtimes/settings.hpp"
#include "runtimes/watch.hpp"
#include "table/learnt.hpp"
#include "table/shortcuts.hpp"

namespace ptrkind::core {

alignas(64) std::atomic<uint64_t> settled_at{0};
std::atomic<uint64_t> direct_runtimes{0};
os::Mutex roster_lock;

namespace {

using os::LoaderUse;

// While every library is held, none can go, and they are visited with no lock. This is then
// kAllHeld and the slots of the fronts, else 0.
constexpr uint64_t kAllHeld = uint64_t{1} << 32;
std::atomic<uint64_t> held_fronts{0};

// The held slots whose handles have been prepared.
std::atomic<uint32_t> prepared{0};

std::atomic<uint64_t> survey_requests{0};

struct Survey {
  uint64_t loads = 0;
  uint64_t direct = 0;
  uint32_t held = 0;
  bool has_others = false;
  bool has_loading = false;
  bool is_settled = true;
  bool is_unloading = false;  // by this thread, so that nothing unheld may be touched
  os::Library to_hold{nullptr};
  unsigned space = 0;
  char path[512] = {};

  void choose(const Slot &slot) {
    to_hold = slot.library;
    space = slot.space;
    snprintf(path, sizeof path, "%s", slot.library.path());
  }
};

// A thin library that only loads the real one need have no functions of its own.
ptrkind_status failure_of(const Slot &slot) {
  if (slot.stage == Stage::loading) return PTRKIND_ERROR_LOADER_BUSY;
  for (const Slot &other : slots) {
    if (slot.failure != PTRKIND_ERROR_MISSING_SYMBOL) break;
    if (other.vendor == slot.vendor && other.runtime != nullptr) return PTRKIND_OK;
  }
  return slot.failure;
}

void log_change(const Slot &slot) {
  constexpr const char *kStages[] = {
      "", "being loaded, so not asked", "idle", "in use", "in use", "inherited"};
  static const char *told[PTRKIND_MAX_RUNTIMES];
  const ptrkind_status failure = slot.stage == Stage::loading ? PTRKIND_OK : failure_of(slot);
  const char *state = kStages[static_cast<size_t>(slot.stage)];
  if (failure != PTRKIND_OK) state = ptrkind_status_text(failure);
  const char *&last = told[number_of(slot) - 1];
  if (last != state && slot.stage != Stage::vacant && os::may_log()) {
    os::warn("%s: %s: %s%s", slot.vendor->names[0],
             slot.stage == Stage::inherited ? "a library" : slot.library.path(),
             failure != PTRKIND_OK ? "not asked: " : "", state);
  }
  last = state;
}

// Sums up the slots, and publishes what the queries may rely on until the next load.
void publish(const os::LibraryList &list, Survey &survey) {
  unsigned present = 0;
  uint32_t fronts = 0;
  bool is_all_held = true;
  for (const Slot &slot : slots) {
    if (settings().log) log_change(slot);
    if (slot.stage == Stage::vacant) continue;
    if (slot.role == Role::runtime || slot.vendor->create == nullptr)
      present |= bit_of(slot.vendor->id);
    if (slot.is_direct) {
      survey.direct |= uint64_t{bit_of(slot)} << (slot.vendor->takes_host_memory ? 0 : 32);
    } else {
      const bool is_awake = slot.runtime != nullptr && slot.stage != Stage::idle;
      survey.has_others |= is_awake || failure_of(slot) != PTRKIND_OK;
    }
    if (slot.stage == Stage::held) survey.held |= bit_of(slot);
    if (slot.role == Role::front) fronts |= bit_of(slot);
    is_all_held &= slot.stage == Stage::held;
    survey.has_loading |= slot.stage == Stage::loading;
    survey.is_settled &=
        slot.stage == Stage::held || (slot.stage == Stage::idle && slot.runtime == nullptr);
    if (slot.stage == Stage::live && !slot.resists_holding) survey.choose(slot);
  }
  bool proof_is_host = true;
  for (const Vendor &vendor : kVendors) {
    survey.has_others |= out_of_sight[vendor.id] != PTRKIND_OK;
    if (out_of_sight[vendor.id] != PTRKIND_OK) present |= bit_of(vendor.id);
    proof_is_host &= !vendor.takes_host_memory || (present & bit_of(vendor.id)) == 0;
  }
  survey.is_settled &= !survey.has_others;
  if (direct_runtimes != survey.direct) direct_runtimes = survey.direct;
  held_fronts = is_all_held && survey.is_settled ? kAllHeld | fronts : 0;
  const uint64_t requests = survey_requests;
  survey.is_settled &= update_hooks(list);
  if (!settings().audit) table::publish_shortcuts(survey.loads, present == 0, proof_is_host);
  if (survey.is_settled) settled_at = survey.loads;
  if (requests != survey_requests) settled_at = 0;
}

// Brings the slots up to date, and runs `then` while they are. Who is in the loader is found
// before the list's lock is taken, since that can wait for the loader's own.
template <class Then>
Survey survey_slots(LoaderUse &loader, bool has_evidence, Then then) {
  uint64_t loads = ptrkind_detail_load_count();
  if (loads == UINT64_MAX) os::with_library_list([&](auto &list) { loads = list.loads; });
  loader = os::find_loader_use();
  Survey survey;
  os::with_library_list([&](const os::LibraryList &list) {
    const std::lock_guard<os::Mutex> lock(roster_lock);
    if (list.loads != loads) loader = {LoaderUse::another_thread, UINT32_MAX};
    survey.loads = list.loads;
    if (loader.by == LoaderUse::this_thread && os::list_state() == r_debug::RT_DELETE) {
      survey.is_unloading = survey.has_others = true;
      survey.is_settled = false;
      survey.direct = direct_runtimes;
    } else {
      take_census(list);
      bind_ready(list, loader, has_evidence);
      notice_life();
      publish(list, survey);
    }
    then(survey);
  });
  return survey;
}

void hold(const Survey &survey) {
  const bool is_held = os::hold(survey.to_hold, survey.path, survey.space);
  os::with_library_list([&](const os::LibraryList &list) {
    const std::lock_guard<os::Mutex> lock(roster_lock);
    take_census(list);
    bind_ready(list, {LoaderUse::another_thread, UINT32_MAX}, false);
    for (Slot &slot : slots) {
      if (slot.library.handle() != survey.to_hold.handle() || slot.stage >= Stage::held) continue;
      if (is_held && slot.stage != Stage::loading) slot.stage = Stage::held;
      slot.resists_holding = !is_held;
      slot.was_opened = is_held;
    }
  });
}

Survey refresh(bool may_hold) {
  // Long enough for a dlsym or the start of a dlopen. A constructor may be waiting for this thread.
  constexpr long kPatience = 50;
  static std::atomic<uint64_t> waited_in_vain_at{0};
  const os::Undisturbed undisturbed;
  watch_forks();
  table::set_up_shortcuts(settings().audit);
  if (may_hold && is_watch_wanted() && !os::is_staying_loaded() &&
      os::find_loader_use().by == LoaderUse::nobody) {
    os::stay_loaded();
  }
  LoaderUse loader{};
  Survey survey;
  const auto look = [&] {
    survey = survey_slots(loader, false, [](Survey &) {});
    return !survey.has_loading || loader.by != LoaderUse::another_thread ||
           survey.loads == waited_in_vain_at;
  };
  for (int round = 0; round <= PTRKIND_MAX_RUNTIMES; ++round) {
    if (!look() && !os::wait_until(look, kPatience)) waited_in_vain_at = survey.loads;
    if (survey.to_hold.handle() == nullptr || !may_hold || os::is_exiting() ||
        os::find_loader_use().by != LoaderUse::nobody) {
      break;
    }
    hold(survey);
  }
  // A runtime's own exit handlers are older than this one, and so run after it.
  static std::atomic<uint32_t> watched{0};
  if (loader.by != LoaderUse::this_thread && (survey.held & ~watched) != 0) {
    watched |= survey.held;
    os::watch_exit();
  }
  return survey;
}

}  // namespace

Roster::Roster(bool may_hold) {
  thread_is_inside = true;
  const uint64_t loads = ptrkind_detail_load_count();
  is_settled_ = loads == settled_at;
  direct_ = direct_runtimes;
  if (is_nested_) {
    is_current_ = loads == os::load(ptrkind_shortcuts.surveyed_at);
  } else if (!is_settled_ || !table::is_trusted()) {
    catch_up(may_hold);
  }
}

void Roster::catch_up(bool may_hold) {
  if (!is_settled_) {
    const Survey survey = refresh(may_hold);
    direct_ = survey.direct;
    has_others_ = survey.has_others;
    is_settled_ = survey.is_settled;
    is_current_ = !survey.is_unloading;
  }
  if (table::is_trusted() || !may_hold) return;
  thread_is_inside = false;  // Subscribers may query.
  resume_learning();
  thread_is_inside = true;
}

void Roster::visit_others(const void *ptr, bool all, Visit visit) const {
  const auto turn_away = [&] {
    for (const Vendor &vendor : kVendors) {
      if (visit(vendor, nullptr, PTRKIND_ERROR_LOADER_BUSY)) return;
    }
  };
  if (is_nested_) return is_settled_ && direct_ == 0 ? void() : turn_away();
  if (const uint64_t fronts = held_fronts; is_settled_ && fronts != 0) {
    for (uint64_t rest = fronts - kAllHeld; rest != 0; rest &= rest - 1) {
      if (visit(*first_of(rest).vendor, &first_of(rest), PTRKIND_OK)) return;
    }
    return;
  }

  const os::Undisturbed undisturbed;
  const auto asked = static_cast<uint32_t>(direct_ | direct_ >> 32);
  const auto visit_surveyed = [&](const Survey &survey) {
    if (survey.is_unloading) return turn_away();
    for (const Slot &slot : slots) {
      if (slot.stage == Stage::vacant || (asked & bit_of(slot)) != 0) continue;
      const ptrkind_status cause = failure_of(slot);
      const bool may_own = slot.runtime != nullptr && slot.stage != Stage::idle;
      const bool counts = slot.role == Role::runtime
                              ? cause != PTRKIND_OK || slot.runtime != nullptr
                              : all || cause == PTRKIND_ERROR_NOT_BUILT;
      if (counts && (all || may_own || cause != PTRKIND_OK) && visit(*slot.vendor, &slot, cause)) {
        return;
      }
    }
    for (const Vendor &vendor : kVendors) {
      const ptrkind_status cause = out_of_sight[vendor.id];
      if (cause != PTRKIND_OK && visit(vendor, nullptr, cause)) return;
    }
  };
  LoaderUse loader = os::find_loader_use();
  survey_slots(loader,
               loader.by == LoaderUse::this_thread && ptr != nullptr &&
                   os::mapping_at(os::address_of(ptr)).kind != os::Mapping::ordinary,
               visit_surveyed);
}

void survey_again() {
  ++survey_requests;
  settled_at = 0;
  const Roster roster;
}

void prepare_handle(void *handle) {
  for (uint32_t rest = prepared; rest != 0; rest &= rest - 1) {
    if (first_of(rest).library.handle() == handle) return;
  }
  const os::Undisturbed undisturbed;
  Survey chosen;
  LoaderUse loader{};
  survey_slots(loader, false, [&](const Survey &survey) {
    if (survey.is_unloading || loader.by != LoaderUse::nobody || os::is_exiting()) return;
    for (Slot &slot : slots) {
      if (slot.library.handle() != handle || slot.stage == Stage::inherited) continue;
      if (!std::exchange(slot.was_opened, true)) chosen.choose(slot);
      if (slot.stage == Stage::held) prepared |= bit_of(slot);
    }
  });
  if (chosen.path[0] == '\0') return;
  const os::KeepDlerror keep_dlerror;
  if (os::hold(chosen.to_hold, chosen.path, chosen.space)) dlclose(handle);
}

}  // namespace ptrkind::core
