// Host memory to stage data in. It is our own mapping, registered with each driver that needs it,
// so one buffer serves two vendors and no device reset can free it.
#pragma once

#include "transfer_backend.hpp"

namespace ptrkind::transfer {

struct Slot;

struct Bounce {
  void *data = nullptr;
  size_t size = 0;
  Slot *slot = nullptr;  // null for a temporary, which is never pinned
};

// Never waits: past PTRKIND_MAX_BOUNCE_BYTES it gives a temporary. An `unpinned` buffer has never
// been pinned, and stays so.
Outcome take_bounce(size_t size, bool unpinned, Bounce &out);

// Does nothing if the buffer is pinned for that site already, or cannot be.
Outcome pin_bounce(const Bounce &bounce, const Site &site);

void give_back(const Bounce &bounce);

// OK if the driver may be entered: not after a fork or its shutdown.
Outcome check_alive(ptrkind_backend backend);

}  // namespace ptrkind::transfer
