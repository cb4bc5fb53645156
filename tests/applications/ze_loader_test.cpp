// A Level Zero application, written with the real headers, on the emulated driver behind the
// loader that LD_LIBRARY_PATH names. A real loader runs with its validation layer on.
#include <dlfcn.h>
#include <gtest/gtest.h>
#include <unistd.h>
#include <ze_api.h>

#include <atomic>
#include <cstdlib>
#include <functional>
#include <string>
#include <thread>

#include <ptrkind/testing/emulation.hpp>
#include <ptrkind/transfer.h>

#include "applications/answers.hpp"

#define ZE(function) reinterpret_cast<decltype(&(function))>(dlsym(loader_, #function))

namespace ptrkind::testing {
namespace {

constexpr size_t kSize = 5000;
constexpr uint32_t kGpuDrivers = 1;
constexpr uint32_t kNpuDrivers = 2;

class Loader : public ::testing::Test {
 protected:
  void SetUp() override {
    setenv("ZE_ENABLE_VALIDATION_LAYER", "1", 1);
    setenv("ZE_ENABLE_PARAMETER_VALIDATION", "1", 1);
    setenv("ZE_ENABLE_ALT_DRIVERS", drivers().c_str(), 1);
    const char *folder = std::getenv("LD_LIBRARY_PATH");
    ASSERT_NE(folder, nullptr) << "run this through ctest";
    loader_ = dlopen((std::string(folder) + "/libze_loader.so.1").c_str(), RTLD_NOW);
    ASSERT_NE(loader_, nullptr) << dlerror();
  }

  [[nodiscard]] virtual std::string drivers() const {
    return emulator_directory() + "/libze_emulated_gpu.so.1";
  }

  void open_device() {
    uint32_t count = 1;
    ASSERT_SUCCEEDS(ZE(zeDeviceGet)(driver_, &count, &device_));
    const ze_context_desc_t description{ZE_STRUCTURE_TYPE_CONTEXT_DESC, nullptr, 0};
    ASSERT_SUCCEEDS(ZE(zeContextCreate)(driver_, &description, &context_));
    ASSERT_SUCCEEDS(
        ZE(zeMemAllocDevice)(context_, &kOnDevice, kSize, 64, device_, &device_memory_));
  }

  void start() {
    uint32_t count = 1;
    ASSERT_SUCCEEDS(ZE(zeInit)(ZE_INIT_FLAG_GPU_ONLY));
    ASSERT_SUCCEEDS(ZE(zeDriverGet)(&count, &driver_));
    ASSERT_EQ(count, 1U);
    open_device();
  }

