// What lets one program use CUDA's runtime API or HIP.
#pragma once

#ifdef USES_CUDA
#include <cuda.h>
#include <cuda_runtime_api.h>
#define GPU(name) cuda##name
#define EITHER(cuda, hip) cuda
#else
#include <hip/hip_runtime_api.h>
#define GPU(name) hip##name
#define EITHER(cuda, hip) hip
#endif

#include <gmock/gmock.h>

#include <array>
#include <numeric>
#include <vector>

#include "peer.hpp"

using Numbers = std::array<int, 100>;

inline Numbers counting_from(int first) {
  Numbers numbers{};
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

inline void upload(void *device, int first) {
  OK(GPU(Memcpy)(device, counting_from(first).data(), sizeof(Numbers), GPU(MemcpyHostToDevice)));
}

inline Numbers download(const void *device) {
  Numbers numbers{};
  EXPECT_EQ(GPU(Memcpy)(numbers.data(), device, sizeof numbers, GPU(MemcpyDeviceToHost)), 0);
  return numbers;
}

inline void *allocate(int first) {
  void *device = nullptr;
  EXPECT_EQ(GPU(Malloc)(&device, sizeof(Numbers)), 0);
  upload(device, first);
  return device;
}

inline GPU(IpcMemHandle_t) handle_of(void *device) {
  GPU(IpcMemHandle_t) handle{};
  EXPECT_EQ(GPU(IpcGetMemHandle)(&handle, device), 0);
  return handle;
}

inline int open_handle(void **out, GPU(IpcMemHandle_t) handle) {
  return GPU(IpcOpenMemHandle)(out, handle, GPU(IpcMemLazyEnablePeerAccess));
}
