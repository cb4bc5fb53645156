// A slot for each vendor library in the process. All of this needs the roster's lock, but for the
// `runtime` of a slot that is direct and the `vendor`, `library` and `role` of one that is held,
// which no longer change.
#pragma once

#include "os/libraries.hpp"
#include "os/loader_state.hpp"
#include "vendors.hpp"

namespace ptrkind::core {

enum class Stage : uint8_t {
  vacant,
  loading,   // it may not be ready to run
  idle,      // it owned no memory when last asked, and may be unloaded at any time
  live,      // it is to be held, once the loader is free
  held,      // it cannot be unloaded
  inherited  // from the parent of a fork; never entered
};

struct Slot {
  Runtime *runtime = nullptr;  // null for a front, while loading, and after a `failure`
  const Vendor *vendor = nullptr;
  os::Library library{nullptr};
  unsigned space = 0;
  Role role = Role::none;
  Stage stage = Stage::vacant;
  bool is_direct = false;  // it and its fronts are held, so it is asked with no lock
  bool was_ready = false;  // before its slot was emptied
  bool resists_holding = false;
  bool was_opened = false;  // by us
  ptrkind_status failure = PTRKIND_OK;
  uint32_t fronts = 0;    // the slots that are in front of it
  uint32_t attached = 0;  // those of them that `runtime` knows
};

extern __attribute__((visibility("hidden"))) Slot slots[PTRKIND_MAX_RUNTIMES];

inline uint32_t number_of(const Slot &slot) { return static_cast<uint32_t>(&slot - slots) + 1; }
inline uint32_t bit_of(const Slot &slot) { return 1U << (number_of(slot) - 1); }
using ptrkind::bit_of;

// By vendor: why it may have a runtime that has no slot.
extern ptrkind_status out_of_sight[PTRKIND_BACKEND_OTHER];

// Gives each new vendor library a slot, and empties those of libraries that may have gone.
void take_census(const os::LibraryList &list);

// Binds the libraries that are certainly ready, by who is in the loader. `has_evidence`: memory
// that only a driver could have made is unclaimed.
void bind_ready(const os::LibraryList &list, os::LoaderUse loader, bool has_evidence);

// Finds the runtimes that have come to life, and what must be held with them.
void notice_life();

}  // namespace ptrkind::core
