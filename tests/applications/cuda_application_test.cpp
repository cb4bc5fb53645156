// An application that includes the real cuda.h and is linked to the emulated libcuda.
#include <cuda.h>
#include <gtest/gtest.h>

#include <ptrkind/testing/emulation.hpp>

#include "applications/answers.hpp"

namespace ptrkind::testing {
namespace {

constexpr size_t kSize = 5000;

void *as_pointer(CUdeviceptr address) { return reinterpret_cast<void *>(address); }

class CudaApplication : public ::testing::Test {
 protected:
  void SetUp() override {
    ASSERT_SUCCEEDS(cuInit(0));
    ASSERT_SUCCEEDS(cuDeviceGet(&device_, 1));
    ASSERT_SUCCEEDS(cuDevicePrimaryCtxRetain(&context_, device_));
    ASSERT_SUCCEEDS(cuCtxSetCurrent(context_));
  }

  CUdevice device_ = 0;
  CUcontext context_ = nullptr;
};

TEST_F(CudaApplication, DeviceMemoryHasItsBoundsAndContext) {
  CUdeviceptr memory = 0;
  ASSERT_SUCCEEDS(cuMemAlloc(&memory, kSize));
  EXPECT_EQ(answer(as_pointer(memory + kSize - 1)), "cuda device 1");
  const ptrkind_allocation allocation = allocation_at(as_pointer(memory + 7));
  EXPECT_EQ(allocation.base, as_pointer(memory));
  EXPECT_EQ(allocation.size, kSize);
  EXPECT_EQ(allocation.context, context_);
  ASSERT_SUCCEEDS(cuMemFree(memory));
  EXPECT_EQ(answer(as_pointer(memory)), plain_host());
}

TEST_F(CudaApplication, PinnedManagedAndRegisteredMemoryAreHostDomain) {
  void *pinned = nullptr;
  CUdeviceptr managed = 0;
  const Buffer registered = unproven_host_memory();
  ASSERT_SUCCEEDS(cuMemAllocHost(&pinned, kSize));
  ASSERT_SUCCEEDS(cuMemAllocManaged(&managed, kSize, CU_MEM_ATTACH_GLOBAL));
  ASSERT_SUCCEEDS(cuMemHostRegister(registered.data(), registered.size(), 0));
  EXPECT_EQ(answer(pinned), "cuda pinned");
  EXPECT_EQ(answer(as_pointer(managed)), "cuda managed");
  EXPECT_EQ(answer(registered.data()), "cuda pinned");
  EXPECT_TRUE(ptrkind_is_host(as_pointer(managed)));
  ASSERT_SUCCEEDS(cuMemHostUnregister(registered.data()));
  EXPECT_EQ(answer(registered.data()), plain_host());
}

TEST_F(CudaApplication, StreamOrderedMemoryComesFromAPool) {
  CUstream stream = nullptr;
  CUdeviceptr memory = 0;
  ASSERT_SUCCEEDS(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  ASSERT_SUCCEEDS(cuMemAllocAsync(&memory, kSize, stream));
  EXPECT_EQ(answer(as_pointer(memory)), "cuda device 1");
  EXPECT_EQ(allocation_at(as_pointer(memory)).origin, PTRKIND_ORIGIN_POOL);
}

TEST_F(CudaApplication, VirtualMemoryKeepsItsHandleTypes) {
  CUmemAllocationProp properties{};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.requestedHandleTypes = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
  properties.location = {CU_MEM_LOCATION_TYPE_DEVICE, device_};
  size_t size = 0;
  CUdeviceptr base = 0;
  CUmemGenericAllocationHandle physical = 0;
  ASSERT_SUCCEEDS(
      cuMemGetAllocationGranularity(&size, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
  ASSERT_SUCCEEDS(cuMemAddressReserve(&base, 4 * size, 0, 0, 0));
  ASSERT_SUCCEEDS(cuMemCreate(&physical, size, &properties, 0));
  ASSERT_SUCCEEDS(cuMemMap(base + size, size, 0, physical, 0));
  const CUmemAccessDesc access{properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  ASSERT_SUCCEEDS(cuMemSetAccess(base + size, size, &access, 1));

  const ptrkind_allocation allocation = allocation_at(as_pointer(base + size + 1));
  EXPECT_EQ(describe(allocation.attr), "cuda device 1");
  EXPECT_EQ(allocation.origin, PTRKIND_ORIGIN_VIRTUAL);
  EXPECT_EQ(allocation.base, as_pointer(base + size));
  EXPECT_EQ(allocation.size, size);
  EXPECT_EQ(allocation.ipc, PTRKIND_IPC_FD);
}

TEST_F(CudaApplication, AnIpcHandleOpensTheSameBytes) {
  const Switch in_one_process("cuda_opens_own_handles");
  CUdeviceptr original = 0;
  CUdeviceptr opened = 0;
  CUipcMemHandle handle{};
  const char sent[] = "payload";
  char received[sizeof sent] = {};
  ASSERT_SUCCEEDS(cuMemAlloc(&original, kSize));
  ASSERT_SUCCEEDS(cuMemcpyHtoD(original, sent, sizeof sent));
  ASSERT_SUCCEEDS(cuIpcGetMemHandle(&handle, original));
  ASSERT_SUCCEEDS(cuIpcOpenMemHandle(&opened, handle, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS));
  ASSERT_SUCCEEDS(cuMemcpyDtoH(received, opened, sizeof received));
  EXPECT_STREQ(received, sent);
  EXPECT_EQ(answer(as_pointer(opened)), "cuda device 1");
}

TEST_F(CudaApplication, EntryPointsAreFoundByVersion) {
  const auto look_up = [](const char *name, int version) {
    void *function = nullptr;
    EXPECT_EQ(cuGetProcAddress(name, &function, version, 0, nullptr), CUDA_SUCCESS);
    return function;
  };
  EXPECT_NE(look_up("cuMemAlloc", CUDA_VERSION), nullptr);
  EXPECT_NE(look_up("cuMemPrefetchAsync", 12000), look_up("cuMemPrefetchAsync", 12020));
  EXPECT_EQ(look_up("cuNoSuchFunction", CUDA_VERSION), nullptr);
}

}  // namespace
}  // namespace ptrkind::testing
