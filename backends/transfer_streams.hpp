// Streams and events of our own, for the drivers that follow CUDA's model. Results are the
// vendor's.
#pragma once

#include <sched.h>

#include <mutex>

#include "abi_lists.hpp"
#include "transfer_registry.hpp"

// X(our name, CUDA's name, HIP's name, value)
// clang-format off
#define PTRKIND_STREAM_CONSTANTS(X) \
  X(kNotReady, CUDA_ERROR_NOT_READY, hipErrorNotReady, 600) \
  X(kContextDestroyed, CUDA_ERROR_CONTEXT_IS_DESTROYED, hipErrorContextIsDestroyed, 709) \
  X(kRefusedInCapture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, hipErrorStreamCaptureUnsupported, 900) \
  X(kNonBlocking, CU_STREAM_NON_BLOCKING, hipStreamNonBlocking, 1) \
  X(kNoTiming, CU_EVENT_DISABLE_TIMING, hipEventDisableTiming, 2) \
  X(kCaptureRelaxed, CU_STREAM_CAPTURE_MODE_RELAXED, hipStreamCaptureModeRelaxed, 2)

// X(our name, CUDA's name, HIP's name, (parameters))
#define PTRKIND_STREAM_FUNCTIONS(X) \
  X(create_stream, cuStreamCreateWithPriority, hipStreamCreateWithPriority, (void **, unsigned, int)) \
  X(destroy_stream, cuStreamDestroy_v2, hipStreamDestroy, (void *)) \
  X(wait_for_stream, cuStreamSynchronize, hipStreamSynchronize, (void *)) \
  X(is_capturing, cuStreamIsCapturing, hipStreamIsCapturing, (void *, int *)) \
  X(exchange_capture_mode, cuThreadExchangeStreamCaptureMode, hipThreadExchangeStreamCaptureMode, (int *)) \
  X(create_event, cuEventCreate, hipEventCreateWithFlags, (void **, unsigned)) \
  X(destroy_event, cuEventDestroy_v2, hipEventDestroy, (void *)) \
  X(record_event, cuEventRecord, hipEventRecord, (void *, void *)) \
  X(query_event, cuEventQuery, hipEventQuery, (void *)) \
  X(wait_for_event, cuEventSynchronize, hipEventSynchronize, (void *))
// clang-format on

namespace ptrkind::transfer {

#define PTRKIND_X(name, cuda_name, hip_name, value) PTRKIND_DEFINE_CONSTANT(name, cuda_name, value)
PTRKIND_STREAM_CONSTANTS(PTRKIND_X)
#undef PTRKIND_X

struct StreamApi {
#define PTRKIND_X(name, cuda_name, hip_name, parameters) PTRKIND_DECLARE_POINTER(name, parameters)
  PTRKIND_STREAM_FUNCTIONS(PTRKIND_X)
#undef PTRKIND_X

  // While any thread captures in the global mode, allocating, pinning and waiting would spoil its
  // capture, unless this thread says that it knows what it does.
  template <class Work>
  int beside_captures(const Work &work) const {
    int mode = kCaptureRelaxed;
    if (const int code = exchange_capture_mode(&mode)) return code;
    const int code = work();
    const int restored = exchange_capture_mode(&mode);
    if (restored != 0) exchange_capture_mode(&mode);
    return first_failure(code, restored);
  }
};

// What is kept for one context. The driver destroys all of it with the context, and can give the
// next context the same handle, so it holds only while the context's id does.
struct Home {
  os::Mutex lock;
  uint64_t id = 0;
  void *streams[kLaneCount] = {};
  Spares<void *, kSpareEvents> events;
};

// The streams of the context that is current. With no home, each use makes and destroys its own.
class Streams {
 public:
  Streams(const StreamApi &api, const Site &site, Home *home, uint64_t id)
      : api_(api), site_(site), home_(home), id_(id) {}