  static constexpr ze_device_mem_alloc_desc_t kOnDevice{ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC,
                                                        nullptr, 0, 0};
  static constexpr ze_host_mem_alloc_desc_t kOnHost{ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC, nullptr,
                                                    0};
  const Buffer host_ = unproven_host_memory();
  void *loader_ = nullptr;
  ze_driver_handle_t driver_ = nullptr;
  ze_device_handle_t device_ = nullptr;
  ze_context_handle_t context_ = nullptr;
  void *device_memory_ = nullptr;
};

TEST_F(Loader, EachAllocatorGivesItsKind) {
  ASSERT_NO_FATAL_FAILURE(start());
  void *pinned = nullptr;
  void *shared = nullptr;
  ASSERT_SUCCEEDS(ZE(zeMemAllocHost)(context_, &kOnHost, kSize, 64, &pinned));
  ASSERT_SUCCEEDS(
      ZE(zeMemAllocShared)(context_, &kOnDevice, &kOnHost, kSize, 64, device_, &shared));
  EXPECT_EQ(answer(device_memory_), "ze device 0");
  EXPECT_EQ(answer(pinned), "ze pinned");
  EXPECT_EQ(answer(shared), "ze managed");
  EXPECT_EQ(answer(host_.data()), plain_host());
}

TEST_F(Loader, HandlesThatAreGivenOutAreTheApplications) {
  ASSERT_NO_FATAL_FAILURE(start());
  const ptrkind_allocation allocation = allocation_at(device_memory_);
  EXPECT_EQ(allocation.size, kSize);
  EXPECT_EQ(allocation.device_handle, device_);
  ptrkind_device_info info{};
  ASSERT_EQ(ptrkind_query_device(PTRKIND_BACKEND_ZE, 0, &info), PTRKIND_OK);
  EXPECT_EQ(info.driver_handle, driver_);
}

TEST_F(Loader, AContextThatIsHandedOverAnswers) {
  const Switch per_context("ze_per_context");
  ASSERT_NO_FATAL_FAILURE(start());
  EXPECT_FALSE(ptrkind_is_host(device_memory_));
  ASSERT_EQ(ptrkind_add_ze_context(driver_, context_), PTRKIND_OK);
  EXPECT_EQ(answer(device_memory_), "ze device 0");
  EXPECT_EQ(allocation_at(device_memory_).context, context_);
}

TEST_F(Loader, CopiesGoThroughIt) {
  ASSERT_NO_FATAL_FAILURE(start());
  const std::vector<uint8_t> sent = pattern(kSize);
  std::vector<uint8_t> received(kSize);
  ASSERT_EQ(ptrkind_copy(device_memory_, sent.data(), kSize), PTRKIND_OK);
  ASSERT_EQ(ptrkind_copy(received.data(), device_memory_, kSize), PTRKIND_OK);
  EXPECT_EQ(received, sent);
}

TEST_F(Loader, AQueryBeforeInitDoesNotSpoilIt) {
  EXPECT_EQ(answer(host_.data()), plain_host());
  EXPECT_EQ(counters(Vendor::ze).initializations, 0U);
  ASSERT_NO_FATAL_FAILURE(start());
  EXPECT_EQ(answer(device_memory_), "ze device 0");
}

// A loader initialises once, so each round of the race has a process of its own.
TEST_F(Loader, AQueryThatRacesInitDoesNotSpoilIt) {
  const auto race = [&](int head_start) {
    std::atomic<int> queries{0};
    std::atomic<bool> done{false};
    bool always_host = true;
    std::thread asker([&] {
      for (; !done; ++queries) always_host = always_host && ptrkind_is_host(host_.data());
    });
    while (queries < head_start) std::this_thread::yield();
    start();
    done = true;
    asker.join();
    _exit(always_host && !HasFailure() && answer(device_memory_) == "ze device 0" ? 0 : 1);
  };
  for (int round = 0; round < 20; ++round) {
    ASSERT_EXIT(race(round % 4), ::testing::ExitedWithCode(0), "");
  }
}

void *memory_at_exit = nullptr;

// Registered before the loader starts, so it runs after whatever the loader registers then.
TEST_F(Loader, AnExitHandlerNeverSeesDeviceMemoryAsHost) {
  const auto run = [&] {
    ASSERT_EQ(std::atexit([] { _exit(ptrkind_is_host(memory_at_exit) ? 1 : 0); }), 0);
    start();
    memory_at_exit = device_memory_;
    std::exit(2);
  };
  EXPECT_EXIT(run(), ::testing::ExitedWithCode(0), "");
}

class RealLoader : public Loader {};

TEST_F(RealLoader, ValidationIsOn) {
  ASSERT_NO_FATAL_FAILURE(start());
  void *memory = nullptr;
  const Meter driver(Vendor::ze);
  EXPECT_EQ(ZE(zeMemAllocHost)(context_, nullptr, kSize, 64, &memory),
            ZE_RESULT_ERROR_INVALID_NULL_POINTER);
  EXPECT_EQ(driver.read().calls, 0U);
}

// Loaders from late 2024 on can initialise one type of driver at a time.
class CurrentLoader : public Loader {
 protected:
  [[nodiscard]] std::string drivers() const override { return NPU_DRIVER "," + Loader::drivers(); }

  // Leaves the last driver of that type in driver_. Debian's headers predate the function.
  uint32_t initialize_drivers(uint32_t type) {
    const ze_context_desc_t description{static_cast<ze_structure_type_t>(0x20021), nullptr, type};
    void *function = dlsym(loader_, "zeInitDrivers");
    ze_driver_handle_t handles[2] = {};
    uint32_t count = 0;
    if (Driver::invoke(function, &count, nullptr, &description) != 0 || count == 0 || count > 2 ||
        Driver::invoke(function, &count, &handles[0], &description) != 0) {
      return 0;
    }
    driver_ = handles[count - 1];
    return count;
  }

