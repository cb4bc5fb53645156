// Events and fences.
#include <algorithm>

#include "testing/emulator/ze/driver.hpp"

namespace ptrkind::emulator::ze {
namespace {

struct EventPool {
  std::shared_ptr<std::atomic<uint64_t>[]> counters;
  uint32_t count = 0;
};

int query_call(const char *function, Type type, Resource *event) {
  return call_on(function, type, event, [&] {
    const Signal &signal = signal_of(event);
    if (!signal.is_up()) poll(unfinished_raisers(signal));
    return signal.is_up() ? kSuccess : kNotReady;
  });
}

int wait_call(const char *function, Type type, Resource *event, uint64_t timeout) {
  if (timeout == 0) return query_call(function, type, event);
  return call_on(function, type, event, [&] {
    const Signal signal = signal_of(event);  // a copy, since the wait gives up the lock
    return wait_for(signal, deadline_after(timeout)) ? kSuccess : kNotReady;
  });
}

int change_call(const char *function, Type type, Resource *event, void (*change)(const Signal &)) {
  return call_on(function, type, event, [&] {
    change(signal_of(event));
    return kSuccess;
  });
}

}  // namespace

Clock::time_point deadline_after(uint64_t timeout) {
  constexpr uint64_t kForEver = uint64_t{1} << 62;
  return Clock::now() + std::chrono::nanoseconds(std::min(timeout, kForEver));
}

int zeEventPoolCreate(Resource *context, const EventPoolDescription *description,
                      uint32_t device_count, Handle *devices, Resource **out) {
  return call_on(__func__, Type::kContext, context, [&] {
    if (description == nullptr || out == nullptr) return kInvalidPointer;
    if (description->count == 0 || (device_count != 0 && devices == nullptr)) return kInvalidSize;
    *out = create_child(context, Type::kEventPool, 0);
    EventPool &pool = detail_of<EventPool>(*out);
    pool.counters.reset(new std::atomic<uint64_t>[description->count]());
    pool.count = description->count;
    return kSuccess;
  });
}

int zeEventPoolDestroy(Resource *pool) { return destroy_call(__func__, Type::kEventPool, pool); }

int zeEventCreate(Resource *pool, const EventDescription *description, Resource **out) {
  return call_on(__func__, Type::kEventPool, pool, [&] {
    if (description == nullptr || out == nullptr) return kInvalidPointer;
    const EventPool &slots = detail_of<EventPool>(pool);
    if (description->index >= slots.count) return kInvalidArgument;
    *out = create_resource(kZe, Type::kEvent, 0);
    Signal &signal = detail_of<Signal>(*out);
    signal.counter = {slots.counters, &slots.counters[description->index]};
    lower(signal);
    return kSuccess;
  });
}

int zeEventDestroy(Resource *event) { return destroy_call(__func__, Type::kEvent, event); }
int zeEventHostSignal(Resource *event) { return change_call(__func__, Type::kEvent, event, raise); }
int zeEventHostReset(Resource *event) { return change_call(__func__, Type::kEvent, event, lower); }
int zeEventQueryStatus(Resource *event) { return query_call(__func__, Type::kEvent, event); }
int zeEventHostSynchronize(Resource *event, uint64_t timeout) {
  return wait_call(__func__, Type::kEvent, event, timeout);
}

int zeFenceCreate(Resource *queue, const Description *description, Resource **out) {
  return call_on(__func__, Type::kCommandQueue, queue, [&] {
    if (description == nullptr || out == nullptr) return kInvalidPointer;
    *out = create_resource(kZe, Type::kFence, queue->device);
    detail_of<Signal>(*out) = Signal::create();
    if ((description->flags & kFenceSignaled) != 0) raise(signal_of(*out));
    return kSuccess;
  });
}

int zeFenceDestroy(Resource *fence) { return destroy_call(__func__, Type::kFence, fence); }
int zeFenceReset(Resource *fence) { return change_call(__func__, Type::kFence, fence, lower); }
int zeFenceQueryStatus(Resource *fence) { return query_call(__func__, Type::kFence, fence); }
int zeFenceHostSynchronize(Resource *fence, uint64_t timeout) {
  return wait_call(__func__, Type::kFence, fence, timeout);
}

}  // namespace ptrkind::emulator::ze
