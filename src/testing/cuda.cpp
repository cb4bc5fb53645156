// Buffers through the CUDA driver API, in each device's primary context.
#include <map>

#include "cuda_like.hpp"
#include "memory_table.hpp"

namespace ptrkind::testing::detail {
namespace {

class CudaDriver final : public CudaLike {
 public:
  CudaDriver(Source source, void *library)
      : CudaLike(Vendor::cuda, source, library, kNames, kFirstNumaNode) {}

  void allocate(Block &block) override {
    int concurrent = 1;
    if (facts_of(block.memory).kind == PTRKIND_KIND_MANAGED) {
      check("cuDeviceGetAttribute", &concurrent, vendor_abi::cuda::kConcurrentManaged,
            block.device);
    }
    block.cpu_denied = concurrent == 0;
    CudaLike::allocate(block);
  }

  void *context(int device) override {
    const std::lock_guard lock(mutex_);
    void *&context = contexts_[device];
    const bool is_retained = context != nullptr;
    unsigned flags = 0;
    int is_active = 0;
    if (is_retained) call("cuDevicePrimaryCtxGetState", device, &flags, &is_active);
    if (is_active == 0) {  // Retaining also revives a context that has been reset.
      check("cuDevicePrimaryCtxRetain", &context, device);
      if (is_retained) check("cuDevicePrimaryCtxRelease_v2", device);
    }
    return context;
  }

 private:
  static constexpr Location kFirstNumaNode{vendor_abi::cuda::kOnNumaNode, 0};
  static constexpr Names kNames{"cu",
                                "cuDeviceGetCount",
                                "cuMemAlloc_v2",
                                "cuMemAllocManaged",
                                "cuMemHostAlloc",
                                "cuMemAllocPitch_v2",
                                "cuMemAllocFromPoolAsync",
                                "cuMemFree_v2",
                                "cuMemFreeHost",
                                "cuMemFreeAsync",
                                "cuMemHostRegister_v2",
                                "cuMemHostUnregister",
                                "cuIpcOpenMemHandle_v2",
                                "cuModuleGetGlobal_v2"};

  void on_device(int device, const std::function<void()> &work) override {
    check("cuCtxPushCurrent_v2", context(device));
    void *popped = nullptr;
    finally(work, [&] { call("cuCtxPopCurrent_v2", &popped); });
  }

  void copy_here(void *dst, const void *src, std::size_t size) override {
    check("cuMemcpy", dst, src, size);
  }

  std::string module_image(const Block &block, const std::string &variable) override {
    const char *attribute = block.memory == Memory::managed_symbol ? ".attribute(.managed) " : "";
    return std::string(".version 6.0\n.target sm_50\n.address_size 64\n.visible .global ") +
           attribute + ".align 8 .b8 " + variable + "[" + std::to_string(block.size) + "];\n";
  }

  std::mutex mutex_;
  std::map<int, void *> contexts_;
};

}  // namespace

std::unique_ptr<Allocator> make_cuda_driver(Source source, void *library) {
  return std::make_unique<CudaDriver>(source, library);
}

}  // namespace ptrkind::testing::detail
