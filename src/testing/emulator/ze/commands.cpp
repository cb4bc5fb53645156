// Command lists and queues. An immediate list is a queue too, and has the type of a stream.
#include <algorithm>
#include <utility>
#include <vector>

#include "testing/emulator/ze/driver.hpp"

namespace ptrkind::emulator::ze {
namespace {

using Commands = std::vector<Work>;

struct Recording {
  Commands commands;  // of an immediate list, what goes with its next submission
  bool is_closed = false;
};

// What most commands take last.
struct Events {
  Resource *signal = nullptr;
  uint32_t wait_count = 0;
  Resource **waits = nullptr;
};

// The specification lets a list use system memory and the allocations of its own context. Intel's
// driver keeps one table for all contexts of a driver handle, and takes any of them.
bool list_can_use(const Resource &list, uintptr_t address, size_t size) {
  if (!is_live(Type::kContext, list.context)) return false;
  const Allocation *allocation = find(kZe, address);
  const Resource *context = allocation != nullptr ? allocation->context : nullptr;
  const bool foreign =
      context != nullptr && (switches().ze_per_context ? context != list.context
                                                       : context->device != list.context->device);
  return !foreign && driver_can_copy(kZe, address, size);
}

bool is_immediate(const Resource *list) { return !is_live(Type::kCommandList, list); }

int create_queue(const char *function, Type type, Resource *context, Handle device,
                 const QueueDescription *description, Resource **out) {
  return call_on(function, Type::kContext, context, [&] {
    if (description == nullptr) return kInvalidPointer;
    if (description->ordinal >= kQueueGroups) return kInvalidArgument;
    const int result = create_for_device(context, device, type, out);
    if (result == kSuccess) (*out)->flags = description->mode == kModeSynchronous ? 1 : 0;
    return result;
  });
}

int execute(const Resource &queue, Commands commands) {
  for (Work &command : commands) submit(queue_of(queue), std::move(command));
  const bool is_synchronous = queue.flags != 0;
  if (is_synchronous) wait_for(unfinished_on(queue_of(queue)));
  return kSuccess;
}

// What a queue still holds goes on without it.
int destroy_queue(const char *function, Type type, Resource *queue) {
  const auto destroy = [&] {
    if (!is_live(type, queue) && !(type == Type::kStream && !is_immediate(queue))) {
      return kInvalidHandle;
    }
    wait_for(unfinished_on(queue_of(*queue)), Clock::now());
    return succeeds_if(release(queue));
  };
  return call(function, destroy, Effect::kReleases);
}

int wait_for_queue(const char *function, Type type, Resource *queue, uint64_t timeout) {
  return call_on(function, type, queue, [&] {
    const Tickets tickets = unfinished_on(queue_of(*queue));
    const bool done = timeout == 0 ? poll(tickets) : wait_for(tickets, deadline_after(timeout));
    return done ? kSuccess : kNotReady;
  });
}

template <typename Body>
int list_call(const char *function, Resource *list, Body body) {
  return call(function, [&]() -> int {
    if (is_immediate(list) && !is_live(Type::kStream, list)) return kInvalidHandle;
    return in_state(kZe, PTRKIND_EMULATOR_STICKY_ERROR) ? kDeviceLost : body();
  });
}

// `add` gives a code, and adds the command's own work.
template <typename Add>
int append(const char *function, Resource *list, Events events, Add add) {
  return list_call(function, list, [&]() -> int {
    if (events.wait_count != 0 && events.waits == nullptr) return kInvalidSize;
    Commands commands;
    for (uint32_t i = 0; i < events.wait_count; ++i) {
      if (!is_live(Type::kEvent, events.waits[i])) return kInvalidSignal;
      commands.emplace_back().awaits = signal_of(events.waits[i]);
    }
    if (events.signal != nullptr && !is_live(Type::kEvent, events.signal)) return kInvalidSignal;
    if (const int error = add(commands)) return error;
    if (events.signal != nullptr) commands.emplace_back().raises = signal_of(events.signal);
    Recording &recording = detail_of<Recording>(list);
    if (recording.is_closed && !is_immediate(list)) return kInvalidArgument;
    recording.commands.insert(recording.commands.end(), commands.begin(), commands.end());
    return is_immediate(list) ? execute(*list, std::exchange(recording.commands, {})) : kSuccess;
  });
}

// Commands are done in order, so a barrier has no work of its own.
int add_nothing(Commands & /*commands*/) { return kSuccess; }

int add_copy(Commands &commands, const Resource &list, Rows dst, Rows src, Shape shape) {
  if (!list_can_use(list, dst.address, extent_of(dst, shape)) ||
      !list_can_use(list, src.address, extent_of(src, shape))) {
    return kInvalidArgument;
  }
  commands.push_back(copy_work(dst, src, shape));
  return kSuccess;
}

Rows slice_of(uintptr_t base, const Region &region, size_t pitch, size_t slice_pitch,
              size_t slice) {
  return {base + (region.z + slice) * slice_pitch + region.y * pitch + region.x, pitch};
}

}  // namespace

int zeCommandQueueCreate(Resource *context, Handle device, const QueueDescription *description,
                         Resource **out) {
  return create_queue(__func__, Type::kCommandQueue, context, device, description, out);
}

int zeCommandQueueDestroy(Resource *queue) {
  return destroy_queue(__func__, Type::kCommandQueue, queue);
}

int zeCommandQueueSynchronize(Resource *queue, uint64_t timeout) {
  return wait_for_queue(__func__, Type::kCommandQueue, queue, timeout);
}

int zeCommandQueueExecuteCommandLists(Resource *queue, uint32_t count, Resource **lists,
                                      Resource *fence) {
  return call_on(__func__, Type::kCommandQueue, queue, [&] {
    if (lists == nullptr) return kInvalidPointer;
    if (count == 0) return kInvalidSize;
    if (fence != nullptr && !is_live(Type::kFence, fence)) return kInvalidSignal;
    Commands commands;
    for (uint32_t i = 0; i < count; ++i) {
      if (!is_live(Type::kCommandList, lists[i])) return kInvalidHandle;
      const Recording &recording = detail_of<Recording>(lists[i]);
      if (!recording.is_closed) return kInvalidArgument;
      commands.insert(commands.end(), recording.commands.begin(), recording.commands.end());
    }
    if (fence != nullptr) {
      lower(signal_of(fence));
      commands.emplace_back().raises = signal_of(fence);
    }
    return execute(*queue, std::move(commands));
  });
}

int zeCommandListCreate(Resource *context, Handle device, const ListDescription *description,
                        Resource **out) {
  return call_on(__func__, Type::kContext, context, [&] {
    if (description == nullptr) return kInvalidPointer;
    if (description->ordinal >= kQueueGroups) return kInvalidArgument;
    return create_for_device(context, device, Type::kCommandList, out);
  });
}

int zeCommandListCreateImmediate(Resource *context, Handle device,
                                 const QueueDescription *description, Resource **out) {
  return create_queue(__func__, Type::kStream, context, device, description, out);
}

int zeCommandListDestroy(Resource *list) { return destroy_queue(__func__, Type::kStream, list); }

int zeCommandListHostSynchronize(Resource *list, uint64_t timeout) {
  return wait_for_queue(__func__, Type::kStream, list, timeout);
}

int zeCommandListClose(Resource *list) {
  return list_call(__func__, list,
                   [&] { return put(&detail_of<Recording>(list).is_closed, true); });
}

int zeCommandListReset(Resource *list) {
  return list_call(__func__, list, [&] { return put(&detail_of<Recording>(list), Recording{}); });
}

int zeCommandListAppendBarrier(Resource *list, Resource *signal, uint32_t wait_count,
                               Resource **waits) {
  return append(__func__, list, {signal, wait_count, waits}, add_nothing);
}

int zeCommandListAppendMemoryRangesBarrier(Resource *list, uint32_t /*count*/,
                                           const size_t * /*sizes*/, const void ** /*ranges*/,
                                           Resource *signal, uint32_t wait_count,
                                           Resource **waits) {
  return append(__func__, list, {signal, wait_count, waits}, add_nothing);
}

int zeCommandListAppendSignalEvent(Resource *list, Resource *event) {
  return append(__func__, list, {event}, [&](Commands & /*commands*/) {
    return event != nullptr ? kSuccess : kInvalidHandle;
  });
}

int zeCommandListAppendWaitOnEvents(Resource *list, uint32_t wait_count, Resource **waits) {
  return append(__func__, list, {nullptr, wait_count, waits}, add_nothing);
}

int zeCommandListAppendEventReset(Resource *list, Resource *event) {
  return append(__func__, list, {}, [&](Commands &commands) {
    if (!is_live(Type::kEvent, event)) return kInvalidHandle;
    Work &reset = commands.emplace_back();
    reset.action = [signal = signal_of(event)] { *signal.counter = 0; };
    reset.start = Start::kAtOnce;  // no wait for the event would bring it on
    return kSuccess;
  });
}

int zeCommandListAppendMemoryCopy(Resource *list, uintptr_t dst, uintptr_t src, size_t size,
                                  Resource *signal, uint32_t wait_count, Resource **waits) {
  return append(__func__, list, {signal, wait_count, waits}, [&](Commands &commands) {
    return add_copy(commands, *list, {dst}, {src}, {size});
  });
}

int zeCommandListAppendMemoryCopyRegion(Resource *list, uintptr_t dst, const Region *dst_region,
                                        uint32_t dst_pitch, uint32_t dst_slice, uintptr_t src,
                                        const Region *src_region, uint32_t src_pitch,
                                        uint32_t src_slice, Resource *signal, uint32_t wait_count,
                                        Resource **waits) {
  return append(__func__, list, {signal, wait_count, waits}, [&](Commands &commands) {
    if (dst_region == nullptr || src_region == nullptr) return kInvalidPointer;
    int result = kSuccess;
    for (size_t slice = 0; slice < std::max(src_region->depth, 1U) && result == kSuccess; ++slice) {
      result = add_copy(commands, *list, slice_of(dst, *dst_region, dst_pitch, dst_slice, slice),
                        slice_of(src, *src_region, src_pitch, src_slice, slice),
                        {src_region->width, src_region->height});
    }
    return result;
  });
}

int zeCommandListAppendMemoryFill(Resource *list, uintptr_t dst, const void *pattern,
                                  size_t pattern_size, size_t size, Resource *signal,
                                  uint32_t wait_count, Resource **waits) {
  return append(__func__, list, {signal, wait_count, waits}, [&](Commands &commands) {
    if (pattern == nullptr) return kInvalidPointer;
    if (pattern_size == 0 || pattern_size > kLargestPattern) return kInvalidSize;
    if (!list_can_use(*list, dst, size)) return kInvalidArgument;
    commands.push_back(fill_work({dst}, pattern, pattern_size, {size}));
    return kSuccess;
  });
}

int zeCommandListAppendMemoryPrefetch(Resource *list, const void *ptr, size_t size) {
  return list_call(__func__, list, [&] {
    if (!list_can_use(*list, to_address(ptr), size)) return kInvalidArgument;
    // Intel's driver submits nothing for it, even on an immediate list.
    Work &prefetch = detail_of<Recording>(list).commands.emplace_back();
    prefetch.action = [] { ++counters_of(kZe).prefetches; };
    return kSuccess;
  });
}

int zeCommandListAppendMemAdvise(Resource *list, Handle /*device*/, const void *ptr, size_t size,
                                 int /*advice*/) {
  return list_call(__func__, list,
                   [&] { return succeeds_if(list_can_use(*list, to_address(ptr), size)); });
}

}  // namespace ptrkind::emulator::ze
