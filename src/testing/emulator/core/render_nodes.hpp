// The kernel's side of Level Zero's IPC. MPICH passes memory between processes by default not
// through Level Zero, but as handles of a render node in /dev/dri whose descriptor they share.
#pragma once

#include <vector>

namespace ptrkind::emulator {

// Shows a node for each of these PCI buses to the loaded files that call both ioctl and
// Level Zero's IPC functions. The lock must not be held.
void offer_render_nodes(const std::vector<int> &buses);

}  // namespace ptrkind::emulator
