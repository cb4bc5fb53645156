// The streams, events and graphs of CUDA and HIP. Each function gives the driver's code.
#pragma once

#include <optional>

#include "testing/emulator/core/capture.hpp"

namespace ptrkind::emulator::cuda_like {

// The null stream, the legacy stream and the thread's own stream, which are the current context's.
inline bool is_default_stream(const Resource *stream) { return to_address(stream) <= 2; }

// For a stream that was created. One of a green context outlives it, and is then of no use.
int check_stream(Driver driver, const Resource *stream);

// Empty for a bad handle. Only a default stream needs the context.
std::optional<Queue> find_queue(Driver driver, const Resource *context, const Resource *stream);

// While one lives, the null stream is the thread's own. It needs no lock.
class PerThreadDefaultStream {
 public:
  PerThreadDefaultStream();
  ~PerThreadDefaultStream();
  PerThreadDefaultStream(const PerThreadDefaultStream &) = delete;
  PerThreadDefaultStream &operator=(const PerThreadDefaultStream &) = delete;

 private:
  bool outer_;
};

// Exports an entry point again, as programs that are built for per-thread default streams call it.
// Its parameters, all integers or pointers and at most eight, are passed on as they lie.
#define PTRKIND_PER_THREAD_FORM(name, suffix)                                             \
  extern "C" int name##suffix(size_t a, size_t b, size_t c, size_t d, size_t e, size_t f, \
                              size_t g, size_t h) {                                       \
    const PerThreadDefaultStream scope;                                                   \
    const auto any = reinterpret_cast<void (*)()>(name);                                  \
    return reinterpret_cast<decltype(&name##suffix)>(any)(a, b, c, d, e, f, g, h);        \
  }

// Priorities are kept, and change nothing.
int priority_range(int *lowest, int *highest);
int create_stream(Resource **out, Resource *context, unsigned flags, int priority);
int destroy_stream(Driver driver, Resource *stream);
int stream_flags(const Queue &queue, unsigned *out);
int stream_priority(Driver driver, Resource *stream, int *out);
int synchronize_stream(const Queue &queue);
int query_stream(const Queue &queue);
int synchronize_context(const Resource &context);

// A callback may not wait for its driver. It gets an error here, and often a deadlock on a GPU.
int wait_unless_in_callback(Driver driver, const Tickets &tickets);

// Submits the work, or records it if the stream is being captured.
int enqueue(const Queue &queue, Work work);

using HostFunction = void (*)(void *data);
int launch_host_function(const Queue &queue, HostFunction function, void *data);
using StreamCallback = void (*)(Resource *stream, int status, void *data);
int add_callback(const Queue &queue, Resource *stream, StreamCallback callback, void *data,
                 unsigned flags);

enum class Call { kBlocking, kAsynchronous };
enum class Returns { kEarly, kWhenDone };

int copy(const Queue &queue, Rows dst, Rows src, Shape shape, Call call, Returns returns);

// The shape counts elements.
int fill(const Queue &queue, Rows dst, uint32_t value, size_t element_size, Shape shape, Call call);

// `end` gets the allocation once the stream has reached this point.
int free_in_order(const Queue &queue, const Allocation &allocation, void (*end)(Allocation *));

int create_event(Resource **out, Resource *context, unsigned flags);
int export_event(Driver driver, IpcHandle *out, Resource *event);
int open_event(Resource *context, Resource **out, const IpcHandle &handle);
int record_event(Resource *event, const Queue &queue);
int wait_for_event_on(const Queue &queue, Resource *event);
int synchronize_event(Driver driver, Resource *event);
int query_event(Driver driver, Resource *event);
int elapsed_time(Driver driver, float *milliseconds, Resource *start, Resource *end);

int instantiate_graph(Driver driver, Resource **out, Resource *graph);
int launch_graph(Resource *runnable, const Queue &queue);

}  // namespace ptrkind::emulator::cuda_like
