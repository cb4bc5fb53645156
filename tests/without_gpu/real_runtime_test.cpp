// Vendors' own binaries, from the folder that LD_LIBRARY_PATH names. They need no GPU.
#include <dlfcn.h>
#include <gtest/gtest.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <regex>
#include <set>

#include "applications/answers.hpp"
#include "learn/slots.hpp"

namespace ptrkind::testing {
namespace {

// While it lives, any call into HIP crashes. HIP has no way to ask whether it has been entered.
class HipOffLimits {
 public:
  HipOffLimits() { EXPECT_TRUE(protect(PROT_READ)); }
  ~HipOffLimits() { protect(PROT_READ | PROT_EXEC); }

 private:
  static bool protect(int protection) { return dl_iterate_phdr(protect_code, &protection) != 0; }

  static int protect_code(dl_phdr_info *library, size_t /*size*/, void *protection) {
    if (std::strstr(library->dlpi_name, "libamdhip64") == nullptr) return 0;
    const auto page = static_cast<uintptr_t>(getpagesize());
    for (int i = 0; i < library->dlpi_phnum; ++i) {
      const ElfW(Phdr) &segment = library->dlpi_phdr[i];
      if (segment.p_type != PT_LOAD || (segment.p_flags & PF_X) == 0) continue;
      const uintptr_t start = library->dlpi_addr + segment.p_vaddr;
      return mprotect(reinterpret_cast<void *>(start - start % page),
                      segment.p_memsz + start % page, *static_cast<int *>(protection)) == 0;
    }
    return 0;
  }
};

class RealRuntime : public ::testing::Test {
 protected:
  void load(const char *file) {
    const char *folder = std::getenv("LD_LIBRARY_PATH");
    ASSERT_NE(folder, nullptr) << "run this through ctest";
    library_ = dlopen((std::string(folder) + "/" + file).c_str(), RTLD_NOW);
    ASSERT_NE(library_, nullptr) << dlerror();
  }

  int initialize(const char *function) { return Driver::invoke(dlsym(library_, function), 0U); }

  static ptrkind_state state_of(ptrkind_backend backend) {
    ptrkind_backend_info info{};
    EXPECT_EQ(ptrkind_query_backend(backend, &info), PTRKIND_OK);
    return info.state;
  }

  static void expect_silent_host_answers() {
    const Buffer memory = unproven_host_memory();
    ::testing::internal::CaptureStdout();
    ::testing::internal::CaptureStderr();
    const std::string attr = answer(memory.data());
    const bool is_host = ptrkind_is_host(memory.data()) && ptrkind_is_host(nullptr);
    const ptrkind_allocation allocation = allocation_at(memory.data());
    EXPECT_EQ(::testing::internal::GetCapturedStderr(), "");
    EXPECT_EQ(::testing::internal::GetCapturedStdout(), "");
    EXPECT_EQ(attr, plain_host());
    EXPECT_TRUE(is_host);
    EXPECT_EQ(allocation.attr.kind, PTRKIND_KIND_HOST);
  }

  void *library_ = nullptr;
};

class RealHip : public RealRuntime {
  void SetUp() override { load("libamdhip64.so"); }
};

class CudaStub : public RealRuntime {
  void SetUp() override { load("libcuda.so"); }
};

class RealCuda : public RealRuntime {
 protected:
  void SetUp() override {
    setenv("CUDA_VISIBLE_DEVICES", "", 1);
    load("libcuda.so.1");
  }

