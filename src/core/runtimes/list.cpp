#include "runtimes/list.hpp"

#include <dlfcn.h>

#include <mutex>
#include <utility>

#include "learnt/answers.hpp"
#include "os/exit.hpp"
#include "os/mappings.hpp"
#include "os/references.hpp"
#include "runtimes/settings.hpp"
#include "runtimes/watch.hpp"
#include "table/shortcuts.hpp"

namespace ptrkind::core {

alignas(64) std::atomic<uint64_t> stable_at{0};
std::atomic<uint64_t> lock_free_runtimes{0};
os::Mutex slots_lock;

namespace {

using os::LoaderUse;

// While every library is held, the fronts can be visited with no lock too. This then has kAllHeld
// and a bit for each front's slot. Otherwise it is 0.
constexpr uint64_t kAllHeld = uint64_t{1} << 32;
std::atomic<uint64_t> held_fronts{0};

// The held slots whose handles have been prepared.
std::atomic<uint32_t> prepared{0};

std::atomic<uint64_t> survey_requests{0};

// What one pass over the loaded libraries has found.
struct Survey {
  uint64_t loads = 0;
  uint64_t lock_free = 0;
  uint32_t held = 0;
  bool has_locked_owners = false;
  bool has_loading = false;
  bool is_stable = true;
  bool is_unloading = false;  // This thread is in dlclose, so only held libraries are safe.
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
    if (slot.is_lock_free) {
      survey.lock_free |= uint64_t{bit_of(slot)} << (slot.vendor->takes_host_memory ? 0 : 32);
    } else {
      const bool is_awake = slot.runtime != nullptr && slot.stage != Stage::idle;
      survey.has_locked_owners |= is_awake || failure_of(slot) != PTRKIND_OK;
    }
    if (slot.stage == Stage::held) survey.held |= bit_of(slot);
    if (slot.role == Role::front) fronts |= bit_of(slot);
    is_all_held &= slot.stage == Stage::held;
    survey.has_loading |= slot.stage == Stage::loading;
    survey.is_stable &=
        slot.stage == Stage::held || (slot.stage == Stage::idle && slot.runtime == nullptr);
    if (slot.stage == Stage::in_use && !slot.cannot_be_held) survey.choose(slot);
  }
  bool proof_is_host = true;
  for (const Vendor &vendor : kVendors) {
    survey.has_locked_owners |= unlisted_runtimes[vendor.id] != PTRKIND_OK;
    if (unlisted_runtimes[vendor.id] != PTRKIND_OK) present |= bit_of(vendor.id);
    proof_is_host &= !vendor.takes_host_memory || (present & bit_of(vendor.id)) == 0;
  }
  survey.is_stable &= !survey.has_locked_owners;
  if (lock_free_runtimes != survey.lock_free) lock_free_runtimes = survey.lock_free;
  held_fronts = is_all_held && survey.is_stable ? kAllHeld | fronts : 0;
  const uint64_t requests = survey_requests;
  survey.is_stable &= update_hooks(list);
  table::publish_shortcuts(survey.loads, present == 0, proof_is_host);
  if (survey.is_stable) stable_at = survey.loads;
  if (requests != survey_requests) stable_at = 0;
}

// Brings the slots up to date, and runs `then` under the same locks. find_loader_use comes before
// those, since it can wait for the loader.
template <class Then>
Survey survey_slots(LoaderUse &loader, bool sees_device_memory, Then then) {
  uint64_t loads = ptrkind_detail_load_count();
  if (loads == UINT64_MAX) os::with_library_list([&](auto &list) { loads = list.loads; });
  loader = os::find_loader_use();
  Survey survey;
  os::with_library_list([&](const os::LibraryList &list) {
    const std::lock_guard<os::Mutex> lock(slots_lock);
    if (list.loads != loads) loader = {LoaderUse::another_thread, UINT32_MAX};
    survey.loads = list.loads;
    if (loader.by == LoaderUse::this_thread && os::list_state() == r_debug::RT_DELETE) {
      survey.is_unloading = survey.has_locked_owners = true;
      survey.is_stable = false;
      survey.lock_free = lock_free_runtimes;
    } else {
      match_slots_to_libraries(list);
      bind_ready(list, loader, sees_device_memory);
      find_runtimes_in_use();
      publish(list, survey);
    }
    then(survey);
  });
  return survey;
}

void hold(const Survey &survey) {
  const bool is_held = os::hold(survey.to_hold, survey.path, survey.space);
  os::with_library_list([&](const os::LibraryList &list) {
    const std::lock_guard<os::Mutex> lock(slots_lock);
    match_slots_to_libraries(list);
    bind_ready(list, {LoaderUse::another_thread, UINT32_MAX}, false);
    for (Slot &slot : slots) {
      if (slot.library.handle() != survey.to_hold.handle() || slot.stage >= Stage::held) continue;
      if (is_held && slot.stage != Stage::loading) slot.stage = Stage::held;
      slot.cannot_be_held = !is_held;
      slot.was_opened = is_held;
    }
  });
}

// Surveys the libraries, and takes a reference to each that has come into use.
Survey survey_and_hold(bool may_call_loader) {
  // This is long enough for another thread's dlsym or the start of its dlopen. The wait needs a
  // limit, since a constructor there may be waiting for this thread.
  constexpr long kWaitMilliseconds = 50;
  static std::atomic<uint64_t> waited_in_vain_at{0};
  const os::DelayCancellation delay_cancellation;
  watch_forks();
  table::set_up_shortcuts(settings().audit);
  if (may_call_loader && is_watch_wanted() && !os::is_staying_loaded() &&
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
    if (!look() && !os::wait_until(look, kWaitMilliseconds)) waited_in_vain_at = survey.loads;
    if (survey.to_hold.handle() == nullptr || !may_call_loader || os::is_exiting() ||
        os::find_loader_use().by != LoaderUse::nobody) {
      break;
    }
    hold(survey);
  }
  // An exit handler that is registered now runs before those of the runtimes that are held by now.
  static std::atomic<uint32_t> watched{0};
  if (loader.by != LoaderUse::this_thread && (survey.held & ~watched) != 0) {
    watched |= survey.held;
    os::watch_exit();
  }
  return survey;
}

}  // namespace

