#include "runtimes/slots.hpp"

#include <algorithm>

#include "os/mappings.hpp"
#include "runtimes/settings.hpp"

// Runtime's pure virtual functions would otherwise need the C++ runtime.
extern "C" __attribute__((weak, visibility("hidden"))) void __cxa_pure_virtual() {
  __builtin_trap();
}

namespace ptrkind::core {

Slot slots[PTRKIND_MAX_RUNTIMES];
ptrkind_status unlisted_runtimes[PTRKIND_BACKEND_OTHER];

namespace {

RuntimeStorage storage[PTRKIND_MAX_RUNTIMES];
os::LibraryList last_list{UINT64_MAX, 0};
size_t listed_count = 0;
size_t permanent_count = 0;

template <class Test>
Slot *find_slot(Test test) {
  Slot *found = std::find_if(std::begin(slots), std::end(slots), test);
  return found == std::end(slots) ? nullptr : found;
}

// An audit looks at the vendors that are switched off, too.
const Vendor *recognize(const char *name, const os::Library *library, Role &role) {
  for (const Vendor &vendor : kVendors) {
    role = vendor.recognize(name, library);
    if (role == Role::none) continue;
    if (settings().audit || !is_switched_off(vendor.id)) return &vendor;
    if (settings().log && library != nullptr && os::may_log()) {
      os::warn("%s: %s: not asked: switched off by PTRKIND_BACKENDS", vendor.names[0],
               library->path());
    }
  }
  return nullptr;
}

void bind(Slot &slot, Stage stage) {
  slot.stage = stage;
  if (slot.vendor->create == nullptr) {
    slot.failure = PTRKIND_ERROR_NOT_BUILT;
  } else if (slot.role == Role::runtime) {
    slot.runtime = slot.vendor->create(slot.library, storage[number_of(slot) - 1]);
    if (slot.runtime == nullptr) slot.failure = PTRKIND_ERROR_MISSING_SYMBOL;
  }
}

void give_slot(const os::ListedLibrary &listed) {
  permanent_count += listed.is_permanent ? 1 : 0;
  Role role = Role::none;
  const Vendor *vendor = recognize(listed.library.name(), &listed.library, role);
  if (vendor == nullptr) return;
  // A library that is still here gets its slot back, and so its number.
  Slot *slot =
      find_slot([&](Slot &own) { return own.library.handle() == listed.library.handle(); });
  if (slot != nullptr && slot->stage != Stage::vacant) return;
  if (slot == nullptr) slot = find_slot([](Slot &any) { return any.library.handle() == nullptr; });
  if (slot == nullptr) {
    unlisted_runtimes[vendor->id] = PTRKIND_ERROR_LIMIT;
    return;
  }
  const bool is_ready = slot->was_ready && slot->vendor == vendor && listed.library.is_relocated();
  *slot = {nullptr, vendor, listed.library, listed.space, role, Stage::loading};
  if (listed.is_permanent || is_ready) bind(*slot, listed.is_permanent ? Stage::held : Stage::idle);
}

// After any unload, an unheld slot may describe a library that has gone: another can have its
// address.
void empty_unheld_slots(bool gained_any) {
  for (Slot &slot : slots) {
    if (slot.stage >= Stage::held && (slot.runtime == nullptr || slot.is_lock_free)) continue;
    if (slot.runtime != nullptr) slot.runtime->forget();
    slot.runtime = nullptr;
    slot.fronts = slot.attached = 0;
    // A held runtime is bound again, so that it forgets a front that is not held.
    if (slot.stage == Stage::held) bind(slot, Stage::held);
    slot.was_ready = slot.stage == Stage::in_use || (slot.stage == Stage::idle && !gained_any);
    if (slot.stage < Stage::held) slot.stage = Stage::vacant;
  }
}

// The kernel's list of mapped files shows what the loader's list leaves out.
void look_for_unlisted_runtimes() {
  os::for_each_mapped_file([](const char *path, uintptr_t address) {
    Role role = Role::none;
    const Vendor *vendor = recognize(os::file_name(path), nullptr, role);
    const auto is_this = [&](Slot &slot) {
      return slot.stage != Stage::vacant && slot.stage != Stage::inherited &&
             slot.library.bias() == address;
    };
    if (vendor != nullptr && find_slot(is_this) == nullptr) {
      unlisted_runtimes[vendor->id] = PTRKIND_ERROR_SECOND_RUNTIME;
    }
  });
}

// While a thread is in the loader, a library may be unrelocated or half constructed. It is
// certainly ready if a later dlopen has begun, or if the constructor of the plugin that needs it is
// running.
bool is_ready(const Slot &slot, const os::LibraryList &list, os::LoaderUse loader,
              bool sees_device_memory) {
  if (loader.by == os::LoaderUse::nobody) return true;
  if (!slot.library.is_relocated()) return false;
  const bool is_inside = loader.by == os::LoaderUse::this_thread;
  const os::LoaderCall call = is_inside ? os::find_loader_call() : os::LoaderCall{};
  const char *running = call.path;
  if (running == slot.library.path()) return false;

  unsigned later_loads = 0;
  bool is_later = false;
  bool is_ready = false;
  bool is_in_hook = running != nullptr && *running == '\0';
  list.for_each([&](const os::ListedLibrary &listed) {
    const os::Library other = listed.library;
    if (other.path() == running) {
      // The constructor of the library that dlopen was given comes last.
      is_in_hook = listed.is_permanent;
      is_ready =
          !is_in_hook && !is_later && listed.space == slot.space && os::was_given_to_dlopen(other);
    }
    // A vendor's own constructor may be what loads more of its libraries.
    if (is_later && listed.space == slot.space && later_loads <= loader.depth &&
        slot.vendor->recognize(other.name(), &other) == Role::none &&
        os::was_given_to_dlopen(other)) {
      ++later_loads;
    }
    is_later |= other.handle() == slot.library.handle();
  });
  return is_ready || later_loads >= std::max(loader.depth, 1U) ||
         (is_inside && sees_device_memory && (!is_in_hook || call.is_constructor));
}

// If two runtimes share a soname, as two HSA libraries can, the front is bound to the one loaded
// first.
void find_runtimes_behind(const Slot &front) {
  const char *taken = "";
  for (Slot &slot : slots) {
    if (slot.runtime == nullptr || slot.vendor != front.vendor || slot.space != front.space ||
        strcmp(slot.library.name(), taken) == 0 || !slot.runtime->is_behind(front.library)) {
      continue;
    }
    taken = slot.library.name();
    slot.fronts |= bit_of(front);
    if ((slot.attached & bit_of(front)) != 0 || (slot.is_lock_free && front.stage != Stage::held)) {
      continue;
    }
    slot.runtime->attach(front.library);
    slot.attached |= bit_of(front);
  }
}

}  // namespace

void match_slots_to_libraries(const os::LibraryList &list) {
  if (list.loads == last_list.loads && list.unloads == last_list.unloads && list.loads != 0) return;
  const bool lost_any = list.unloads != last_list.unloads;
  if (lost_any) empty_unheld_slots(list.loads != last_list.loads);
  for (ptrkind_status &cause : unlisted_runtimes) {
    if (lost_any || cause != PTRKIND_ERROR_LIMIT) cause = PTRKIND_OK;
  }
  const size_t permanent = permanent_count;
  listed_count = list.for_each(&give_slot, lost_any ? permanent : listed_count);
  if (permanent != 0) permanent_count = permanent;
  uint32_t held = 0;
  for (Slot &slot : slots) {
    if (slot.stage == Stage::vacant) slot = {};
    if (slot.stage == Stage::held) held |= bit_of(slot);
  }
  for (Slot &slot : slots) slot.fronts &= lost_any ? held : ~0U;
  if (list.is_partial(listed_count)) look_for_unlisted_runtimes();
  last_list = list;
}

void bind_ready(const os::LibraryList &list, os::LoaderUse loader, bool sees_device_memory) {
  for (Slot &slot : slots) {
    if (slot.stage == Stage::loading && is_ready(slot, list, loader, sees_device_memory)) {
      bind(slot, Stage::idle);
    }
  }
  for (const Slot &slot : slots) {
    if (slot.role == Role::front && slot.stage > Stage::loading && slot.stage != Stage::inherited) {
      find_runtimes_behind(slot);
    }
  }
}

void find_runtimes_in_use() {
  uint32_t kept = 0;
  uint32_t held = 0;
  for (Slot &slot : slots) {
    if (slot.stage == Stage::idle && slot.runtime != nullptr && !slot.runtime->is_idle()) {
      slot.stage = Stage::in_use;
    }
    if (slot.stage == Stage::in_use || slot.stage == Stage::held)
      kept |= bit_of(slot) | slot.fronts;
    if (slot.stage == Stage::held) held |= bit_of(slot);
  }
  for (Slot &slot : slots) {
    // A front keeps every runtime behind it loaded, and may call any of them.
    if (slot.stage == Stage::idle && (kept & (bit_of(slot) | slot.fronts)) != 0) {
      slot.stage = Stage::in_use;
    }
    if (slot.stage == Stage::held && slot.runtime != nullptr && (slot.attached & ~held) == 0) {
      slot.is_lock_free = true;
    }
  }
}

}  // namespace ptrkind::core
