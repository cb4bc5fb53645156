// CUDA's rules are those of its documentation; HIP's are those that its releases show.
#include "testing/emulator/core/capture.hpp"

#include <algorithm>
#include <list>
#include <thread>
#include <utility>

namespace ptrkind::emulator::cuda_like {
namespace {

struct Member {
  Queue queue;
  CapturePoint point;
};

struct Capture {
  uint64_t id;
  int mode;
  std::thread::id thread;
  std::vector<Member> members;  // the first began it
  Graph graph;
  bool is_spoilt;

  [[nodiscard]] const Queue &origin() const { return members.front().queue; }
};

std::list<Capture> &captures() {
  static auto *const instance = new std::list<Capture>;
  return *instance;
}

thread_local int thread_modes[kDriverCount] = {};

bool is_mode(int mode) { return mode >= kModeGlobal && mode <= kModeRelaxed; }
bool is_same(const Queue &a, const Queue &b) { return a.id == b.id && a.context == b.context; }

// Up to 6.1, HIP refuses fewer calls and invalidates nothing. 5.2 refuses no wait either.
bool is_early_hip(Driver driver) { return driver == kHip && is_rocm(52, 61); }
bool is_first_hip(Driver driver) { return driver == kHip && is_rocm(52, 52); }

std::pair<Capture *, Member *> find_member(const Queue &queue) {
  for (Capture &capture : captures()) {
    for (Member &member : capture.members) {
      if (is_same(member.queue, queue)) return {&capture, &member};
    }
  }
  return {};
}

Capture *find_capture(uint64_t id) {
  for (Capture &capture : captures()) {
    if (capture.id == id) return &capture;
  }
  return nullptr;
}

template <typename Predicate>
int refuse_if_any(Driver driver, int error, Predicate disturbs) {
  int result = kSuccess;
  for (Capture &capture : captures()) {
    if (capture.origin().driver != driver || !disturbs(capture)) continue;
    capture.is_spoilt |= !is_early_hip(driver);
    result = error;
  }
  return result;
}

bool any_capture(const Capture & /*capture*/) { return true; }

int check_modes(Driver driver, int own_mode) {
  return refuse_if_any(driver, kCaptureUnsupported, [&](const Capture &capture) {
    if (own_mode == kModeRelaxed || capture.mode == kModeRelaxed) return false;
    return capture.thread == std::this_thread::get_id() ||
           (own_mode == kModeGlobal && capture.mode == kModeGlobal);
  });
}

// HIP 6.0 lets a relaxed thread allocate, but not wait.
int check_wait(Driver driver) {
  return check_modes(driver,
                     driver == kHip && is_rocm(60, 60) ? kModeGlobal : thread_modes[driver]);
}

// HIP counts those of every device.
bool blocks_legacy_stream(const Capture &capture, const Queue &legacy) {
  return std::any_of(capture.members.begin(), capture.members.end(), [&](const Member &member) {
    return member.queue.kind == Queue::Kind::kBlocking && member.queue.driver == legacy.driver &&
           (legacy.driver == kHip || member.queue.context == legacy.context);
  });
}

bool has_joined_all(const Capture &capture) {
  auto seen = capture.members.front().point.progress;
  return std::all_of(capture.members.begin(), capture.members.end(), [&](const Member &member) {
    return seen[member.queue.id] == member.point.progress.at(member.queue.id);
  });
}

}  // namespace

int begin_capture(const Queue &queue, int mode) {
  if (!is_mode(mode)) return kInvalidValue;
  if (queue.kind == Queue::Kind::kLegacy) return kCaptureUnsupported;
  if (is_capturing(queue)) return kIllegalState;
  const uint64_t id = next_serial();
  const Member origin{queue, {id, {{queue.id, 0}}}};
  captures().push_back({id, mode, std::this_thread::get_id(), {origin}, {}, false});
  return kSuccess;
}

int end_capture(const Queue &queue, Resource **graph) {
  Capture *capture = find_member(queue).first;
  if (capture == nullptr) return kIllegalState;
  if (!is_same(capture->origin(), queue)) return kCaptureUnmatched;
  if (capture->mode != kModeRelaxed && capture->thread != std::this_thread::get_id()) {
    return kCaptureWrongThread;
  }
  int result = put(graph, nullptr);
  if (!has_joined_all(*capture)) result = kCaptureUnjoined;
  if (capture->is_spoilt) result = kCaptureInvalidated;
  if (result == kSuccess) {
    *graph = create_resource(queue.driver, Type::kGraph, queue.device);
    detail_of<Graph>(*graph) = std::move(capture->graph);
  }
  abandon_capture_on(queue);
  return result;
}

int capture_status(const Queue &queue, int *status) {
  const auto blocks = [&](const Capture &each) { return blocks_legacy_stream(each, queue); };
  if (queue.kind == Queue::Kind::kLegacy && !is_first_hip(queue.driver) &&
      std::any_of(captures().begin(), captures().end(), blocks)) {
    return kCaptureImplicit;
  }
  const Capture *capture = find_member(queue).first;
  if (capture == nullptr) return put(status, 0);
  return put(status, capture->is_spoilt ? kCaptureSpoilt : kCaptureActive);
}

int exchange_capture_mode(Driver driver, int *mode) {
  if (mode == nullptr || !is_mode(*mode)) return kInvalidValue;
  std::swap(*mode, thread_modes[driver]);
  return kSuccess;
}

bool is_capturing(const Queue &queue) { return find_member(queue).first != nullptr; }
bool is_capturing(const CapturePoint &point) { return find_capture(point.capture) != nullptr; }

int capture_work(const Queue &queue, Work work) {
  const auto [capture, member] = find_member(queue);
  if (capture->is_spoilt) return kCaptureInvalidated;
  capture->graph.push_back(std::move(work));
  ++member->point.progress[queue.id];
  return kSuccess;
}

CapturePoint capture_point(const Queue &queue) {
  const Member *member = find_member(queue).second;
  return member != nullptr ? member->point : CapturePoint{};
}

int join_capture(const Queue &queue, const CapturePoint &point) {
  Capture *capture = find_capture(point.capture);
  auto [own, member] = find_member(queue);
  if (queue.kind == Queue::Kind::kLegacy || (own != nullptr && own != capture)) {
    capture->is_spoilt = true;
    if (own != nullptr) own->is_spoilt = true;
    return own != nullptr ? kCaptureMerge : kCaptureImplicit;
  }
  if (member == nullptr) {
    member = &capture->members.emplace_back(Member{queue, {capture->id, {{queue.id, 0}}}});
  }
  for (const auto &[stream, count] : point.progress) {
    member->point.progress[stream] = std::max(member->point.progress[stream], count);
  }
  return kSuccess;
}

int check_unsafe_call(Driver driver) { return check_modes(driver, thread_modes[driver]); }

int check_submission(const Queue &queue) {
  if (queue.kind != Queue::Kind::kLegacy || queue.driver != kCuda) return kSuccess;
  return refuse_if_any(kCuda, kCaptureImplicit, [&](const Capture &capture) {
    return blocks_legacy_stream(capture, queue);
  });
}

int check_blocking_copy(const Queue &queue) {
  if (queue.driver == kCuda) return is_capturing(queue) ? check_stream_wait(queue) : kSuccess;
  // Whatever the stream, and whatever this thread's mode.
  return refuse_if_any(kHip, kCaptureImplicit, [](const Capture &capture) {
    return !is_early_hip(kHip) || capture.mode == kModeGlobal;
  });
}

int check_stream_wait(const Queue &queue) {
  if (is_first_hip(queue.driver)) return kSuccess;
  if (Capture *capture = find_member(queue).first) {
    capture->is_spoilt |= !is_early_hip(queue.driver);
    return kCaptureUnsupported;
  }
  if (const int error = check_submission(queue)) return error;
  const bool is_exempt = queue.driver == kHip && queue.kind == Queue::Kind::kLegacy;
  return is_exempt ? kSuccess : check_wait(queue.driver);
}

int check_event_wait(Driver driver, const CapturePoint &point, bool blocks) {
  if (is_first_hip(driver)) return kSuccess;
  if (Capture *capture = find_capture(point.capture)) {
    capture->is_spoilt = true;
    return kCapturedEvent;
  }
  return !blocks && driver == kHip && is_rocm(60, 64) ? kSuccess : check_wait(driver);
}

int check_context_wait(const Resource &context) {
  if (is_early_hip(context.driver)) return kSuccess;
  return refuse_if_any(context.driver, kCaptureUnsupported, [&](const Capture &capture) {
    return context.driver == kHip || capture.origin().context == context.serial;
  });
}

int check_outside_dependency(const Queue &queue, bool was_recorded) {
  if (queue.driver != kCuda || !was_recorded) return kSuccess;
  find_member(queue).first->is_spoilt = true;
  return kCaptureIsolation;
}

void spoil_captures(Driver driver) { refuse_if_any(driver, kSuccess, any_capture); }

void abandon_capture_on(const Queue &queue) {
  captures().remove_if([&](const Capture &capture) { return is_same(capture.origin(), queue); });
}

void abandon_captures_in(uint64_t context) {
  captures().remove_if([&](const Capture &capture) { return capture.origin().context == context; });
}

}  // namespace ptrkind::emulator::cuda_like