  // An installed kernel driver of another version would make it fail in other ways.
  void expect_no_device() {
    const int code = initialize("cuInit");
    EXPECT_TRUE(code == 100 || (code != 0 && access("/dev/nvidiactl", F_OK) == 0)) << code;
  }
};

// Read from the sources, so that a new list cannot be forgotten here.
std::set<std::string> cuda_functions_in_abi_lists() {
  const std::regex entry(R"(X\((?:\w+, +)?(cu[A-Z]\w+),)");
  std::set<std::string> names;
  for (const auto &file : std::filesystem::recursive_directory_iterator(BACKENDS_DIR)) {
    if (!file.is_regular_file()) continue;
    std::ifstream source(file.path());
    std::smatch match;
    for (std::string line; std::getline(source, line);) {
      if (line.find("X(") != std::string::npos && std::regex_search(line, match, entry)) {
        names.insert(match[1]);
      }
    }
  }
  return names;
}

TEST_F(RealCuda, HasEveryFunctionThatTheBackendsLookUp) {
  const std::set<std::string> names = cuda_functions_in_abi_lists();
  for (const char *sample : {"cuPointerGetAttributes", "cuMemcpyAsync", "cuEventQuery"}) {
    EXPECT_EQ(names.count(sample), 1U) << "the lists' form has changed";
  }
  for (const std::string &name : names) EXPECT_NE(dlsym(library_, name.c_str()), nullptr) << name;
}

TEST_F(RealCuda, OwnsNoMemoryWithoutADevice) {
  expect_silent_host_answers();
  expect_no_device();
  expect_silent_host_answers();
  EXPECT_EQ(state_of(PTRKIND_BACKEND_CUDA), PTRKIND_STATE_NOT_INITIALIZED);
}

TEST_F(RealCuda, IsWatchedThroughItsOwnImports) {
  const auto redirected = [] {
    std::set<std::string> functions;
    Dl_info ptrkind{};
    dladdr(ptrkind_version(), &ptrkind);
    for_each_mapping_slot([&](const std::string &function, void **slot) {
      Dl_info target{};
      if (dladdr(*slot, &target) != 0 && target.dli_fbase == ptrkind.dli_fbase) {
        functions.insert(function);
      }
    });
    return functions;
  };
  const std::set<std::string> all = {"mmap", "mmap64", "mprotect", "mremap", "munmap"};
  ASSERT_EQ(ptrkind_watch(), PTRKIND_OK);
  expect_no_device();  // The slots are bound lazily, so this might overwrite them.
  EXPECT_EQ(redirected(), all);

  const Buffer array(Vendor::host, Memory::mapped, size_t{64} << 20);
  ptrkind_explanation explanation{};
  EXPECT_TRUE(ptrkind_is_host(array.data()));
  EXPECT_EQ(ptrkind_explain(array.data(), &explanation), PTRKIND_OK);
  EXPECT_EQ(explanation.basis, PTRKIND_BASIS_LEARNT);

  ASSERT_EQ(ptrkind_unwatch(), PTRKIND_OK);
  EXPECT_EQ(redirected(), std::set<std::string>{});
  expect_no_device();
}

TEST_F(RealHip, IsNotEnteredBeforeTheApplicationStartsIt) {
  const HipOffLimits off_limits;
  expect_silent_host_answers();
  EXPECT_EQ(state_of(PTRKIND_BACKEND_HIP), PTRKIND_STATE_NOT_INITIALIZED);
}

// With no GPU, 5.2 tries to initialise again in every call, which takes it 43 us.
TEST_F(RealHip, IsNotEnteredAfterTheApplicationTriedToStartIt) {
  initialize("hipInit");
  const HipOffLimits off_limits;
  expect_silent_host_answers();
}

TEST_F(RealHip, EnteringItWouldBeNoticed) {
  const HipOffLimits off_limits;
  EXPECT_EXIT(initialize("hipInit"), ::testing::KilledBySignal(SIGSEGV), "");
}

TEST_F(CudaStub, OwnsNoMemory) {
  expect_silent_host_answers();
  EXPECT_EQ(initialize("cuInit"), 34);
  expect_silent_host_answers();
  EXPECT_EQ(state_of(PTRKIND_BACKEND_CUDA), PTRKIND_STATE_STUB);
}

}  // namespace
}  // namespace ptrkind::testing