  Streams(const StreamApi &api, const Ticket &ticket)
      : Streams(api, ticket.site, static_cast<Home *>(ticket.home), ticket.home_id) {}

  // `enqueue` gets the stream. See Operations::copy.
  template <class Enqueue>
  int run(Lane lane, Ticket &ticket, const Enqueue &enqueue) const {
    void *stream = nullptr;
    if (const int code = take_stream(lane, stream)) return code;
    int code = enqueue(stream);
    if (code == 0) {
      code = record(stream, ticket);
      if (code != 0) api_.wait_for_stream(stream);
    }
    if (code != 0) return first_failure(code, give_back_stream(stream));
    ticket.stream = stream;
    return lane == Lane::blocking ? finish(ticket, Wait::yes) : 0;
  }

  // A stream that is being captured runs nothing, so there is nothing to come after.
  int mark(void *stream, Ticket &ticket, bool &is_captured) const {
    int capture = 0;
    const int code = api_.is_capturing(stream, &capture);
    is_captured = code == 0 && capture != 0;
    return code != 0 || is_captured ? code : record(stream, ticket);
  }

  int finish(Ticket &ticket, Wait wait) const {
    int code = 0;
    if (wait == Wait::no) code = api_.query_event(ticket.event);
    if (wait == Wait::yes) code = wait_for(ticket.event);
    if (code == kNotReady && wait == Wait::no) return 0;
    if (ticket.stream != nullptr) {
      if (code != 0) api_.wait_for_stream(ticket.stream);  // The failure may not be the copy's.
      code = first_failure(code, give_back_stream(ticket.stream));
    }
    code = first_failure(code, give_back_event(ticket.event));
    ticket = {};
    return code;
  }

 private:
  // Streams of one priority share hardware queues, where a copy could wait behind a kernel.
  static constexpr int kAboveDefault = -1;

  // During a capture HIP 6.0 refuses every wait, in any mode, but still answers a query.
  int wait_for(void *event) const {
    int code = api_.wait_for_event(event);
    if (code != kRefusedInCapture) return code;
    while ((code = api_.query_event(event)) == kNotReady) sched_yield();
    return code;
  }

  void enter_home() const {
    if (home_->id == id_) return;
    home_->id = id_;
    home_->events.forget();
    for (void *&stream : home_->streams) stream = nullptr;
  }

  int take_stream(Lane lane, void *&out) const {
    if (home_ == nullptr) return api_.create_stream(&out, kNonBlocking, kAboveDefault);
    const std::lock_guard<os::Mutex> lock(home_->lock);
    enter_home();
    void *&kept = home_->streams[static_cast<size_t>(lane)];
    out = kept;
    const int code = out != nullptr ? 0 : api_.create_stream(&out, kNonBlocking, kAboveDefault);
    if (code == 0) kept = out;
    return code;
  }

  [[nodiscard]] int give_back_stream(void *stream) const {
    return home_ == nullptr ? api_.destroy_stream(stream) : 0;
  }

  int take_event(void *&out) const {
    if (home_ != nullptr) {
      const std::lock_guard<os::Mutex> lock(home_->lock);
      enter_home();
      if (home_->events.take(out)) return 0;
    }
    return api_.create_event(&out, kNoTiming);
  }

  int give_back_event(void *event) const {
    if (home_ != nullptr) {
      const std::lock_guard<os::Mutex> lock(home_->lock);
      if (home_->id != id_ || home_->events.keep(event)) return 0;
    }
    return api_.destroy_event(event);
  }

  int record(void *stream, Ticket &ticket) const {
    void *event = nullptr;
    if (const int code = take_event(event)) return code;
    if (const int code = api_.record_event(event, stream)) {
      return first_failure(code, give_back_event(event));
    }
    ticket = {site_, event, nullptr, nullptr, home_, id_};
    return 0;
  }

  const StreamApi &api_;
  Site site_;
  Home *home_;
  uint64_t id_;
};

}  // namespace ptrkind::transfer
