// A slot for each vendor library in the process. All of this needs slots_lock, except for fields
// that no longer change: `vendor`, `library` and `role` once it is held, and `runtime` once it is
// lock-free.
#pragma once

#include "os/libraries.hpp"
#include "os/loader_state.hpp"
#include "vendors.hpp"

namespace ptrkind::core {

enum class Stage : uint8_t {
  vacant,
  loading,   // Its constructors may not have finished.
  idle,      // It owned no memory when last asked, and may be unloaded at any time.
  in_use,    // It may own memory. We take a reference to it as soon as the loader is free.
  held,      // It cannot be unloaded: it came with the program, or we have a reference.
  inherited  // It was in use in the parent of a fork, and is never called.
};

struct Slot {
  Runtime *runtime = nullptr;  // null for a front, while loading, and after a `failure`
  const Vendor *vendor = nullptr;
  os::Library library{nullptr};
  unsigned space = 0;
  Role role = Role::none;
  Stage stage = Stage::vacant;
  bool is_lock_free = false;  // It and its fronts are held, so asking it needs no lock.
  bool was_ready = false;     // It was past `loading` before its slot was emptied.
  bool cannot_be_held = false;
  bool was_opened = false;  // We have called dlopen on it.
  ptrkind_status failure = PTRKIND_OK;
  uint32_t fronts = 0;    // a bit for the slot of each front that calls it
  uint32_t attached = 0;  // those of them that `runtime` knows
};

extern __attribute__((visibility("hidden"))) Slot slots[PTRKIND_MAX_RUNTIMES];

inline uint32_t number_of(const Slot &slot) { return static_cast<uint32_t>(&slot - slots) + 1; }
inline uint32_t bit_of(const Slot &slot) { return 1U << (number_of(slot) - 1); }
using ptrkind::bit_of;

// For each vendor: OK, or why it may have a runtime that has no slot.
extern ptrkind_status unlisted_runtimes[PTRKIND_BACKEND_OTHER];

// Gives each new vendor library a slot, and empties those of libraries that may have gone.
void match_slots_to_libraries(const os::LibraryList &list);

// Looks up the functions of each library that has certainly finished loading. `sees_device_memory`
// says that the queried address is not ordinary memory, so some driver must be running.
void bind_ready(const os::LibraryList &list, os::LoaderUse loader, bool sees_device_memory);

// Finds the idle runtimes that have been initialised since, and the fronts that must be held with
// them.
void find_runtimes_in_use();

}  // namespace ptrkind::core
