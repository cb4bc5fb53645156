// Subscriptions to releases.
#pragma once

#include <ptrkind/track.h>

#include "os/address_space.hpp"

namespace ptrkind::table {

bool has_subscribers();

// Not under the writer's lock: a callback may track, or take a lock whose holder is tracking.
void announce_release(os::Span span, const ptrkind_allocation &allocation);

void reset_releases_in_child();

}  // namespace ptrkind::table
