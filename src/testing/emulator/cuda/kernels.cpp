// Kernel launches. Only two kernels of the test kit run, which are known by their names.
#include "testing/emulator/core/kernels.hpp"

#include <cstring>
#include <map>
#include <utility>

#include "testing/emulator/core/slabs.hpp"
#include "testing/emulator/cuda/driver.hpp"

namespace ptrkind::emulator::cuda {
namespace {

constexpr size_t kHeapSize = size_t{8} << 20;

// No table has these, so the driver knows nothing of them.
using Heap = std::map<uintptr_t, std::shared_ptr<SlabPiece>>;

Heap &heap_of(int device) {
  static auto *const heaps = new Heap[kDeviceCount];
  return heaps[device];
}

uintptr_t malloc_in_kernel(int device, size_t size) {
  size_t used = 0;
  for (const auto &[address, piece] : heap_of(device)) used += piece->block().size;
  if (size == 0 || size > kHeapSize - used) return 0;
  auto piece = take_piece(describe(kCuda, Place::kDevice, size, device, Origin::kKernelHeap));
  const uintptr_t address = piece == nullptr ? 0 : piece->block().address;
  if (address != 0) heap_of(device).emplace(address, std::move(piece));
  return address;
}

uint64_t argument(void *const *parameters, int index) {
  uint64_t value = 0;
  std::memcpy(&value, parameters[index], sizeof value);
  return value;
}

int launch(const Queue &queue, const void *kernel, void *const *parameters) {
  const std::string name = parameters != nullptr ? name_of_kernel(kCuda, kernel) : "";
  Work work;
  if (name == "ptrkind_malloc") {
    work.action = [queue, out = argument(parameters, 0), size = argument(parameters, 1)] {
      const uintptr_t address = malloc_in_kernel(queue.device, size);
      if (is_valid_range(out, sizeof address))
        move_bytes(out, to_address(&address), sizeof address);
    };
  } else if (name == "ptrkind_free") {
    work.action = [queue, address = argument(parameters, 0)] {
      heap_of(queue.device).erase(address);
    };
  } else {
    return refuse_launch(kCuda, kernel);
  }
  return enqueue(queue, std::move(work));
}

}  // namespace

extern "C" {

int cuLaunchKernel(const void *kernel, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                   unsigned /*shared_bytes*/, Resource *stream, void **parameters,
                   void ** /*extra*/) {
  return stream_call(__func__, stream,
                     [&](const Queue &queue) { return launch(queue, kernel, parameters); });
}

// It has more parameters than PTRKIND_PER_THREAD_FORM passes on.
int cuLaunchKernel_ptsz(const void *kernel, unsigned, unsigned, unsigned, unsigned, unsigned,
                        unsigned, unsigned shared_bytes, Resource *stream, void **parameters,
                        void **extra) {
  const PerThreadDefaultStream scope;
  return cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, shared_bytes, stream, parameters, extra);
}

// The parameters after the kernel are not read.
int cuLaunchKernelEx(const void * /*configuration*/, const void *kernel) {
  return call(__func__, Needs::kContext, [&] { return refuse_launch(kCuda, kernel); });
}

int cuLaunchCooperativeKernel(const void *kernel) {
  return call(__func__, Needs::kContext, [&] { return refuse_launch(kCuda, kernel); });
}

}  // extern "C"

PTRKIND_PER_THREAD_FORM(cuLaunchKernelEx, _ptsz)
PTRKIND_PER_THREAD_FORM(cuLaunchCooperativeKernel, _ptsz)

}  // namespace ptrkind::emulator::cuda
