// What must end before a copy begins. We wait for it on the host and not in a stream of ours, where
// every other copy would have to wait with this one.
#pragma once

#include <ptrkind/transfer.h>

#include "transfer/buffer.hpp"

namespace ptrkind::transfer {

// For each of two buffers, its owner's context and the thread's.
constexpr size_t kMostDefaultStreams = 4;

struct Marks {
  Ticket named;  // in the caller's stream
  Ticket defaults[kMostDefaultStreams];
};

// These two can leave tickets open after a failure.
Outcome mark_named_stream(const ptrkind_stream &stream, Buffer &dst, Buffer &src, Marks &out);
Outcome mark_default_streams(Buffer &dst, Buffer &src, Marks &out);

// Waits as the policy says, for work on the default streams that may touch either buffer.
Outcome wait_for_default_streams(Buffer &dst, Buffer &src, ptrkind_policy policy);

// The same before the CPU copies or a view aliases. That needs no driver, so by default it is no
// failure if none can be called, as in a forked child or a stream's host function.
Outcome wait_before_direct_use(Buffer &dst, Buffer &src, ptrkind_policy policy);

}  // namespace ptrkind::transfer
