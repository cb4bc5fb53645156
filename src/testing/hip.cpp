// Buffers through HIP 5, 6 or 7.
#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <fstream>
#include <iterator>

#include <ptrkind/testing/buffer.hpp>

#include "cuda_like.hpp"
#include "hsa.hpp"
#include "memory_table.hpp"

namespace ptrkind::testing::detail {
namespace {

using namespace vendor_abi::hip;

class HipDriver final : public CudaLike {
 public:
  HipDriver(Vendor vendor, Source source, void *library)
      : CudaLike(vendor, source, library, kNames, kHost) {}

  [[nodiscard]] void *device_handle(int device) const override {
    if (device < 0 || device >= device_count()) {
      throw Unsupported("HIP has no device " + std::to_string(device));
    }
    return agents_[static_cast<std::size_t>(device)];
  }

  void allocate(Block &block) override {
    void *agent = device_handle(block.device);
    if (block.memory == Memory::hsa_device || block.memory == Memory::hsa_pinned) {
      hsa_->allocate_on(agent, block);
      return;
    }
    block.cpu_mapped = is_cpu_mapped_on_apu(block.memory) && hsa_->is_apu(agent);
    try {
      CudaLike::allocate(block);
      if (facts_of(block.memory).origin == PTRKIND_ORIGIN_VIRTUAL)
        hsa_->confirm_mapping(agent, block);
      // From ROCm 7.2 a pool is made of mappings, which even an APU makes for the GPU alone.
      if (block.memory == Memory::device_pool && !cpu_can_read(block.data))
        block.cpu_mapped = false;
    } catch (const Error &) {
      call("hipGetLastError");  // The exception reports it; it must not stay pending too.
      throw;
    }
  }

 private:
  static constexpr Location kHost{kOnHost, 0};
  static constexpr Names kNames{"hip",
                                "hipGetDeviceCount",
                                "hipMalloc",
                                "hipMallocManaged",
                                "hipHostMalloc",
                                "hipMemAllocPitch",
                                "hipMallocFromPoolAsync",
                                "hipFree",
                                "hipHostFree",
                                "hipFreeAsync",
                                "hipHostRegister",
                                "hipHostUnregister",
                                "hipIpcOpenMemHandle",
                                "hipModuleGetGlobal"};

  void initialize() override {
    CudaLike::initialize();
    hsa_ = &static_cast<HsaDriver &>(start(Vendor::hsa, source()));
    agents_.clear();
    for (int device = 0; device < device_count(); ++device) agents_.push_back(find_agent(device));
  }

  // By PCI address, so that the truth rests on HIP's own numbering.
  void *find_agent(int device) const {
    std::array<char, 32> address{};
    check("hipDeviceGetPCIBusId", address.data(), address.size(), device);
    unsigned domain = 0;
    unsigned bus = 0;
    unsigned slot = 0;
    if (std::sscanf(address.data(), "%x:%x:%x", &domain, &bus, &slot) != 3) {
      throw Error("HIP gave no PCI address for device " + std::to_string(device));
    }
    // Partitions of one GPU share an address, so the agent at the same position is tried first.
    for (int step = 0; step < hsa_->device_count(); ++step) {
      void *agent = hsa_->device_handle((device + step) % hsa_->device_count());
      if (hsa_->is_at(agent, domain, bus, slot)) return agent;
    }
    throw Error("HSA has no agent for HIP device " + std::to_string(device));
  }

  void allocate_here(Block &block) override {
    if (block.memory != Memory::fine_grained) {
      CudaLike::allocate_here(block);
      return;
    }
    check("hipExtMallocWithFlags", &block.data, block.size, kFineGrained);
    if (block.data == nullptr) throw Unsupported("the device has no fine-grained memory");
    on_free_here(block, names().free, block.data);
  }

  void on_device(int device, const std::function<void()> &work) override {
    int previous = 0;
    check("hipGetDevice", &previous);
    check("hipSetDevice", device);
    finally(work, [&] { call("hipSetDevice", previous); });
  }

  void copy_here(void *dst, const void *src, std::size_t size) override {
    check("hipMemcpy", dst, src, size, kInferDirection);
  }

  std::string module_image(const Block &block, const std::string &variable) override {
    const char *space = block.memory == Memory::managed_symbol ? "__managed__" : "__device__";
    const std::string source_text =
        std::string(space) + " char " + variable + "[" + std::to_string(block.size) + "];\n" +
        "extern \"C\" __global__ void use() { ++" + variable + "[0]; }\n";
    return source() == Source::real ? compile_in_child(source_text) : source_text;
  }

  // The compiler of ROCm 6.0 and 6.1 can end the process that calls it.
  [[nodiscard]] std::string compile_in_child(const std::string &text) const {
    const int file = memfd_create("code", MFD_CLOEXEC);
    const std::string path = "/proc/self/fd/" + std::to_string(file);
    const pid_t child = fork();
    if (child == 0) {
      try {
        _exit((std::ofstream(path) << compile(text)).flush() ? 0 : 1);
      } catch (const std::exception &) {
        _exit(1);
      }
    }
    int status = -1;
    TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    std::ifstream code(path);
    close(file);
    std::string bytes(std::istreambuf_iterator<char>(code), {});
    if (status != 0 || bytes.empty()) throw Unsupported("hiprtc could not compile a variable");
    return bytes;
  }

  // A real runtime takes only code objects for its own GPU, which its run-time compiler makes.
  [[nodiscard]] std::string compile(const std::string &text) const {
    Dl_info hip{};
    dladdr(find("hipInit"), &hip);
    const std::string path = hip.dli_fname;
    const std::string compiler = path.substr(0, path.rfind('/') + 1) + "libhiprtc.so." +
                                 std::string(name_of(vendor())).back();
    void *library = dlopen(compiler.c_str(), RTLD_NOW);
    const auto run = [&](const char *name, auto... args) {
      void *function = library != nullptr ? dlsym(library, name) : find(name);
      if (function == nullptr) throw Unsupported("there is no hiprtc to compile a variable with");
      throw_if_failed(name, invoke(function, args...));
    };
    void *const none = nullptr;
    void *program = nullptr;
    std::string code;
    run("hiprtcCreateProgram", &program, text.c_str(), "symbol.hip", 0, none, none);
    finally(
        [&] {
          std::size_t size = 0;
          run("hiprtcCompileProgram", program, 0, none);
          run("hiprtcGetCodeSize", program, &size);
          code.resize(size);
          run("hiprtcGetCode", program, code.data());
        },
        [&] { run("hiprtcDestroyProgram", &program); });
    return code;
  }

  HsaDriver *hsa_ = nullptr;
  std::vector<void *> agents_;
};

}  // namespace

std::unique_ptr<Allocator> make_hip_driver(Vendor vendor, Source source, void *library) {
  return std::make_unique<HipDriver>(vendor, source, library);
}

}  // namespace ptrkind::testing::detail
