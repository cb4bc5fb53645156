// Which vendors are in the process, and whether each can be asked.
#pragma once

#include <atomic>

#include <ptrkind/detail/shortcuts.h>

#include "os/environment.hpp"
#include "vendors.hpp"

namespace ptrkind::core {

// By PTRKIND_BACKENDS.
inline bool is_switched_off(ptrkind_backend vendor) {
  return (os::settings().backends & bit_of(vendor)) == 0;
}

// One word, so that it is read at once. Its sets hold bit_of(backend).
class Roster {
 public:
  // The vendors whose backends are bound and may be entered.
  [[nodiscard]] unsigned to_ask() const { return word_ & 0xffU; }

  // The vendors that may own memory that we cannot see, and why.
  [[nodiscard]] unsigned flawed() const { return word_ >> 8 & 0xffU; }
  [[nodiscard]] ptrkind_status flaw(ptrkind_backend vendor) const {
    if ((flawed() & bit_of(vendor)) == 0) return PTRKIND_OK;
    return static_cast<ptrkind_status>(word_ >> flaw_shift(vendor) & 0xffU);
  }

  [[nodiscard]] unsigned present() const { return to_ask() | flawed(); }
  [[nodiscard]] bool audits() const { return (word_ & kAudit) != 0; }

  void add(ptrkind_backend vendor) { word_ |= bit_of(vendor); }
  void set_audit() { word_ |= kAudit; }
  void set_flaw(ptrkind_backend vendor, ptrkind_status cause) {
    word_ &= ~(uint64_t{0xff} << flaw_shift(vendor));
    word_ |= static_cast<uint64_t>(cause) << flaw_shift(vendor) | bit_of(vendor) << 8;
  }
  void set_inherited(ptrkind_backend vendor) {
    word_ &= ~uint64_t{bit_of(vendor)};
    set_flaw(vendor, PTRKIND_ERROR_FORKED);
  }

 private:
  static constexpr uint64_t kAudit = uint64_t{1} << 16;
  static constexpr unsigned flaw_shift(ptrkind_backend vendor) { return 16 + 8U * vendor; }
  static_assert(kVendorCount <= 5, "a byte for each vendor's flaw");

  uint64_t word_ = 0;
};

// The roster is complete for as long as the count of loads equals `settled_at`.
extern std::atomic<uint64_t> settled_at;
extern std::atomic<Roster> settled_roster;

// Binds the vendor libraries that are new. `patient` is as for os::loader_is_free.
Roster refresh_roster(bool patient);

inline Roster current_roster() {
  if (__builtin_expect(ptrkind_detail_load_count() != settled_at.load(std::memory_order_acquire),
                       0)) {
    return refresh_roster(true);
  }
  return settled_roster.load(std::memory_order_acquire);
}

// In a new child, with state_mutex held: bars these vendors, and any that the parent had loaded
// but not looked at.
void inherit_vendors(unsigned vendors);

}  // namespace ptrkind::core
