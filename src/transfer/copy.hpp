// Carries out a copy plan.
#pragma once

#include "transfer/buffer.hpp"

namespace ptrkind::transfer {

// Whether a driver, and not the CPU, moves this buffer's bytes. If so, the buffer gets located.
Outcome needs_driver(Buffer &buffer, ptrkind_policy policy, bool &out);

Outcome copy_buffers(Buffer dst, Buffer src, size_t size, ptrkind_policy policy);

}  // namespace ptrkind::transfer
