// One Level Zero device, for the programs' tests. Like MPICH, it leaves every stype 0.
#pragma once

#include <ze_api.h>

#include <string>

#include "peer.hpp"

constexpr size_t kSize = 6000;

class Gpu {
 public:
  Gpu() { start(); }

  void *allocate(char value) {
    const ze_device_mem_alloc_desc_t description{};
    void *memory = nullptr;
    EXPECT_EQ(zeMemAllocDevice(context, &description, kSize, 0, device, &memory), 0);
    fill(memory, value);
    return memory;
  }

  void fill(void *memory, char value) {
    OK(zeCommandListAppendMemoryFill(list_, memory, &value, 1, kSize, nullptr, 0, nullptr));
    run();
  }

  bool holds(const void *memory, char value) {
    std::string bytes(kSize, 0);
    EXPECT_EQ(
        zeCommandListAppendMemoryCopy(list_, bytes.data(), memory, kSize, nullptr, 0, nullptr), 0);
    run();
    return bytes == std::string(kSize, value);
  }

  ze_ipc_mem_handle_t handle_of(void *memory) const {
    ze_ipc_mem_handle_t handle{};
    EXPECT_EQ(zeMemGetIpcHandle(context, memory, &handle), 0);
    return handle;
  }

  [[nodiscard]] void *open(ze_ipc_mem_handle_t handle) const {
    void *memory = nullptr;
    return zeMemOpenIpcHandle(context, device, handle, 0, &memory) == 0 ? memory : nullptr;
  }

  [[nodiscard]] ze_command_list_handle_t list() const { return list_; }

  void run() {
    OK(zeCommandListClose(list_));
    OK(zeCommandQueueExecuteCommandLists(queue_, 1, &list_, nullptr));
    OK(zeCommandQueueSynchronize(queue_, UINT64_MAX));
    OK(zeCommandListReset(list_));
  }

  ze_device_handle_t device = nullptr;
  ze_context_handle_t context = nullptr;

 private:
  void start() {
    uint32_t count = 1;
    ze_driver_handle_t driver = nullptr;
    const ze_context_desc_t for_context{};
    const ze_command_queue_desc_t for_queue{};
    const ze_command_list_desc_t for_list{};
    OK(zeInit(ZE_INIT_FLAG_GPU_ONLY));
    OK(zeDriverGet(&count, &driver));
    OK(zeDeviceGet(driver, &count, &device));
    OK(zeContextCreate(driver, &for_context, &context));
    OK(zeCommandQueueCreate(context, device, &for_queue, &queue_));
    OK(zeCommandListCreate(context, device, &for_list, &list_));
  }

  ze_command_queue_handle_t queue_ = nullptr;
  ze_command_list_handle_t list_ = nullptr;
};