RuntimeList::RuntimeList(bool may_call_loader) {
  thread_is_in_query_or_hook = true;
  const uint64_t loads = ptrkind_detail_load_count();
  is_stable_ = loads == stable_at;
  lock_free_ = lock_free_runtimes;
  if (is_nested_) {
    is_current_ = loads == os::load(ptrkind_shortcuts.surveyed_at);
  } else if (!is_stable_ || learnt::is_suspended()) {
    bring_up_to_date(may_call_loader);
  }
}

void RuntimeList::bring_up_to_date(bool may_call_loader) {
  if (!is_stable_) {
    const Survey survey = survey_and_hold(may_call_loader);
    lock_free_ = survey.lock_free;
    has_locked_owners_ = survey.has_locked_owners;
    is_stable_ = survey.is_stable;
    is_current_ = !survey.is_unloading;
  }
  if (!learnt::is_suspended() || !may_call_loader) return;
  thread_is_in_query_or_hook = false;  // Subscribers may query.
  resume_learning();
  thread_is_in_query_or_hook = true;
}

void RuntimeList::visit_with_lock(const void *ptr, bool all, Visit visit) const {
  const auto visit_as_busy = [&] {
    for (const Vendor &vendor : kVendors) {
      if (visit(vendor, nullptr, PTRKIND_ERROR_LOADER_BUSY)) return;
    }
  };
  if (is_nested_) return is_stable_ && lock_free_ == 0 ? void() : visit_as_busy();
  if (const uint64_t fronts = held_fronts; is_stable_ && fronts != 0) {
    for (uint64_t rest = fronts - kAllHeld; rest != 0; rest &= rest - 1) {
      if (visit(*first_of(rest).vendor, &first_of(rest), PTRKIND_OK)) return;
    }
    return;
  }

  const os::DelayCancellation delay_cancellation;
  const auto asked = static_cast<uint32_t>(lock_free_ | lock_free_ >> 32);
  const auto visit_surveyed = [&](const Survey &survey) {
    if (survey.is_unloading) return visit_as_busy();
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
      const ptrkind_status cause = unlisted_runtimes[vendor.id];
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
  stable_at = 0;
  const RuntimeList runtimes;
}

void prepare_handle(void *handle) {
  for (uint32_t rest = prepared; rest != 0; rest &= rest - 1) {
    if (first_of(rest).library.handle() == handle) return;
  }
  const os::DelayCancellation delay_cancellation;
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
