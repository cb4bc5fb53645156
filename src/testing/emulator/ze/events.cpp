// Events and fences.
#include <algorithm>
#include <iterator>
#include <vector>

#include "testing/emulator/ze/driver.hpp"

namespace ptrkind::emulator::ze {
namespace {

struct EventPool {
  std::vector<Signal> signals;
  bool is_imported = false;
};

Resource *create_shared_pool(Resource *context, const std::shared_ptr<SharedMemory> &memory) {
  Resource *pool = create_child(context, Type::kEventPool, 0);
  pool->shared = memory;
  for (size_t i = 0; i < count_signals(*memory); ++i) {
    detail_of<EventPool>(pool).signals.push_back(shared_signal(memory, i));
  }
  return pool;
}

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
    if ((description->flags & kPoolIsShared) != 0) {
      const auto memory = create_shared_signals(kZe, Type::kEventPool, description->count);
      return memory == nullptr ? kOutOfHostMemory : put(out, create_shared_pool(context, memory));
    }
    *out = create_child(context, Type::kEventPool, 0);
    std::generate_n(std::back_inserter(detail_of<EventPool>(*out).signals), description->count,
                    Signal::create);
    return kSuccess;
  });
}

int zeEventPoolDestroy(Resource *pool) { return destroy_call(__func__, Type::kEventPool, pool); }

int zeEventPoolGetIpcHandle(Resource *pool, void *out) {
  return call_on(__func__, Type::kEventPool, pool, [&] {
    if (out == nullptr) return kInvalidPointer;
    return write_handle(out, pool->shared.get()) ? kSuccess : kUnsupportedFeature;
  });
}

int zeEventPoolOpenIpcHandle(Resource *context, IpcHandle handle, Resource **out) {
  return call_on(__func__, Type::kContext, context, [&] {
    const auto memory = SharedMemory::open(handle, kZe, Type::kEventPool);
    if (memory == nullptr || out == nullptr) return kInvalidArgument;
    *out = create_shared_pool(context, memory);
    return put(&detail_of<EventPool>(*out).is_imported, true);
  });
}

int zeEventPoolCloseIpcHandle(Resource *pool) {
  return destroy_call(__func__, Type::kEventPool, pool);
}

int zeEventCreate(Resource *pool, const EventDescription *description, Resource **out) {
  return call_on(__func__, Type::kEventPool, pool, [&] {
    if (description == nullptr || out == nullptr) return kInvalidPointer;
    const EventPool &slots = detail_of<EventPool>(pool);
    if (description->index >= slots.signals.size()) return kInvalidArgument;
    *out = create_resource(kZe, Type::kEvent, 0);
    detail_of<Signal>(*out) = slots.signals[description->index];
    if (!slots.is_imported) lower(signal_of(*out));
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
