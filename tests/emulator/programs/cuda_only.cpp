// The part of the program for CUDA that HIP 5 cannot share.
#include "runtime_api.hpp"

namespace {

TEST(Streams, OnlyAThreadsOwnDefaultStreamCanBeCaptured) {
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
  EXPECT_EQ(cudaStreamBeginCapture(nullptr, cudaStreamCaptureModeGlobal), cudaSuccess);
#else
  EXPECT_EQ(cudaStreamBeginCapture(nullptr, cudaStreamCaptureModeGlobal),
            cudaErrorStreamCaptureUnsupported);
#endif
}

void *map(CUmemGenericAllocationHandle physical, size_t size) {
  CUdeviceptr address = 0;
  const CUmemAccessDesc access{{CU_MEM_LOCATION_TYPE_DEVICE, 0},
                               CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  EXPECT_EQ(cuMemAddressReserve(&address, size, 0, 0, 0), 0);
  EXPECT_EQ(cuMemMap(address, size, 0, physical, 0), 0);
  EXPECT_EQ(cuMemSetAccess(address, size, &access, 1), 0);
  return reinterpret_cast<void *>(address);
}

TEST(Pointers, ManagedAndPlainMemoryHaveTypesOfTheirOwn) {
  void *managed = nullptr;
  cudaPointerAttributes attributes{};
  OK(cudaMallocManaged(&managed, 1));
  OK(cudaPointerGetAttributes(&attributes, managed));
  EXPECT_EQ(attributes.type, cudaMemoryTypeManaged);
  EXPECT_EQ(attributes.hostPointer, managed);
  OK(cudaPointerGetAttributes(&attributes, &managed));
  EXPECT_EQ(attributes.type, cudaMemoryTypeUnregistered);
  EXPECT_EQ(attributes.device, cudaInvalidDeviceId);
}

TEST(Pointers, AQueryMakesNoContext) {
  cudaPointerAttributes attributes{};
  OK(cudaPointerGetAttributes(&attributes, &attributes));
  unsigned flags = 0;
  int is_active = 1;
  OK(cuDevicePrimaryCtxGetState(0, &flags, &is_active));
  EXPECT_EQ(is_active, 0);
}

TEST(Ipc, PhysicalMemoryTravelsAsADescriptor) {
  constexpr size_t kSize = size_t{2} << 20;
  constexpr auto kDescriptor = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
  CUmemGenericAllocationHandle physical = 0;
  const Peer exporter([&](const Channel &importer) {
    OK(cudaSetDevice(0));
    CUmemAllocationProp properties{};
    properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    properties.requestedHandleTypes = kDescriptor;
    OK(cuMemCreate(&physical, kSize, &properties, 0));
    void *own = map(physical, kSize);
    upload(own, 1);
    int descriptor = -1;
    OK(cuMemExportToShareableHandle(&descriptor, physical, kDescriptor, 0));
    importer.send_descriptor(descriptor);
    importer.wait();
    EXPECT_EQ(download(own), counting_from(2));
  });
  OK(cudaSetDevice(0));
  const intptr_t descriptor = exporter.receive_descriptor();
  OK(cuMemImportFromShareableHandle(&physical, reinterpret_cast<void *>(descriptor), kDescriptor));
  void *opened = map(physical, kSize);
  EXPECT_EQ(download(opened), counting_from(1));
  upload(opened, 2);
  exporter.notify();
}

}  // namespace
