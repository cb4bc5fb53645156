// A program for Level Zero.
#include "level_zero.hpp"

#include <gmock/gmock.h>
#include <sys/mman.h>

#include <cstring>

namespace {

TEST(Ipc, BothProcessesSeeEachOthersWritesToDeviceAndHostMemory) {
  const Peer exporter([](const Channel &importer) {
    Gpu gpu;
    const ze_host_mem_alloc_desc_t description{};
    void *host = nullptr;
    OK(zeMemAllocHost(gpu.context, &description, kSize, 0, &host));
    std::memset(host, 1, kSize);
    for (void *memory : {gpu.allocate(1), host}) {
      importer.send(gpu.handle_of(memory));
      importer.wait();
      EXPECT_TRUE(gpu.holds(memory, 2));
      OK(zeMemFree(gpu.context, memory));
    }
    EXPECT_EQ(count_shared_files(), 0);
  });
  Gpu gpu;
  for (const ze_memory_type_t type : {ZE_MEMORY_TYPE_DEVICE, ZE_MEMORY_TYPE_HOST}) {
    void *opened = gpu.open(exporter.receive<ze_ipc_mem_handle_t>());
    ze_memory_allocation_properties_t properties{};
    OK(zeMemGetAllocProperties(gpu.context, opened, &properties, nullptr));
    ASSERT_EQ(properties.type, type);
    EXPECT_TRUE(gpu.holds(opened, 1));
    gpu.fill(opened, 2);
    exporter.notify();
    OK(zeMemCloseIpcHandle(gpu.context, opened));
  }
}

TEST(Ipc, AHandleBeginsWithADescriptorThatCanBePassedAndMapped) {
  Peer exporter([](const Channel &importer) {
    Gpu gpu;
    int descriptor = -1;
    std::memcpy(&descriptor, gpu.handle_of(gpu.allocate(1)).data, sizeof descriptor);
    importer.send_descriptor(descriptor);
    importer.wait();
  });
  Gpu gpu;
  const int descriptor = exporter.receive_descriptor();
  exporter.kill();
  ze_ipc_mem_handle_t handle{};
  std::memcpy(handle.data, &descriptor, sizeof descriptor);
  void *opened = gpu.open(handle);
  void *mapped = mmap(nullptr, kSize, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
  ASSERT_NE(mapped, MAP_FAILED);
  const ze_external_memory_import_fd_t external{ZE_STRUCTURE_TYPE_EXTERNAL_MEMORY_IMPORT_FD,
                                                nullptr, ZE_EXTERNAL_MEMORY_TYPE_FLAG_DMA_BUF,
                                                descriptor};
  const ze_device_mem_alloc_desc_t description{{}, &external, 0, 0};
  void *imported = nullptr;
  OK(zeMemAllocDevice(gpu.context, &description, kSize, 0, gpu.device, &imported));
  close(descriptor);

  EXPECT_TRUE(gpu.holds(opened, 1));
  std::memset(mapped, 2, kSize);
  EXPECT_TRUE(gpu.holds(opened, 2));
  EXPECT_TRUE(gpu.holds(imported, 2));
  munmap(mapped, kSize);
  OK(zeMemCloseIpcHandle(gpu.context, opened));
  OK(zeMemFree(gpu.context, imported));
  EXPECT_EQ(count_shared_files(), 0);
  EXPECT_EQ(gpu.open(handle), nullptr);
}

TEST(Ipc, AnEventOrdersTheQueuesOfTwoProcesses) {
  const ze_event_desc_t first{};
  ze_event_pool_handle_t pool = nullptr;
  ze_event_handle_t event = nullptr;
  const Peer producer([&](const Channel &consumer) {
    Gpu gpu;
    const ze_event_pool_desc_t description{{}, nullptr, ZE_EVENT_POOL_FLAG_IPC, 1};
    ze_ipc_event_pool_handle_t handle{};
    OK(zeEventPoolCreate(gpu.context, &description, 0, nullptr, &pool));
    OK(zeEventCreate(pool, &first, &event));
    OK(zeEventPoolGetIpcHandle(pool, &handle));
    void *memory = gpu.allocate(1);
    consumer.send(gpu.handle_of(memory));
    consumer.send(handle);
    consumer.wait();
    gpu.fill(memory, 2);
    OK(zeEventHostSignal(event));
  });
  Gpu gpu;
  void *opened = gpu.open(producer.receive<ze_ipc_mem_handle_t>());
  OK(zeEventPoolOpenIpcHandle(gpu.context, producer.receive<ze_ipc_event_pool_handle_t>(), &pool));
  OK(zeEventCreate(pool, &first, &event));
  EXPECT_EQ(zeEventHostSynchronize(event, 1000), ZE_RESULT_NOT_READY);
  OK(zeCommandListAppendWaitOnEvents(gpu.list(), 1, &event));
  producer.notify();
  EXPECT_TRUE(gpu.holds(opened, 2));
}

TEST(Kernels, OnlyTheLaunchFails) {
  const Gpu gpu;
  const ze_module_desc_t code{};
  const ze_kernel_desc_t name{{}, nullptr, 0, "pack"};
  const ze_group_count_t groups{1, 1, 1};
  ze_module_handle_t module = nullptr;
  ze_kernel_handle_t kernel = nullptr;
  OK(zeModuleCreate(gpu.context, gpu.device, &code, &module, nullptr));
  OK(zeKernelCreate(module, &name, &kernel));
  OK(zeKernelSetGroupSize(kernel, 1, 1, 1));
  ::testing::internal::CaptureStderr();
  EXPECT_EQ(zeCommandListAppendLaunchKernel(gpu.list(), kernel, &groups, nullptr, 0, nullptr),
            ZE_RESULT_ERROR_UNSUPPORTED_FEATURE);
  EXPECT_THAT(::testing::internal::GetCapturedStderr(), ::testing::HasSubstr("cannot launch pack"));
}

}  // namespace
