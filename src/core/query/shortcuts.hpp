// Keeps true what the inline queries read.
#pragma once

#include <ptrkind/detail/shortcuts.h>

#include "host/host.hpp"
#include "os/base.hpp"

namespace ptrkind::core {

// Guards the roster and the shortcuts. Never held across a call to the loader or a driver.
extern os::Mutex state_mutex;

// Builds the proof and finds the loader's count, on the first call.
void set_up_shortcuts();

// What a scan found at this count of loads. Needs state_mutex.
void publish_shortcuts(uint64_t load_count, bool no_vendor, bool proof_is_host);

// Declared ranges are not host memory merely because no vendor is loaded.
void set_has_declared_ranges(bool has);

// Unlike the inline shortcut, this holds with declared ranges too. Never true under an audit.
extern uint64_t no_vendor_at;
inline bool has_no_vendor() { return ptrkind_detail_load_count() == os::load(no_vendor_at); }

// These work under an audit too, when the inline queries see no proof.
extern ptrkind_detail_proof proof;
bool extend_proof_to(const void *ptr);

inline bool is_proven(const void *ptr) {
  return ptrkind_detail_in_proof(&proof, ptr) ||
         (os::load(proof.stack_last) - os::address_of(ptr) < host::kMaxStackGrowth &&
          extend_proof_to(ptr));
}

}  // namespace ptrkind::core
