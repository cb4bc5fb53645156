#include <cstring>
#include <utility>

#include <ptrkind/testing/cuda.hpp>

#include "allocator.hpp"
#include "vendor_abi.hpp"

namespace ptrkind::testing {
namespace {

using detail::Block;

// The emulator knows these two kernels by name.
constexpr const char *kHeapKernels = R"(
.version 6.0
.target sm_50
.address_size 64
.extern .func (.param .b64 block) malloc(.param .b64 size);
.extern .func free(.param .b64 block);

.visible .entry ptrkind_malloc(.param .u64 out, .param .u64 size) {
  .reg .b64 %out, %size, %block;
  .param .b64 argument;
  .param .b64 result;
  ld.param.u64 %out, [out];
  ld.param.u64 %size, [size];
  st.param.b64 [argument], %size;
  call.uni (result), malloc, (argument);
  ld.param.b64 %block, [result];
  st.u64 [%out], %block;
  ret;
}

.visible .entry ptrkind_free(.param .u64 block) {
  .reg .b64 %block;
  .param .b64 argument;
  ld.param.u64 %block, [block];
  st.param.b64 [argument], %block;
  call.uni free, (argument);
  ret;
}
)";

// Runs `work` with the primary context of the block's device current.
template <class Work>
void in_context_of(const Block &block, const Work &work) {
  Driver &cuda = Driver::start(Vendor::cuda);
  if (block.device < 0 || block.device >= cuda.device_count()) {
    throw Unsupported("cuda has no device " + std::to_string(block.device));
  }
  cuda.check("cuCtxPushCurrent_v2", cuda.context(block.device));
  void *popped = nullptr;
  detail::finally([&] { work(cuda); }, [&] { cuda.call("cuCtxPopCurrent_v2", &popped); });
}

template <class Work>
void when_freed(Block &block, const Work &work) {
  block.undo.emplace_back([&block, work] { in_context_of(block, work); });
}

// On one thread, and to its end.
template <class... Args>
void run_kernel(const Driver &cuda, void *module, const char *name, Args... args) {
  void *kernel = nullptr;
  void *parameters[] = {&args...};
  cuda.check("cuModuleGetFunction", &kernel, module, name);
  cuda.check("cuLaunchKernel", kernel, 1, 1, 1, 1, 1, 1, 0, nullptr, parameters, nullptr);
  cuda.check("cuStreamSynchronize", nullptr);
}

void release_graph_memory(const Driver &cuda, const Block &block, void *stream) {
  cuda.check("cuMemFreeAsync", block.data, stream);
  cuda.check("cuStreamSynchronize", stream);
  cuda.check("cuDeviceGraphMemTrim", block.device);
}

}  // namespace

KernelAllocation::KernelAllocation(std::size_t size, int device)
    : block_(std::make_unique<Block>(Memory::device, size, device)) {
  Block &block = *block_;
  const Buffer result(Vendor::cuda, Memory::device, sizeof block.data, device);
  in_context_of(block, [&](const Driver &cuda) {
    void *module = nullptr;
    // A driver that is installed without its compiler refuses PTX.
    if (const int code = cuda.call("cuModuleLoadData", &module, kHeapKernels)) {
      throw Unsupported("cuModuleLoadData gave " + std::to_string(code), code);
    }
    when_freed(block, [=](const Driver &driver) { driver.check("cuModuleUnload", module); });
    run_kernel(cuda, module, "ptrkind_malloc", result.data(), size);
    std::memcpy(static_cast<void *>(&block.data), result.read().data(), result.size());
    when_freed(block, [module, data = block.data](const Driver &driver) {
      run_kernel(driver, module, "ptrkind_free", data);
    });
  });
  if (block.data == nullptr) {
    throw Error("a kernel could not allocate " + std::to_string(size) + " bytes");
  }
}

KernelAllocation::~KernelAllocation() = default;

void *KernelAllocation::data() const { return block_->data; }

GraphAllocation::GraphAllocation(std::size_t size, int device,
                                 const std::function<void(void *)> &during_capture)
    : block_(std::make_unique<Block>(Memory::device, size, device)) {
  using namespace detail::vendor_abi::cuda;
  Block &block = *block_;
  in_context_of(block, [&](const Driver &cuda) {
    cuda.check("cuStreamCreate", &stream_, kStreamNonBlocking);
    when_freed(block, [stream = stream_](const Driver &driver) {
      driver.check("cuStreamDestroy_v2", stream);
    });
    cuda.check("cuStreamBeginCapture_v2", stream_, kCaptureGlobal);
    void *graph = nullptr;
    detail::finally(
        [&] {
          cuda.check("cuMemAllocAsync", &block.data, size, stream_);
          if (during_capture) during_capture(block.data);
        },
        [&] {
          cuda.check("cuStreamEndCapture", stream_, &graph);
          when_freed(block, [=](const Driver &driver) { driver.check("cuGraphDestroy", graph); });
        });
    cuda.check("cuGraphInstantiateWithFlags", &runnable_, graph, 0);
    when_freed(block, [runnable = runnable_](const Driver &driver) {
      driver.check("cuGraphExecDestroy", runnable);
    });
  });
}

GraphAllocation::~GraphAllocation() = default;

void *GraphAllocation::data() const { return block_->data; }

void GraphAllocation::launch() {
  if (is_launched_) throw Error("the graph's memory must be trimmed before another launch");
  in_context_of(*block_, [&](const Driver &cuda) {
    cuda.check("cuGraphLaunch", runnable_, stream_);
    is_launched_ = true;
    when_freed(*block_, [&block = *block_, stream = stream_](const Driver &driver) {
      release_graph_memory(driver, block, stream);
    });
    cuda.check("cuStreamSynchronize", stream_);
  });
}

void GraphAllocation::trim() {
  if (!std::exchange(is_launched_, false)) return;
  const std::function<void()> release = std::move(block_->undo.back());
  block_->undo.pop_back();
  release();
}

}  // namespace ptrkind::testing
