// cudaPointerAttributes, against the real header. The runtime API has no emulator to compare with.
#include <gtest/gtest.h>

#include <ptrkind/interop/cuda_attributes.h>

#include "interop/later_vendors.hpp"
#include "values/samples.hpp"

namespace {

using namespace samples;

TEST(CudaAttributes, AreFilledOrRefused) {
  char byte = 0;
  void *const ptr = &byte;
  const ptrkind_status refused = PTRKIND_ERROR_NO_EQUIVALENT;
  const struct {
    attr of;
    ptrkind_status status;
    cudaMemoryType type;
    int device;
    void *on_device, *on_host;
  } rows[] = {
      {kPlain, PTRKIND_OK, cudaMemoryTypeUnregistered, -2, nullptr, ptr},
      {kHipPinned, PTRKIND_OK, cudaMemoryTypeUnregistered, -2, nullptr, ptr},
      {kCudaPinned, PTRKIND_OK, cudaMemoryTypeHost, 0, nullptr, ptr},
      {kCudaManaged, PTRKIND_OK, cudaMemoryTypeManaged, 0, ptr, ptr},
      {kCudaDevice1, PTRKIND_OK, cudaMemoryTypeDevice, 1, ptr, nullptr},
      {kCudaDenied, PTRKIND_OK, cudaMemoryTypeDevice, 0, ptr, nullptr},
      {kHintedDevice, refused, cudaMemoryTypeDevice, -2, nullptr, nullptr},
      {kHipDevice, refused, cudaMemoryTypeDevice, -2, nullptr, nullptr},
      {kFailed, refused, cudaMemoryTypeDevice, -2, nullptr, nullptr},
  };
  for (const auto &row : rows) {
    SCOPED_TRACE(&row - rows);
    cudaPointerAttributes filled;
    memset(&filled, 0xff, sizeof filled);
    EXPECT_EQ(ptrkind_to_cuda_attributes(ptr, row.of, &filled), row.status);
    EXPECT_EQ(std::tie(filled.type, filled.device, filled.devicePointer, filled.hostPointer),
              std::tie(row.type, row.device, row.on_device, row.on_host));
  }
  EXPECT_EQ(ptrkind_to_cuda_attributes(ptr, kPlain, nullptr), PTRKIND_ERROR_INVALID_ARGUMENT);
}

TEST(CudaAttributes, RefuseAVendorThatTheyDoNotKnow) {
  for (const ptrkind_attr later : of_later_vendors()) {
    cudaPointerAttributes filled;
    EXPECT_EQ(ptrkind_to_cuda_attributes(&filled, later, &filled), PTRKIND_ERROR_NO_EQUIVALENT);
    EXPECT_EQ(filled.type, cudaMemoryTypeDevice);
  }
}

}  // namespace
