// The wrapping provider, in the real UMF: over its OS provider, and its CUDA provider on the
// emulator.
#include <gmock/gmock.h>
#include <umf/ipc.h>
#include <umf/pools/pool_disjoint.h>
#include <umf/providers/provider_cuda.h>
#include <umf/providers/provider_os_memory.h>
#include <unistd.h>

#include <thread>

#include <ptrkind/interop/umf.h>
#include <ptrkind/testing/emulation.hpp>
#include <ptrkind/testing/matchers.hpp>

#include "cxx/release_log.hpp"
#include "interop/later_vendors.hpp"

#define ASSERT_UMF(call) ASSERT_EQ(call, UMF_RESULT_SUCCESS)

namespace {

using namespace ptrkind::testing;
using ::testing::UnorderedElementsAreArray;
using Runs = ReleaseLog::Runs;

constexpr size_t kPart = 65536;  // whole pages on any machine

class Umf : public ::testing::Test {
 protected:
  void TearDown() override {
    EXPECT_EQ(umfMemoryProviderDestroy(provider_), UMF_RESULT_SUCCESS);
    EXPECT_EQ(umfMemoryProviderDestroy(upstream_), UMF_RESULT_SUCCESS);
  }

  void wrap_os() {
    umf_os_memory_provider_params_handle_t params = nullptr;
    ASSERT_UMF(umfOsMemoryProviderParamsCreate(&params));
    ASSERT_UMF(umfMemoryProviderCreate(&os_ops_, params, &upstream_));
    umfOsMemoryProviderParamsDestroy(params);
    ASSERT_UMF(ptrkind_umf_provider_create(upstream_, declare_as_, &provider_));
  }

  void wrap_cuda(umf_usm_memory_type_t type) {
    umf_cuda_memory_provider_params_handle_t params = nullptr;
    void *context = Driver::start(Vendor::cuda).context(1);
    ASSERT_UMF(umfCUDAMemoryProviderParamsCreate(&params));
    ASSERT_UMF(umfCUDAMemoryProviderParamsSetContext(params, context));
    ASSERT_UMF(umfCUDAMemoryProviderParamsSetDevice(params, 1));
    ASSERT_UMF(umfCUDAMemoryProviderParamsSetMemoryType(params, type));
    ASSERT_UMF(umfMemoryProviderCreate(umfCUDAMemoryProviderOps(), params, &upstream_));
    umfCUDAMemoryProviderParamsDestroy(params);
    ASSERT_UMF(ptrkind_umf_provider_create(upstream_, declare_as_, &provider_));
  }

  void declare_as_tagged_host() {
    tagged_.tag = 7;
    declare_as_ = &tagged_;
  }

  char *allocate(size_t size) {
    void *ptr = nullptr;
    EXPECT_EQ(umfMemoryProviderAlloc(provider_, size, 0, &ptr), UMF_RESULT_SUCCESS);
    return static_cast<char *>(ptr);
  }

  // Plain host memory has an id only while it is tracked.
  static uint64_t id_at(const void *ptr) { return ptrkind::query_allocation(ptr)->id; }

