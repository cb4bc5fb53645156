// The callbacks of ptrkind_subscribe.
#pragma once

#include <ptrkind/track.h>

#include "os/base.hpp"

namespace ptrkind::table {

bool has_subscribers();

void call_subscribers(os::Span span, const ptrkind_allocation &allocation);

void reset_subscribers_in_child();

}  // namespace ptrkind::table
