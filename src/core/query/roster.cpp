#include "query/roster.hpp"

#include <cstring>
#include <mutex>

#include "os/environment.hpp"
#include "os/loader_state.hpp"
#include "query/fork.hpp"
#include "query/shortcuts.hpp"

namespace ptrkind::core {

alignas(64) std::atomic<uint64_t> settled_at{0};
std::atomic<Roster> settled_roster{Roster{}};

namespace {

// The libraries that we hold for good, so that their identities stay unique.
constexpr size_t kMaxHeld = 32;
std::atomic<const void *> held[kMaxHeld];

bool is_held(const void *identity) {
  for (const std::atomic<const void *> &entry : held) {
    if (entry == identity) return true;
  }
  return false;
}

// One pass over the loaded libraries. It picks the first that needs binding, since binding calls
// the loader and must wait until the pass is over.
struct Scan {
  Roster passing;  // flaws that end when a library goes or the loader frees up: never kept
  unsigned unbound = 0;
  const Vendor *vendor = nullptr;
  Role role = Role::none;
  const void *identity = nullptr;
  char *path = nullptr;
  char name[64] = {};

  void consider(const Vendor &candidate, const os::LoadedLibrary &library) {
    const Role found = candidate.recognize(library);
    if (found == Role::none || is_held(library.identity)) return;
    if (candidate.backend == nullptr) {
      passing.set_flaw(candidate.id, PTRKIND_ERROR_NOT_BUILT);
    } else if (library.other_namespace) {
      passing.set_flaw(candidate.id, PTRKIND_ERROR_SECOND_RUNTIME);
    } else {
      unbound |= bit_of(candidate.id);
      if (vendor != nullptr || (skipped & bit_of(candidate.id)) != 0) return;
      vendor = &candidate;
      role = found;
      identity = library.identity;
      path = strdup(library.path);
      memcpy(name, library.name, strnlen(library.name, sizeof name - 1));
    }
  }

  Scan(Roster earlier, unsigned skip) : passing(earlier), skipped(skip) {
    os::for_each_library(
        [](const os::LoadedLibrary &library, void *self) {
          for (const Vendor &candidate : kVendors) {
            if (is_switched_off(candidate.id)) continue;
            static_cast<Scan *>(self)->consider(candidate, library);
          }
        },
        this);
  }
  Scan(const Scan &) = delete;
  Scan &operator=(const Scan &) = delete;
  ~Scan() { free(path); }

 private:
  unsigned skipped;
};

bool remember(const Scan &scan, ptrkind_status bound) {
  const std::lock_guard<os::Mutex> lock(state_mutex);
  Roster roster = settled_roster;
  if (bound == PTRKIND_OK) {
    roster.add(scan.vendor->id);
  } else {
    roster.set_flaw(scan.vendor->id, bound);
  }
  settled_roster = roster;
  for (std::atomic<const void *> &entry : held) {
    if (entry == nullptr) entry = scan.identity;
    if (entry == scan.identity) return true;
  }
  return false;
}

// OK once the library is dealt with for good, or has gone.
ptrkind_status adopt(const Scan &scan, bool patient) {
  if (scan.path == nullptr) return PTRKIND_ERROR_NO_MEMORY;
  // Until its dlopen returns the library may be unrelocated, so there is no way round the loader.
  if (!os::loader_is_free(patient)) return PTRKIND_ERROR_LOADER_BUSY;
  const os::KeepDlerror keep_dlerror;
  void *library = os::hold_library(scan.path, scan.identity);
  if (library == nullptr) return PTRKIND_OK;
  const ptrkind_status bound = scan.vendor->backend->bind(scan.role, library, scan.name);
  if (bound == PTRKIND_ERROR_NO_MEMORY) return bound;
  return remember(scan, bound) ? PTRKIND_OK : PTRKIND_ERROR_LIMIT;
}

// The result holds only the passing flaws.
Roster adopt_new_libraries(bool patient) {
  Roster passing;
  if (os::library_list_is_stuck()) {
    for (const Vendor &vendor : kVendors) {
      if (is_switched_off(vendor.id)) continue;
      passing.set_flaw(vendor.id, PTRKIND_ERROR_LOADER_BUSY);
    }
    return passing;
  }
  unsigned skipped = 0;
  for (const Vendor &vendor : kVendors) {
    if (settled_roster.load().flaw(vendor.id) == PTRKIND_ERROR_FORKED) skipped |= bit_of(vendor.id);
  }
  for (size_t round = 0;; ++round) {
    const Scan scan(passing, skipped);
    passing = scan.passing;
    if (scan.vendor == nullptr) return passing;
    const ptrkind_status status =
        round < 2 * kMaxHeld ? adopt(scan, patient) : PTRKIND_ERROR_LOADER_BUSY;
    if (status == PTRKIND_OK) continue;
    passing.set_flaw(scan.vendor->id, status);
    skipped |= bit_of(scan.vendor->id);
  }
}

uint64_t count_loads() {
  const uint64_t count = ptrkind_detail_load_count();
  return count != UINT64_MAX ? count : os::ask_load_count();
}

}  // namespace

Roster refresh_roster(bool patient) {
  const os::KeepErrno keep_errno;
  watch_forks();
  set_up_shortcuts();
  const bool audit = os::settings().audit;
  const uint64_t count = count_loads();  // before the scan, which then covers at least these
  if (count == settled_at) return settled_roster;
  const Roster passing = adopt_new_libraries(patient);

  const std::lock_guard<os::Mutex> lock(state_mutex);
  Roster roster = settled_roster;
  for (const Vendor &vendor : kVendors) {
    if (passing.flaw(vendor.id) != PTRKIND_OK && roster.flaw(vendor.id) == PTRKIND_OK) {
      roster.set_flaw(vendor.id, passing.flaw(vendor.id));
    }
  }
  if (audit) {
    roster.set_audit();  // and nothing is published, so that every query comes through here
    return roster;
  }
  publish_shortcuts(count, roster.present() == 0,
                    (roster.present() & bit_of(PTRKIND_BACKEND_ZE)) == 0);
  if (passing.flawed() == 0) settled_at = count;
  return roster;
}

void inherit_vendors(unsigned vendors) {
  os::note_loader_in_child();
  // Without the loader's words there is no telling whether a scan would hang.
  const uint64_t count = ptrkind_detail_load_count();
  if (count != settled_at && count != UINT64_MAX && !os::library_list_is_stuck()) {
    vendors |= Scan({}, ~0U).unbound;
  }
  Roster roster = settled_roster;
  for (const Vendor &vendor : kVendors) {
    if ((vendors & bit_of(vendor.id)) != 0) roster.set_inherited(vendor.id);
  }
  settled_roster = roster;
}

}  // namespace ptrkind::core
