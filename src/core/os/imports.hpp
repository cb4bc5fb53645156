// The slots through which a loaded library calls other libraries' functions.
#pragma once

#include "os/base.hpp"

namespace ptrkind::os {

// Replaces the slot's function if it is still `from`. The caller holds the lock of the loader's
// list, which keeps every other copy of ptrkind from protecting the page meanwhile.
bool redirect_import(void **slot, void *from, void *to);

// Makes sure that the code of this copy of ptrkind is never unloaded. It may call the loader.
bool stay_loaded();
bool is_staying_loaded();

}  // namespace ptrkind::os