  void expect_gpu_to_survive_a_query() {
    const Meter gpu(Vendor::ze);
    EXPECT_EQ(answer(host_.data()), plain_host());
    EXPECT_EQ(gpu.read().initializations, 0U);
    ASSERT_EQ(initialize_drivers(kGpuDrivers), 1U);
    ASSERT_NO_FATAL_FAILURE(open_device());
    EXPECT_TRUE(ptrkind_is_device(device_memory_));
  }

  // What another thread could do at the worst moment, done there without a race.
  static void interrupt_init_with(const std::function<void()> &action) {
    static std::function<void()> kept;
    kept = action;
    void *hook = dlsym(dlopen(NPU_DRIVER, RTLD_NOW), "during_initialization");
    *static_cast<void (**)()>(hook) = [] {
      ++interruptions;
      kept();
    };
  }

  static inline int interruptions = 0;
};

TEST_F(CurrentLoader, AQueryAfterNpuInitDriversDoesNotSpoilTheGpus) {
  ASSERT_EQ(initialize_drivers(kNpuDrivers), 1U);
  expect_gpu_to_survive_a_query();
}

TEST_F(CurrentLoader, AQueryAfterNpuInitDoesNotSpoilTheGpus) {
  ASSERT_SUCCEEDS(ZE(zeInit)(ZE_INIT_FLAG_VPU_ONLY));
  ASSERT_EQ(counters(Vendor::ze).initializations, 0U);
  expect_gpu_to_survive_a_query();
}

TEST_F(CurrentLoader, AQueryInTheMiddleOfInitDoesNotSpoilIt) {
  interrupt_init_with([&] { EXPECT_EQ(answer(host_.data()), plain_host()); });
  ASSERT_NO_FATAL_FAILURE(start());
  EXPECT_GT(interruptions, 0);
  EXPECT_TRUE(ptrkind_is_device(device_memory_));
}

TEST_F(CurrentLoader, ADriverHandleThatInitAddsAfterAQueryIsNoticed) {
  ASSERT_NE(dlopen(Loader::drivers().c_str(), RTLD_NOW), nullptr);
  EXPECT_EQ(answer(host_.data()), plain_host());
  ASSERT_SUCCEEDS(ZE(zeInit)(ZE_INIT_FLAG_GPU_ONLY));
  ptrkind_backend_info before;
  ASSERT_EQ(ptrkind_query_backend(PTRKIND_BACKEND_ZE, &before), PTRKIND_OK);
  const Switch second_family("ze_two_drivers");
  ptrkind_backend_info after;
  ASSERT_EQ(ptrkind_query_backend(PTRKIND_BACKEND_ZE, &after), PTRKIND_OK);
  EXPECT_EQ(after.device_count, before.device_count + 1);
}

// A driver from before zeInitDrivers is loaded by it, but left for a later zeInit.
TEST_F(CurrentLoader, AQueryDoesNotSpoilAnOldDriverThatAwaitsInit) {
  const Switch old_driver("ze_old_tables");
  ASSERT_EQ(initialize_drivers(kNpuDrivers), 1U);
  EXPECT_EQ(answer(host_.data()), plain_host());
  EXPECT_EQ(counters(Vendor::ze).initializations, 0U);
  ASSERT_SUCCEEDS(ZE(zeInit)(ZE_INIT_FLAG_GPU_ONLY));
  EXPECT_EQ(counters(Vendor::ze).initializations, 1U);
}

// The reason why queries go around the loader.
TEST_F(CurrentLoader, ProbingWithDriverGetInsteadWouldSpoilIt) {
  const Switch old_driver("ze_old_tables");
  ASSERT_EQ(initialize_drivers(kNpuDrivers), 1U);
  uint32_t count = 0;
  ZE(zeDriverGet)(&count, nullptr);
  EXPECT_EQ(ZE(zeInit)(ZE_INIT_FLAG_GPU_ONLY), ZE_RESULT_ERROR_UNINITIALIZED);
  EXPECT_EQ(counters(Vendor::ze).initializations, 0U);
}

}  // namespace
}  // namespace ptrkind::testing