  umf_memory_provider_ops_t os_ops_ = *umfOsMemoryProviderOps();
  ptrkind_attr tagged_ = ptrkind::attr(ptrkind::kind::host);
  const ptrkind_attr *declare_as_ = nullptr;
  umf_memory_provider_handle_t upstream_ = nullptr;
  umf_memory_provider_handle_t provider_ = nullptr;
};

TEST_F(Umf, TracksFromAllocToFreeEvenIfFreeIsGivenNoSize) {
  wrap_os();
  ReleaseLog log;
  char *ptr = allocate(kPart);
  EXPECT_NE(id_at(ptr + kPart - 1), 0U);
  ASSERT_UMF(umfMemoryProviderFree(provider_, ptr, 0));
  EXPECT_EQ(log.take(), (Runs{{ptr, kPart}}));
  EXPECT_FALSE(cpu_can_read(ptr));
}

TEST_F(Umf, Declares) {
  declare_as_tagged_host();
  wrap_os();
  char *ptr = allocate(kPart);
  EXPECT_EQ(ptrkind::query_attr(ptr + 1)->tag, 7U);
  ASSERT_UMF(umfMemoryProviderFree(provider_, ptr, kPart));
  EXPECT_EQ(ptrkind::query_attr(ptr + 1)->tag, 0U);
}

TEST_F(Umf, SplitsAndMergesWithoutARelease) {
  wrap_os();
  ReleaseLog log;
  char *ptr = allocate(3 * kPart);
  ASSERT_UMF(umfMemoryProviderAllocationSplit(provider_, ptr, 3 * kPart, kPart));
  ASSERT_UMF(umfMemoryProviderAllocationSplit(provider_, ptr + kPart, 2 * kPart, kPart));
  ASSERT_UMF(umfMemoryProviderAllocationMerge(provider_, ptr, ptr + kPart, 2 * kPart));
  EXPECT_EQ(log.take(), Runs{});

  ASSERT_UMF(umfMemoryProviderFree(provider_, ptr + 2 * kPart, kPart));
  EXPECT_EQ(log.take(), (Runs{{ptr + 2 * kPart, kPart}}));
  EXPECT_NE(id_at(ptr + kPart), 0U);
  ASSERT_UMF(umfMemoryProviderFree(provider_, ptr, 2 * kPart));
  EXPECT_EQ(id_at(ptr), 0U);
  EXPECT_EQ(id_at(ptr + kPart), 0U);
}

TEST_F(Umf, KeepsBothPartsWhenUpstreamCannotMerge) {
  os_ops_.ext_allocation_merge = [](void *, void *, void *, size_t) {
    return UMF_RESULT_ERROR_NOT_SUPPORTED;
  };
  wrap_os();
  ReleaseLog log;
  char *ptr = allocate(2 * kPart);
  ASSERT_UMF(umfMemoryProviderAllocationSplit(provider_, ptr, 2 * kPart, kPart));
  EXPECT_EQ(umfMemoryProviderAllocationMerge(provider_, ptr, ptr + kPart, 2 * kPart),
            UMF_RESULT_ERROR_NOT_SUPPORTED);
  ASSERT_UMF(umfMemoryProviderFree(provider_, ptr, kPart));
  ASSERT_UMF(umfMemoryProviderFree(provider_, ptr + kPart, kPart));
  EXPECT_EQ(log.take(), (Runs{{ptr, kPart}, {ptr + kPart, kPart}}));
}

TEST_F(Umf, RefusesBoundsThatItDidNotHandOut) {
  wrap_os();
  ReleaseLog log;
  char *ptr = allocate(2 * kPart);
  const umf_result_t invalid = UMF_RESULT_ERROR_INVALID_ARGUMENT;
  EXPECT_EQ(umfMemoryProviderFree(provider_, ptr, kPart), invalid);
  EXPECT_EQ(umfMemoryProviderFree(provider_, ptr + kPart, 0), invalid);
  EXPECT_EQ(umfMemoryProviderAllocationSplit(provider_, ptr, 3 * kPart, kPart), invalid);
  EXPECT_EQ(umfMemoryProviderAllocationMerge(provider_, ptr, ptr + kPart, 2 * kPart), invalid);
  EXPECT_EQ(log.take(), Runs{});
  ASSERT_UMF(umfMemoryProviderFree(provider_, ptr, 2 * kPart));
  umf_memory_provider_handle_t none = provider_;
  EXPECT_EQ(ptrkind_umf_provider_create(nullptr, nullptr, &none), invalid);
  EXPECT_EQ(none, nullptr);
  EXPECT_EQ(ptrkind_umf_provider_create(upstream_, nullptr, nullptr), invalid);
}

TEST_F(Umf, ReleasesOnlyThePurgedBytesAndKeepsThemTracked) {
  wrap_os();
  ReleaseLog log;
  char *ptr = allocate(3 * kPart);
  const uint64_t id = id_at(ptr + kPart);
  ASSERT_UMF(umfMemoryProviderPurgeForce(provider_, ptr + kPart, kPart));
  EXPECT_EQ(log.take(), (Runs{{ptr + kPart, kPart}}));
  EXPECT_THAT(id_at(ptr + kPart), ::testing::Not(::testing::AnyOf(0U, id)));
  ASSERT_UMF(umfMemoryProviderPurgeLazy(provider_, ptr, kPart));
  EXPECT_EQ(log.take(), (Runs{{ptr, kPart}}));
  ASSERT_UMF(umfMemoryProviderFree(provider_, ptr, 3 * kPart));
  for (size_t part = 0; part < 3; ++part) EXPECT_EQ(id_at(ptr + part * kPart), 0U);
}

TEST_F(Umf, UntracksWhatIsLeftWhenItIsDestroyed) {
  wrap_os();
  ReleaseLog log;
  const Runs left = {{allocate(kPart), kPart}, {allocate(kPart), kPart}, {allocate(kPart), kPart}};
  ASSERT_UMF(umfMemoryProviderDestroy(std::exchange(provider_, nullptr)));
  EXPECT_THAT(log.take(), UnorderedElementsAreArray(left));
}

TEST_F(Umf, ServesThreadsAtOnce) {
  declare_as_tagged_host();
  wrap_os();
  const auto churn = [this] {
    for (int i = 0; i < 500; ++i) {
      char *ptr = allocate(2 * kPart);
      ASSERT_UMF(umfMemoryProviderAllocationSplit(provider_, ptr, 2 * kPart, kPart));
      ASSERT_UMF(umfMemoryProviderFree(provider_, ptr, kPart));
      ASSERT_EQ(ptrkind::query_attr(ptr + kPart)->tag, 7U);
      ASSERT_UMF(umfMemoryProviderFree(provider_, ptr + kPart, kPart));
    }
  };
  std::thread other(churn);
  churn();
  other.join();
}

TEST_F(Umf, ForwardsPageSizesAndErrors) {
  wrap_os();
  size_t size = 0;
  ASSERT_UMF(umfMemoryProviderGetMinPageSize(provider_, nullptr, &size));
  EXPECT_EQ(size, static_cast<size_t>(getpagesize()));
  ASSERT_UMF(umfMemoryProviderGetRecommendedPageSize(provider_, 1, &size));
  EXPECT_EQ(size, static_cast<size_t>(getpagesize()));

  void *ptr = nullptr;
  ASSERT_NE(umfMemoryProviderAlloc(provider_, SIZE_MAX / 4, 0, &ptr), UMF_RESULT_SUCCESS);
  const char *message = nullptr;
  int32_t code = 0;
  ASSERT_UMF(umfMemoryProviderGetLastNativeError(provider_, &message, &code));
  EXPECT_EQ(code, UMF_OS_RESULT_ERROR_ALLOC_FAILED);
}

TEST_F(Umf, AnswersForAPoolOfDeviceMemoryWithNoDriverCall) {
  wrap_cuda(UMF_MEMORY_TYPE_DEVICE);
  umf_disjoint_pool_params_handle_t params = nullptr;
  umf_memory_pool_handle_t pool = nullptr;
  ASSERT_UMF(umfDisjointPoolParamsCreate(&params));
  ASSERT_UMF(umfPoolCreate(umfDisjointPoolOps(), provider_, params, 0, &pool));
  umfDisjointPoolParamsDestroy(params);
  void *blocks[] = {umfPoolMalloc(pool, 256), umfPoolMalloc(pool, 8 << 20)};

  const Meter meter(Vendor::cuda);
  for (void *block : blocks) EXPECT_THAT(block, IsDevice(PTRKIND_BACKEND_CUDA, 1));
  EXPECT_EQ(meter.read().calls, 0U);

  for (void *block : blocks) ASSERT_UMF(umfPoolFree(pool, block));
  ASSERT_UMF(umfPoolDestroy(pool));
  for (void *block : blocks) EXPECT_FALSE(ptrkind::is_device(block));
}

TEST_F(Umf, ChangesNothingWhenUpstreamCannotSplitOrPurge) {
  wrap_cuda(UMF_MEMORY_TYPE_SHARED);
  ReleaseLog log;
  char *ptr = allocate(2 * kPart);
  EXPECT_THAT(static_cast<void *>(ptr), HasKind(PTRKIND_KIND_MANAGED));
  const umf_result_t unsupported = UMF_RESULT_ERROR_NOT_SUPPORTED;
  EXPECT_EQ(umfMemoryProviderAllocationSplit(provider_, ptr, 2 * kPart, kPart), unsupported);
  EXPECT_EQ(umfMemoryProviderAllocationSplit(provider_, &log, 2, 1), unsupported);
  EXPECT_EQ(umfMemoryProviderPurgeForce(provider_, ptr, kPart), unsupported);
  EXPECT_EQ(log.take(), Runs{});
  ASSERT_UMF(umfMemoryProviderFree(provider_, ptr, 2 * kPart));
  EXPECT_EQ(log.take(), (Runs{{ptr, 2 * kPart}}));
}

TEST_F(Umf, GivesBackWhatItCannotDeclareAndSaysWhy) {
  declare_as_tagged_host();
  wrap_cuda(UMF_MEMORY_TYPE_DEVICE);
  const Meter meter(Vendor::cuda);
  void *ptr = nullptr;
  EXPECT_EQ(umfMemoryProviderAlloc(provider_, kPart, 0, &ptr),
            UMF_RESULT_ERROR_MEMORY_PROVIDER_SPECIFIC);
  EXPECT_EQ(ptr, nullptr);
  EXPECT_EQ(meter.read().allocations_live, 0U);
  const char *message = nullptr;
  int32_t code = 0;
  ASSERT_UMF(umfMemoryProviderGetLastNativeError(provider_, &message, &code));
  EXPECT_EQ(code, PTRKIND_ERROR_CONFLICT);
}

TEST_F(Umf, TracksOpenedDeviceMemoryUntilItIsClosed) {
  const Switch in_one_process("cuda_opens_own_handles");
  wrap_cuda(UMF_MEMORY_TYPE_DEVICE);
  Driver &cuda = Driver::start(Vendor::cuda);
  cuda.check("cuCtxSetCurrent", cuda.context(1));  // UMF exports in the current context
  char *exported = allocate(kPart);
  size_t size = 0;
  ASSERT_UMF(umfMemoryProviderGetIPCHandleSize(provider_, &size));
  std::vector<char> handle(size);
  ASSERT_UMF(umfMemoryProviderGetIPCHandle(provider_, exported, kPart, handle.data()));
  void *opened = nullptr;
  ASSERT_UMF(umfMemoryProviderOpenIPCHandle(provider_, handle.data(), &opened));

  ReleaseLog log;
  const Meter meter(Vendor::cuda);
  EXPECT_TRUE(ptrkind::is_device(opened));
  EXPECT_EQ(meter.read().calls, 0U);
  ASSERT_UMF(umfMemoryProviderCloseIPCHandle(provider_, opened, kPart));
  EXPECT_EQ(log.take(), (Runs{{opened, kPart}}));
  ASSERT_UMF(umfMemoryProviderPutIPCHandle(provider_, handle.data()));
  ASSERT_UMF(umfMemoryProviderFree(provider_, exported, kPart));
}

TEST_F(Umf, DeclaresNothingForAVendorThatItDoesNotKnow) {
  wrap_os();
  for (const ptrkind_attr later : samples::of_later_vendors()) {
    ASSERT_UMF(umfMemoryProviderDestroy(provider_));
    ASSERT_UMF(ptrkind_umf_provider_create(upstream_, &later, &provider_));
    void *ptr = nullptr;
    EXPECT_EQ(umfMemoryProviderAlloc(provider_, kPart, 0, &ptr), UMF_RESULT_ERROR_INVALID_ARGUMENT);
    EXPECT_EQ(ptr, nullptr);
  }
}

}  // namespace
