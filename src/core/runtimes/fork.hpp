// Fork handlers. An inherited CUDA driver says "not initialised" just as an idle one does, so the
// runtimes are looked at in the parent, at the moment of the fork.
#pragma once

#include <cstdint>

namespace ptrkind::core {

// Runs at load, and on first use in case a static constructor gets here sooner.
void watch_forks();

bool is_inherited(uint32_t runtime);

}  // namespace ptrkind::core
