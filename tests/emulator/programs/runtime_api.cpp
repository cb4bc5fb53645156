// A program for CUDA's runtime API or for HIP.
#include "runtime_api.hpp"

#include <sys/resource.h>

#include <future>

namespace {

TEST(Ipc, BothProcessesSeeEachOthersWrites) {
  const Peer exporter([](const Channel &importer) {
    OK(GPU(SetDevice)(1));
    void *neighbour = allocate(-1000);
    void *shared = allocate(1);
    importer.send(handle_of(shared));
    importer.wait();
    EXPECT_EQ(download(shared), counting_from(2));
    upload(shared, 3);
    importer.notify();
    EXPECT_EQ(download(neighbour), counting_from(-1000));
  });
  allocate(-2000);  // At the addresses, and with the ids, that the exporter has too.
  allocate(-3000);
  void *opened = nullptr;
  OK(open_handle(&opened, exporter.receive<GPU(IpcMemHandle_t)>()));
  EXPECT_EQ(download(opened), counting_from(1));
  upload(opened, 2);
  exporter.notify();
  exporter.wait();
  EXPECT_EQ(download(opened), counting_from(3));
  OK(GPU(IpcCloseMemHandle)(opened));
}

TEST(Ipc, AHandleEndsWithItsMemoryThoughAnotherTakesItsPlace) {
  const Peer exporter([](const Channel &importer) {
    void *first = allocate(1);
    const auto stale = handle_of(first);
    OK(GPU(Free)(first));
    EXPECT_EQ(count_shared_files(), 0);
    handle_of(allocate(2));
    importer.send(stale);
    importer.wait();
  });
  void *opened = nullptr;
  EXPECT_EQ(open_handle(&opened, exporter.receive<GPU(IpcMemHandle_t)>()), GPU(ErrorInvalidValue));
  EXPECT_EQ(open_handle(&opened, {}), GPU(ErrorInvalidValue));
  exporter.notify();
}

TEST(Ipc, AKilledExporterLeavesNothingBehind) {
  Peer exporter([](const Channel &importer) {
    importer.send(handle_of(allocate(1)));
    importer.wait();
  });
  const auto handle = exporter.receive<GPU(IpcMemHandle_t)>();
  void *opened = nullptr;
  OK(open_handle(&opened, handle));
  exporter.kill();
  EXPECT_EQ(download(opened), counting_from(1));
  EXPECT_GT(count_shared_files(), 0);
  OK(GPU(IpcCloseMemHandle)(opened));
  EXPECT_EQ(count_shared_files(), 0);
  EXPECT_NE(open_handle(&opened, handle), 0);
}

TEST(Ipc, ThereCanBeMoreHandlesThanTheSoftLimitOnFiles) {
  rlimit limit{};
  OK(getrlimit(RLIMIT_NOFILE, &limit));
  limit.rlim_cur = 32;
  OK(setrlimit(RLIMIT_NOFILE, &limit));
  for (int i = 0; i < 64; ++i) handle_of(allocate(i));
}

TEST(Ipc, AnEventOrdersTheStreamsOfTwoProcesses) {
  const Peer producer([](const Channel &consumer) {
    void *shared = allocate(1);
    void *next = allocate(2);
    GPU(Event_t) event = nullptr;
    GPU(IpcEventHandle_t) handle{};
    GPU(Stream_t) stream = nullptr;
    OK(GPU(EventCreateWithFlags)(&event, GPU(EventInterprocess) | GPU(EventDisableTiming)));
    OK(GPU(IpcGetEventHandle)(&handle, event));
    OK(GPU(StreamCreate)(&stream));
    const auto block = [](GPU(Stream_t), GPU(Error_t), void *to) {
      static_cast<Channel *>(to)->wait();
    };
    OK(GPU(StreamAddCallback)(stream, block, const_cast<Channel *>(&consumer), 0));
    OK(GPU(MemcpyAsync)(shared, next, sizeof(Numbers), GPU(MemcpyDeviceToDevice), stream));
    OK(GPU(EventRecord)(event, stream));
    consumer.send(handle_of(shared));
    consumer.send(handle);
    OK(GPU(StreamSynchronize)(stream));
  });
  void *opened = nullptr;
  GPU(Event_t) event = nullptr;
  OK(open_handle(&opened, producer.receive<GPU(IpcMemHandle_t)>()));
  OK(GPU(IpcOpenEventHandle)(&event, producer.receive<GPU(IpcEventHandle_t)>()));
  void *own = allocate(0);
  OK(GPU(StreamWaitEvent)(nullptr, event, 0));
  OK(GPU(MemcpyAsync)(own, opened, sizeof(Numbers), GPU(MemcpyDeviceToDevice), nullptr));
  EXPECT_EQ(GPU(EventQuery)(event), GPU(ErrorNotReady));
  producer.notify();
  EXPECT_EQ(download(own), counting_from(2));
  OK(GPU(EventSynchronize)(event));
}

// X(member, CUDA's attribute, HIP's attribute)
// clang-format off
#define PROPERTIES(X) \
  X(sharedMemPerBlock, MAX_SHARED_MEMORY_PER_BLOCK, MaxSharedMemoryPerBlock) \
  X(regsPerBlock, MAX_REGISTERS_PER_BLOCK, MaxRegistersPerBlock) \
  X(warpSize, WARP_SIZE, WarpSize) \
  X(maxThreadsPerBlock, MAX_THREADS_PER_BLOCK, MaxThreadsPerBlock) \
  X(maxThreadsDim[0], MAX_BLOCK_DIM_X, MaxBlockDimX) \
  X(maxThreadsDim[1], MAX_BLOCK_DIM_Y, MaxBlockDimY) \
  X(maxThreadsDim[2], MAX_BLOCK_DIM_Z, MaxBlockDimZ) \
  X(maxGridSize[0], MAX_GRID_DIM_X, MaxGridDimX) \
  X(maxGridSize[1], MAX_GRID_DIM_Y, MaxGridDimY) \
  X(maxGridSize[2], MAX_GRID_DIM_Z, MaxGridDimZ) \
  X(totalConstMem, TOTAL_CONSTANT_MEMORY, TotalConstantMemory) \
  X(major, COMPUTE_CAPABILITY_MAJOR, ComputeCapabilityMajor) \
  X(multiProcessorCount, MULTIPROCESSOR_COUNT, MultiprocessorCount) \
  X(maxThreadsPerMultiProcessor, MAX_THREADS_PER_MULTIPROCESSOR, MaxThreadsPerMultiProcessor) \
  X(memoryBusWidth, GLOBAL_MEMORY_BUS_WIDTH, MemoryBusWidth) \
  X(l2CacheSize, L2_CACHE_SIZE, L2CacheSize) \
  X(concurrentKernels, CONCURRENT_KERNELS, ConcurrentKernels) \
  X(pciBusID, PCI_BUS_ID, PciBusId) \
  X(integrated, INTEGRATED, Integrated) \
  X(canMapHostMemory, CAN_MAP_HOST_MEMORY, CanMapHostMemory) \
  X(managedMemory, MANAGED_MEMORY, ManagedMemory) \
  X(concurrentManagedAccess, CONCURRENT_MANAGED_ACCESS, ConcurrentManagedAccess) \
  X(directManagedMemAccessFromHost, DIRECT_MANAGED_MEM_ACCESS_FROM_HOST, DirectManagedMemAccessFromHost) \
  X(pageableMemoryAccess, PAGEABLE_MEMORY_ACCESS, PageableMemoryAccess) \
  X(pageableMemoryAccessUsesHostPageTables, PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES, PageableMemoryAccessUsesHostPageTables)
// clang-format on

TEST(Devices, PropertiesAgreeWithAttributes) {
  EITHER(cudaDeviceProp, hipDeviceProp_t) properties{};
  OK(GPU(GetDeviceProperties)(&properties, 1));
  EXPECT_THAT(properties.name, ::testing::EndsWith("GPU 1"));
  EXPECT_EQ(properties.warpSize, EITHER(32, 64));
  int value = -1;
#define COMPARE(member, cuda, hip)                                                              \
  OK(GPU(DeviceGetAttribute)(                                                                   \
      &value,                                                                                   \
      EITHER(static_cast<cudaDeviceAttr>(CU_DEVICE_ATTRIBUTE_##cuda), hipDeviceAttribute##hip), \
      1));                                                                                      \
  EXPECT_EQ(static_cast<int>(properties.member), value) << #member;
  PROPERTIES(COMPARE)
  size_t free = 0;
  size_t total = 0;
  allocate(0);
  OK(GPU(MemGetInfo)(&free, &total));
  EXPECT_EQ(total, properties.totalGlobalMem);
  EXPECT_EQ(total - free, sizeof(Numbers));
}

TEST(Devices, AnErrorHasANameAndIsReadOnce) {
  EXPECT_EQ(GPU(SetDevice)(2), GPU(ErrorInvalidDevice));
  EXPECT_STREQ(GPU(GetErrorName)(GPU(GetLastError)()),
               EITHER("cudaErrorInvalidDevice", "hipErrorInvalidDevice"));
  EXPECT_EQ(GPU(GetLastError)(), 0);
}

TEST(Devices, EachThreadHasItsOwnAndAResetFreesItsMemory) {
  OK(GPU(SetDevice)(1));
  void *second = allocate(1);
  void *first = std::async(std::launch::async, allocate, 2).get();
  EITHER(cudaPointerAttributes, hipPointerAttribute_t) attributes{};
  for (const int device : {0, 1}) {
    OK(GPU(PointerGetAttributes)(&attributes, device == 0 ? first : second));
    EXPECT_EQ(attributes.device, device);
    EXPECT_EQ(attributes.EITHER(type, memoryType), GPU(MemoryTypeDevice));
  }
  OK(GPU(DeviceReset)());
  EXPECT_EQ(GPU(Free)(second), GPU(ErrorInvalidValue));
  EXPECT_EQ(download(first), counting_from(2));
}

TEST(Copies, ABoxKeepsItsShape) {
  constexpr size_t kRow = 5 * sizeof(int);
  Numbers numbers = counting_from(0);
  GPU(Memcpy3DParms) box{};
  box.srcPtr = {numbers.data(), kRow, kRow, 4};
  box.extent = {kRow, 4, 5};
  box.kind = GPU(MemcpyDefault);
  OK(GPU(Malloc3D)(&box.dstPtr, box.extent));
  OK(GPU(Memcpy3D)(&box));
  char *second_slice = static_cast<char *>(box.dstPtr.ptr) + 4 * box.dstPtr.pitch;
  OK(GPU(Memset2D)(second_slice, box.dstPtr.pitch, 0, sizeof(int), 2));
  std::array<int, 6> corner{};
  OK(GPU(Memcpy2D)(corner.data(), 2 * sizeof(int), second_slice, box.dstPtr.pitch, 2 * sizeof(int),
                   3, GPU(MemcpyDeviceToHost)));
  EXPECT_THAT(corner, ::testing::ElementsAre(0, 21, 0, 26, 30, 31));
}

}  // namespace
