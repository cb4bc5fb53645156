// Copies that are started, polled and waited for.
#include "transfer/request.hpp"

#include <cstdlib>
#include <cstring>
#include <mutex>
#include <new>
#include <utility>

#include <ptrkind/transfer.h>

#include "transfer/progress.hpp"
#include "transfer/runtimes.hpp"
#include "transfer/shortcut.hpp"

namespace ptrkind::transfer {
namespace {

struct Request {
  Progress progress;
  uint32_t forks = fork_count();
};

// The memory of ended requests, so that a warm copy allocates nothing.
struct Spare {
  Spare *next;
};
os::Mutex spares_lock;
Spare *spares = nullptr;

void *take_memory() {
  {
    const std::lock_guard<os::Mutex> lock(spares_lock);
    if (Spare *spare = spares) {
      spares = spare->next;
      return spare;
    }
  }
  return malloc(sizeof(Request));
}

void give_back(void *memory) {
  const std::lock_guard<os::Mutex> lock(spares_lock);
  spares = new (memory) Spare{spares};
}

// Nothing else is called under this lock, so holding it across a fork cannot deadlock.
__attribute__((constructor)) void watch_forks() {
  const auto unlock = [] { spares_lock.unlock(); };
  pthread_atfork([] { spares_lock.lock(); }, unlock, unlock);
}

// A stream is of the runtime that owns a buffer of its vendor, as a place is.
Outcome mark(const ptrkind_stream &stream, Buffer &dst, Buffer &src, Ticket &out) {
  Site site{stream.backend, 0, -1, stream.context};
  for (Buffer *buffer : {&src, &dst}) {
    if (site.runtime != 0 || buffer->attr.backend != stream.backend) continue;
    if (const Outcome located = locate(*buffer); located.failed()) return located;
    site.runtime = buffer->site.runtime;
  }
  const Outcome found =
      site.runtime != 0 ? Outcome{} : find_default_runtime(stream.backend, site.runtime);
  if (found.failed()) return found;
  if (site.runtime == 0) return {PTRKIND_ERROR_UNAVAILABLE};
  return operations_of(stream.backend)->mark(site, stream.handle, out);
}

bool is_valid(const ptrkind_copy_options &options) {
  const ptrkind_stream &after = options.after;
  return ptrkind_detail_policy_is_valid(options.policy) &&
         (after.backend == PTRKIND_BACKEND_HOST ? after.handle == nullptr
                                                : ptrkind_detail_is_vendor(after.backend));
}

// Leaves `out` null if there is nothing to wait for. A failure can leave it set.
__attribute__((noinline)) Outcome start(void *dst, const void *src, size_t size,
                                        const ptrkind_copy_options &options, void *&out) {
  if (size == 0) return {};
  Buffer to;
  Buffer from;
  Path path;
  Outcome outcome = inspect(dst, size, to, options.dst_attr);
  if (!outcome.failed()) outcome = inspect(src, size, from, options.src_attr);
  if (!outcome.failed()) outcome = find_path(to, from, size, options.policy, Pace::polled, path);
  if (outcome.failed()) return outcome;
  const bool is_ordered = options.after.backend != PTRKIND_BACKEND_HOST;
  if (path.is_memmove() && !is_ordered) {
    memmove(dst, src, size);
    return {};
  }

  out = take_memory();
  if (out == nullptr) return {PTRKIND_ERROR_NO_MEMORY};
  Ticket after;
  if (is_ordered) outcome = mark(options.after, to, from, after);
  auto *request = new (out)
      Request{Progress(to, from, size, path, Pace::polled, options.policy.unpinned, after)};
  if (!outcome.failed()) return request->progress.advance(Wait::no);
  (void)request->progress.stop();
  return outcome;
}

// Records the outcome, and lets go of a copy that is over.
ptrkind_status settle(ptrkind_request &handle, Outcome outcome) {
  auto *request = static_cast<Request *>(handle.internal);
  if (request != nullptr && request->progress.is_over()) {
    give_back(request);
    request = nullptr;
  }
  handle = {outcome.status, outcome.vendor_code, request};
  return handle.status;
}

template <class Work>
ptrkind_status work_on(ptrkind_request *handle, const Work &work) {
  if (handle == nullptr) return PTRKIND_ERROR_INVALID_ARGUMENT;
  auto *request = static_cast<Request *>(handle->internal);
  if (request == nullptr) return handle->status;
  if (request->forks == fork_count()) return settle(*handle, work(request->progress));
  request->progress.forget();
  return settle(*handle, {PTRKIND_ERROR_FORKED});
}

}  // namespace

void free_spare_requests() {
  Spare *spare = nullptr;
  {
    const std::lock_guard<os::Mutex> lock(spares_lock);
    std::swap(spare, spares);
  }
  while (spare != nullptr) free(std::exchange(spare, spare->next));
}

}  // namespace ptrkind::transfer

namespace transfer = ptrkind::transfer;

ptrkind_status ptrkind_copy_start(void *dst, const void *src, size_t size,
                                  const ptrkind_copy_options *options, ptrkind_request *out) {
  static constexpr ptrkind_copy_options kDefaults{};
  if (out == nullptr) return PTRKIND_ERROR_INVALID_ARGUMENT;
  *out = {};
  if (options == nullptr) options = &kDefaults;
  if (!transfer::is_valid(*options)) return out->status = PTRKIND_ERROR_INVALID_ARGUMENT;
  if (options->after.backend == PTRKIND_BACKEND_HOST && transfer::surely_memmove(dst, src, size)) {
    memmove(dst, src, size);
    return PTRKIND_OK;
  }
  const transfer::Outcome outcome = transfer::start(dst, src, size, *options, out->internal);
  return transfer::settle(*out, outcome);
}

ptrkind_status ptrkind_copy_test(ptrkind_request *request, bool *done) {
  if (done == nullptr) return PTRKIND_ERROR_INVALID_ARGUMENT;
  const ptrkind_status status = transfer::work_on(
      request, [](transfer::Progress &progress) { return progress.advance(transfer::Wait::no); });
  *done = request == nullptr || request->internal == nullptr;
  return status;
}

ptrkind_status ptrkind_copy_wait(ptrkind_request *request) {
  return transfer::work_on(request,
                           [](transfer::Progress &progress) { return progress.run_to_end(); });
}

ptrkind_status ptrkind_copy_abandon(ptrkind_request *request) {
  return transfer::work_on(request, [](transfer::Progress &progress) {
    // A destructor may get here after the driver's own.
    const transfer::Outcome alive = progress.check_drivers();
    if (ptrkind::is_driver_gone(alive.status)) progress.forget();
    return first_failure(alive, progress.stop());
  });
}
