#include "testing/emulator/cuda/graph_memory.hpp"

#include <utility>

namespace ptrkind::emulator::cuda {
namespace {

// Does nothing if the allocation is gone by the time that it runs.
std::function<void()> later(const Allocation &allocation, void (*change)(Allocation *)) {
  return [change, base = allocation.base, id = allocation.id] {
    if (Allocation *same = find_again(kCuda, base, id)) change(same);
  };
}

void leave_graph(Allocation *allocation) {
  allocation->has_graph = false;
  if (allocation->is_disowned) deallocate(allocation);
}

}  // namespace

int allocate_in_graph(const Queue &capturing, void **out, size_t size) {
  Allocation request = describe(kCuda, Place::kDevice, size, capturing.device, Origin::kGraph);
  request.access = device_bit(capturing.device);
  request.has_graph = true;
  request.is_disowned = true;
  if (const int error = allocate_into(out, std::move(request))) return error;
  const Allocation &allocation = *find(kCuda, to_address(*out));

  // Every copy of the graph shares this. The last may end while the tables are being changed.
  const std::shared_ptr<void> graphs(nullptr, [leave = later(allocation, leave_graph)](void *) {
    after_unlock([leave] {
      const Lock lock;
      leave();
    });
  });
  Work work;
  work.start = Start::kAtOnce;
  work.action = [graphs, own_up = later(allocation, [](Allocation *launched) {
                           launched->is_disowned = false;
                         })] { own_up(); };
  return enqueue(capturing, std::move(work));
}

int free_graph_memory(const Queue &queue, const Allocation &allocation) {
  if (allocation.is_disowned && !is_capturing(queue) && unfinished_on(queue).empty()) {
    return kInvalidValue;
  }
  Work work;
  work.start = Start::kAtOnce;
  work.action = later(allocation, free_graph_memory_now);
  return enqueue(queue, std::move(work));
}

void free_graph_memory_now(Allocation *allocation) {
  allocation->is_disowned = true;
  if (!allocation->has_graph) deallocate(allocation);
}

// Freed memory is never kept, so there is nothing to trim.
extern "C" int cuDeviceGraphMemTrim(int device) {
  return call(__func__, Needs::kHealthyDevice,
              [&] { return device_at(kCuda, device) < 0 ? kInvalidDevice : kSuccess; });
}

}  // namespace ptrkind::emulator::cuda
