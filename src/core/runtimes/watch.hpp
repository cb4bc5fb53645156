// The watch: keeps every vendor library hooked for as long as someone wants answers to be learnt.
#pragma once

#include "os/libraries.hpp"
#include "runtimes/slots.hpp"

namespace ptrkind::core {

// ptrkind_watch counts as one watcher, and so does each event of each source.
void change_watchers(int change);

// Hooks or unhooks the libraries in the slots, under slots_lock. It gives false if it must be
// called again even if no library comes.
bool update_hooks(const os::LibraryList &list);

bool is_watch_wanted();

// Lets learning begin, or go on after a suspension. It calls subscribers.
void resume_learning();

// Whether learning is on, or only suspended for a moment.
bool is_watching();

// Stops learning until the last watcher has left.
void give_up_watching(const Vendor &vendor, const void *unheard);

}  // namespace ptrkind::core
