// Resolving hints, and queries for memory that the caller says is device memory.
#include <cstdlib>

#include <ptrkind/ptrkind.hpp>
#include <ptrkind/testing/emulation.hpp>
#include <ptrkind/testing/fixture.hpp>

namespace {

using namespace ptrkind::testing;
using ptrkind::attr;
using ptrkind::flag;
using ptrkind::hint;
using ptrkind::hint_resolve;
using ptrkind::kind;
using ptrkind::query_backend;
using ptrkind::query_hinted;
using ptrkind::state;
using ptrkind::status;

constexpr hint kEveryHint[] = {hint::none,         hint::automatic, hint::cuda,
                               hint::cuda_managed, hint::rocm,      hint::ze_device};

char provably_host;

// Anonymous pages stand in for memory of a runtime that ptrkind cannot see.
Buffer unowned() { return {Vendor::host, Memory::mapped}; }

hint device_hint(Vendor vendor) {
  if (vendor == Vendor::cuda) return hint::cuda;
  return vendor == Vendor::ze ? hint::ze_device : hint::rocm;
}

void expect_refusal(const void *ptr, hint given, status cause) {
  const auto answer = query_hinted(ptr, given);
  EXPECT_STREQ(name(answer.status), name(cause)) << name(given);
  EXPECT_FALSE(answer->is_host()) << name(given);
}

void expect_hinted(const void *ptr, hint given, kind as, ptrkind_backend backend) {
  const auto answer = query_hinted(ptr, given);
  EXPECT_STREQ(name(answer.status), "PTRKIND_OK");
  EXPECT_TRUE(answer.value == attr(as, ptrkind::from_c(backend), -1, flag::hinted))
      << describe(answer.value);
  EXPECT_FALSE(answer->is_cpu_accessible());
}

TEST(HintResolve, TakesOnlyTheExactNames) {
  for (const char *typed : {"CUDA", "cuda ", "", "hip", "cuda,rocm", "cuda-managed2", "Auto"}) {
    const auto resolved = hint_resolve(typed);
    EXPECT_EQ(resolved.status, status::bad_hint) << typed;
    EXPECT_EQ(resolved.value, hint::none);
  }
  EXPECT_FALSE(hint_resolve(nullptr));
  EXPECT_EQ(ptrkind_hint_resolve("auto", nullptr), PTRKIND_ERROR_INVALID_ARGUMENT);
}

TEST(HintResolve, AutoAndNoneArePassiveAndNeverFail) {
  PTRKIND_IN_FRESH_PROCESS();
  Driver::load(Vendor::cuda);
  const Fault fault(Vendor::cuda);
  for (const hint passive : {hint::automatic, hint::none}) {
    const auto resolved = hint_resolve(name(passive));
    EXPECT_TRUE(resolved);
    EXPECT_EQ(resolved.value, passive);
  }
  EXPECT_EQ(counters(Vendor::cuda).initializations, 0U);
  EXPECT_EQ(query_backend(ptrkind::backend::ze)->state, state::not_loaded);
  EXPECT_EQ(query_backend(ptrkind::backend::hip)->state, state::not_loaded);
}

TEST(HintResolve, TheStubLibraryHasNoMemory) {
  PTRKIND_IN_FRESH_PROCESS();
  Driver::load(Vendor::cuda);
  const DriverState stub(Vendor::cuda, PTRKIND_EMULATOR_STUB);
  EXPECT_EQ(hint_resolve("cuda").status, status::unavailable);
  EXPECT_EQ(hint_resolve("cuda-managed").status, status::unavailable);
}

TEST(HintResolve, ManagedMemoryIsAvailableWithCuda) {
  Driver::load(Vendor::cuda);
  const auto resolved = hint_resolve("cuda-managed");
  EXPECT_TRUE(resolved);
  EXPECT_EQ(resolved.value, hint::cuda_managed);
}

using ExplicitHint = VendorTest;

TEST_P(ExplicitHint, LoadsAndStartsItsDriverAndNoOther) {
  PTRKIND_IN_FRESH_PROCESS();
  ASSERT_NE(std::getenv("LD_LIBRARY_PATH"), nullptr) << "set it to " << emulator_directory();
  const auto resolved = hint_resolve(name(device_hint(vendor())));
  EXPECT_STREQ(name(resolved.status), "PTRKIND_OK");
  EXPECT_EQ(resolved.value, device_hint(vendor()));
  for (const Vendor each : gpu_vendors()) {
    EXPECT_STREQ(name(query_backend(ptrkind::from_c(backend_of(each)))->state),
                 each == vendor() ? "active" : "not loaded");
  }
}

TEST_P(ExplicitHint, IsUnavailableWithNoDevice) {
  PTRKIND_IN_FRESH_PROCESS();
  Driver::load(vendor());
  const DriverState empty(vendor(), PTRKIND_EMULATOR_NO_DEVICE);
  const auto resolved = hint_resolve(name(device_hint(vendor())));
  EXPECT_STREQ(name(resolved.status), name(status::unavailable));
  EXPECT_EQ(resolved.value, hint::none);
}

TEST_P(ExplicitHint, IsUnavailableAndStartsNothingWhenItsVendorIsSwitchedOff) {
  PTRKIND_IN_FRESH_PROCESS();
  setenv("PTRKIND_BACKENDS", "none", 1);
  Driver::load(vendor());
  EXPECT_EQ(hint_resolve(name(device_hint(vendor()))).status, status::unavailable);
  EXPECT_EQ(counters(vendor()).calls, 0U);
}

TEST_P(ExplicitHint, IsUndeterminedWhenTheDriverFails) {
  PTRKIND_IN_FRESH_PROCESS();
  Driver::load(vendor());
  const Fault fault(backend() == PTRKIND_BACKEND_HIP ? Vendor::hsa : vendor());
  const auto resolved = hint_resolve(name(device_hint(vendor())));
  EXPECT_TRUE(fault.struck());
  EXPECT_STREQ(name(resolved.status), name(status::undetermined));
  EXPECT_EQ(resolved.value, hint::none);
}

PTRKIND_INSTANTIATE(ExplicitHint, gpu_vendors());

using HintedQuery = VendorTest;

TEST_P(HintedQuery, TakesTheDriversAnswerUnlessItContradictsTheHint) {
  const Buffer device = buffer(Memory::device, 4096, 1);
  for (const hint given : kEveryHint) {
    if (given == hint::none || given == hint::automatic || given == device_hint(vendor())) {
      const auto answer = query_hinted(device.at(100), given);
      EXPECT_TRUE(answer) << name(given);
      EXPECT_EQ(device.mismatch(answer.value), "");
      EXPECT_FALSE(has(answer->flags, flag::hinted));
    } else {
      expect_refusal(device.data(), given, status::hint_contradicted);
    }
  }
}

TEST_P(HintedQuery, RefusesHostMemory) {
  const Buffer pinned = buffer(Memory::pinned);
  for (const hint given : kEveryHint)
    expect_refusal(&provably_host, given, status::not_device_memory);
  expect_refusal(pinned.data(), hint::none, status::not_device_memory);
  expect_refusal(pinned.data(), device_hint(vendor()), status::not_device_memory);
}

TEST_P(HintedQuery, AppliesTheHintToMemoryWithNoOwner) {
  driver();
  const Buffer memory = unowned();
  expect_hinted(memory.data(), device_hint(vendor()), kind::device, backend());
  expect_refusal(memory.data(), hint::none, status::no_owner);
  EXPECT_THAT(memory, IsHost()) << "ordinary queries ignore hints";
}

TEST_P(HintedQuery, AppliesTheHintWhenTheDriverFails) {
  const Buffer device = buffer(Memory::device);
  ASSERT_THAT(device, IsDevice());
  const Fault fault(backend() == PTRKIND_BACKEND_HIP ? Vendor::hsa : vendor());
  expect_hinted(device.data(), device_hint(vendor()), kind::device, backend());
  expect_refusal(device.data(), hint::none, status::driver_failed);
}

PTRKIND_INSTANTIATE(HintedQuery, every_gpu_vendor());

using HintedManaged = VendorTest;

TEST_P(HintedManaged, IsAcceptedWhenADriverConfirmsIt) {
  const Buffer managed = buffer(Memory::managed);
  const hint own = vendor() == Vendor::cuda ? hint::cuda_managed : device_hint(vendor());
  for (const hint given : {hint::none, hint::automatic, own}) {
    const auto answer = query_hinted(managed.data(), given);
    EXPECT_TRUE(answer) << name(given);
    EXPECT_EQ(managed.mismatch(answer.value), "");
  }
  expect_refusal(managed.data(), vendor() == Vendor::cuda ? hint::rocm : hint::cuda_managed,
                 status::hint_contradicted);
}

PTRKIND_INSTANTIATE(HintedManaged, gpu_vendors());

TEST(HintAlone, NeverPutsManagedMemoryInTheHostDomain) {
  expect_hinted(unowned().data(), hint::cuda_managed, kind::managed, PTRKIND_BACKEND_CUDA);
}

TEST(HintAlone, DoesNotOverruleADeclarationOrMakeNullADevicePointer) {
  const Buffer memory = unowned();
  const auto declared = ptrkind::declare(memory.data(), memory.size(), attr(kind::host));
  ASSERT_TRUE(declared);
  expect_refusal(memory.data(), hint::cuda, status::not_device_memory);
  EXPECT_FALSE(query_hinted(nullptr, hint::cuda));
}

TEST(HintAlone, MustBeAHint) {
  expect_refusal(unowned().data(), hint{6}, status::invalid_argument);
  EXPECT_EQ(ptrkind_query_hinted(&provably_host, PTRKIND_HINT_CUDA, nullptr),
            PTRKIND_ERROR_INVALID_ARGUMENT);
}

using AutoHint = VendorTest;

TEST_P(AutoHint, AppliesOnlyWhileLevelZeroIsTheOnlyStack) {
  PTRKIND_IN_FRESH_PROCESS();
  const hint resolved = hint_resolve("auto").value;
  const Buffer memory = unowned();
  expect_refusal(memory.data(), resolved, status::no_owner);
  Driver::start(Vendor::ze);
  expect_hinted(memory.data(), resolved, kind::device, PTRKIND_BACKEND_ZE);
  driver();
  expect_refusal(memory.data(), resolved, status::no_owner);
}

PTRKIND_INSTANTIATE(AutoHint, (std::vector{Vendor::cuda, Vendor::hip7, Vendor::hsa}));

}  // namespace
