// Stream capture in CUDA and HIP: work is recorded instead of done, and many calls are errors
// meanwhile. The checks give the driver's code, and invalidate the captures that they disturb.
#pragma once

#include <map>

#include "testing/emulator/core/cuda_like.hpp"

namespace ptrkind::emulator::cuda_like {

using Graph = std::vector<Work>;  // in an order that honours every dependency

// A place in a capture: how much of each stream's work comes before it.
struct CapturePoint {
  uint64_t capture = 0;  // 0: none
  std::map<uint64_t, size_t> progress;
};

int begin_capture(const Queue &queue, int mode);
int end_capture(const Queue &queue, Resource **graph);
int capture_status(const Queue &queue, int *status);
int exchange_capture_mode(Driver driver, int *mode);

bool is_capturing(const Queue &queue);
bool is_capturing(const CapturePoint &point);
int capture_work(const Queue &queue, Work work);
CapturePoint capture_point(const Queue &queue);
int join_capture(const Queue &queue, const CapturePoint &point);

// Allocating, freeing, pinning and waiting, which the modes of the capture and the thread govern.
int check_unsafe_call(Driver driver);

int check_submission(const Queue &queue);
int check_blocking_copy(const Queue &queue);
int check_stream_wait(const Queue &queue);
int check_event_wait(Driver driver, const CapturePoint &point, bool blocks);
int check_context_wait(const Resource &context);

// A captured stream is to wait for an event from outside.
int check_outside_dependency(const Queue &queue, bool was_recorded);

void spoil_captures(Driver driver);
void abandon_capture_on(const Queue &queue);
void abandon_captures_in(uint64_t context);

}  // namespace ptrkind::emulator::cuda_like
