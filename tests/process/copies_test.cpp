// Every loaded copy of a runtime is asked, and only one that has come to life is held.
#include <link.h>

#include "process/libraries.hpp"

namespace ptrkind::testing {
namespace {

TEST(TwoCopies, EachOwnsItsMemoryAndItsDevices) {
  const Buffer device(Vendor::cuda, Memory::device);
  void *toy = open_library(TOY);
  const void *toys = start_toy(toy);
  expect_plain_host(unproven_host());
  EXPECT_THAT(device, IsDevice());
  EXPECT_THAT(toys, IsDevice());

  ptrkind_backend_info info;
  ptrkind_device_info fifth;
  const uint32_t first = allocation_at(device.data()).runtime;
  const uint32_t second = allocation_at(toys).runtime;
  ASSERT_OK(ptrkind_query_runtime(second, &info));
  EXPECT_EQ(info.library, toy);
  EXPECT_EQ(info.backend, PTRKIND_BACKEND_CUDA);
  EXPECT_OK(ptrkind_query_runtime_device(second, 4, &fifth));
  EXPECT_EQ(ptrkind_query_runtime_device(first, 4, &fifth), PTRKIND_ERROR_NO_SUCH_DEVICE);
  EXPECT_EQ(backend_info(PTRKIND_BACKEND_CUDA).runtime, first);
}

TEST(TwoCopies, ANumberThatNoneHasIsNotFound) {
  Driver::start(Vendor::cuda);
  ptrkind_backend_info info;
  for (const uint32_t number : {0U, 9U, PTRKIND_MAX_RUNTIMES + 1U}) {
    EXPECT_EQ(ptrkind_query_runtime(number, &info), PTRKIND_ERROR_NOT_FOUND);
  }
  EXPECT_EQ(ptrkind_query_runtime(1, nullptr), PTRKIND_ERROR_INVALID_ARGUMENT);
}

// As on WSL 2, and where the toolkit's stub comes first.
TEST(TwoCopies, AThinLibraryOrAStubHidesNothing) {
  for (const char *first : {BARE_CUDA, TOY_STUB}) {
    in_child([first] {
      open_library(first);
      const void *device = start_toy(open_library(TOY));
      expect_plain_host(unproven_host());
      EXPECT_THAT(device, IsDevice());
      EXPECT_EQ(backend_info(PTRKIND_BACKEND_CUDA).state, PTRKIND_STATE_ACTIVE);
      EXPECT_OK(backend_info(PTRKIND_BACKEND_CUDA).failure);
    });
  }
}

TEST(TwoCopies, PastTheLimitLeaveUnclaimedMemoryUnknown) {
  for (int copy = 0; copy < PTRKIND_MAX_RUNTIMES; ++copy) open_cuda_as("libcuda-f.so");
  expect_plain_host(unproven_host());
  void *one_more = open_library(TOY);
  expect_unknown(unproven_host(), PTRKIND_ERROR_LIMIT);
  dlclose(one_more);
  expect_plain_host(unproven_host());
}

TEST(ProbedDriver, ReallyUnloadsAndAnotherCanTakeItsPlace) {
  for (const char *probed : {TOY_STUB, TOY}) {
    void *library = open_library(probed);
    expect_plain_host(unproven_host());
    EXPECT_EQ(backend_info(PTRKIND_BACKEND_CUDA).library, library);
    in_child([] {});
    dlclose(library);
    EXPECT_FALSE(is_loaded("libcuda.so.1"));
  }
  EXPECT_THAT(start_toy(open_library(TOY)), IsDevice());
}

TEST(ProbedDriver, OfEachVendorUnloads) {
  for (const char *name : {"libamdhip64.so.6", "libhsa-runtime64.so.1", "libze_loader.so.1"}) {
    void *library = open_library(emulator_directory() + "/" + name);
    expect_plain_host(unproven_host());
    dlclose(library);
    EXPECT_FALSE(is_loaded(name)) << name;
    expect_plain_host(unproven_host());
  }
}

TEST(LiveDriver, IsHeld) {
  void *library = open_library(TOY);
  const void *device = start_toy(library);
  EXPECT_THAT(device, IsDevice());
  dlclose(library);
  EXPECT_THAT(device, IsDevice());
}

TEST(Handle, OfADriverThatCameAsADependencyServesDlsym) {
  open_library(CUDA_PLUGIN);
  EXPECT_NE(dlsym(backend_info(PTRKIND_BACKEND_CUDA).library, "cuInit"), nullptr);
}

TEST(Namespace, ARuntimeInOneIsAsked) {
  expect_plain_host(unproven_host());
  void *toy = dlmopen(LM_ID_NEWLM, TOY, RTLD_NOW);
  const void *device = start_toy(toy);
  EXPECT_THAT(device, IsDevice());
  dlclose(toy);
  EXPECT_THAT(device, IsDevice());
  expect_plain_host(unproven_host());
}

TEST(Namespace, ThatAnOldLoaderDoesNotShowLeavesUnclaimedMemoryUnknown) {
  const void *device = start_toy(dlmopen(LM_ID_NEWLM, TOY, RTLD_NOW));
  for (const ElfW(Dyn) *item = _DYNAMIC; item->d_tag != DT_NULL; ++item) {
    if (item->d_tag == DT_DEBUG)
      static_cast<r_debug *>(pointer_to(item->d_un.d_ptr))->r_version = 1;
  }
  expect_unknown(device, PTRKIND_ERROR_SECOND_RUNTIME);
  EXPECT_THAT(Buffer(Vendor::cuda, Memory::device), IsDevice());
}

#ifndef PTRKIND_TEST_SANITIZED  // A second namespace cannot hold a second sanitizer runtime.
// There the emulators have a state of their own.
TEST(Namespace, ASecondHsaAndLevelZeroOwnTheirMemory) {
  const Buffer rocm(Vendor::hip6, Memory::device);
  const Buffer intel(Vendor::ze, Memory::device);
  void *hip = dlmopen(LM_ID_NEWLM, (emulator_directory() + "/libamdhip64.so.7").c_str(), RTLD_NOW);
  ASSERT_NE(hip, nullptr) << dlerror();
  Lmid_t space = 0;
  dlinfo(hip, RTLD_DI_LMID, &space);
  void *ze = dlmopen(space, (emulator_directory() + "/libze_loader.so.1").c_str(), RTLD_NOW);
  void *managed = nullptr;
  call(hip, "hipMallocManaged", &managed, size_t{64}, 1);
  const void *pinned = allocate_with_level_zero(ze);

  EXPECT_THAT(managed, HasKind(PTRKIND_KIND_MANAGED));
  EXPECT_THAT(pinned, HasKind(PTRKIND_KIND_PINNED));
  EXPECT_THAT(rocm, IsClassifiedLike(rocm));
  EXPECT_THAT(intel, IsClassifiedLike(intel));
  ptrkind_backend_info info;
  for (const auto &[ptr, library] : {std::pair<const void *, void *>{managed, hip}, {pinned, ze}}) {
    ASSERT_OK(ptrkind_query_runtime(allocation_at(ptr).runtime, &info));
    EXPECT_EQ(info.library, library);
  }
  expect_plain_host(unproven_host());
}
#endif

}  // namespace
}  // namespace ptrkind::testing
