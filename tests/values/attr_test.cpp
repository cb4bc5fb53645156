// The predicates on an attr, the names of the enums, and the comparison of allocations.
#include <gtest/gtest.h>

#include <set>
#include <string>
#include <vector>

#include "values/samples.hpp"

namespace {

using namespace ptrkind;
using namespace samples;

static_assert(sizeof(ptrkind_attr) == 16, "an attr travels in two registers");
static_assert(kPlain.is_host() && kZeHost.domain() == domain::neither && kHipDevice.is_device());

TEST(Attr, FollowsTheTableOfMeanings) {
  const struct {
    attr of;
    domain in;
    bool cpu;
    const char *mpi_kind;
  } rows[] = {
      {kPlain, domain::host, true, "system"},
      {kCudaPinned, domain::host, true, "cuda:host"},
      {kCudaManaged, domain::host, true, "cuda:managed"},
      {kCudaDevice, domain::device, false, "cuda:device"},
      {kCudaDenied, domain::neither, false, "cuda:host"},
      {kHipPinned, domain::host, true, "rocm:host"},
      {kHipManaged, domain::host, true, "rocm:managed"},
      {kHipDevice, domain::device, false, "rocm:device"},
      {kApuDevice, domain::device, true, "rocm:device"},
      {kZeHost, domain::neither, true, "level_zero:host"},
      {kZeShared, domain::neither, true, "level_zero:shared"},
      {kZeDevice, domain::device, false, "level_zero:device"},
      {kHintedDevice, domain::device, false, "cuda:device"},
      {kHintedManaged, domain::neither, false, "cuda:managed"},
      {kDeclaredPinned, domain::host, true, "system"},
      {kOtherDevice, domain::device, false, "unknown"},
      {kFailed, domain::neither, false, "unknown"},
      {kInvalid, domain::neither, false, "unknown"},
      {ptrkind_attr{}, domain::neither, false, "unknown"},
  };
  for (const auto &row : rows) {
    SCOPED_TRACE(&row - rows);
    EXPECT_EQ(row.of.domain(), row.in);
    EXPECT_EQ(row.of.is_host(), row.in == domain::host);
    EXPECT_EQ(row.of.is_device(), row.in == domain::device);
    EXPECT_EQ(row.of.is_cpu_accessible(), row.cpu);
    EXPECT_STREQ(row.of.mpi_kind(), row.mpi_kind);
  }
}

TEST(Attr, NamesTheMpiCallThatAllocated) {
  attr window = kPlain;
  window.mpi_allocator = mpi_allocator::alloc_mem;
  EXPECT_STREQ(window.mpi_kind(), "mpi:alloc_mem");
  window.mpi_allocator = mpi_allocator::win_allocate;
  EXPECT_STREQ(window.mpi_kind(), "mpi:win_allocate");
  window.mpi_allocator = mpi_allocator::win_allocate_shared;
  EXPECT_STREQ(window.mpi_kind(), "mpi:win_allocate_shared");
  window.mpi_allocator = mpi_allocator{4};
  EXPECT_STREQ(window.mpi_kind(), "unknown");
}

TEST(Attr, HasAVendorCodeOnlyAfterAFailure) {
  attr answer = kFailed;
  answer.tag = 0x78000001;
  EXPECT_EQ(answer.vendor_code(), 0x78000001);
  answer.kind = kind::host;
  EXPECT_EQ(answer.vendor_code(), 0);
}

TEST(Attr, EveryFieldCountsForEqualityAndSurvivesConversion) {
  std::vector<attr> changed(6, kCudaDevice);
  changed[0].kind = kind::managed;
  changed[1].backend = backend::hip;
  changed[2].flags = flag::cpu_mapped;
  changed[3].mpi_allocator = mpi_allocator::alloc_mem;
  changed[4].device = 1;
  changed[5].tag = 1ULL << 63U;
  for (const attr &each : changed) {
    const ptrkind_attr in_c = each;
    EXPECT_TRUE(each != kCudaDevice);
    EXPECT_TRUE(each == in_c);
  }
}

// The C enum supplies the names, so this also pins the C++ enumerators to the C numbers.
template <class Enum>
std::string names(std::initializer_list<Enum> all) {
  std::string joined;
  for (const Enum value : all) joined.append(name(value)).append("|");
  return joined + name(static_cast<Enum>(all.size()));
}

TEST(Names, CoverEveryEnumerator) {
  EXPECT_EQ(names({kind::unknown, kind::host, kind::pinned, kind::managed, kind::device}),
            "unknown|host|pinned|managed|device|invalid");
  EXPECT_EQ(names({domain::neither, domain::host, domain::device}), "neither|host|device|invalid");
  EXPECT_EQ(names({backend::host, backend::cuda, backend::hip, backend::ze, backend::other}),
            "host|cuda|hip|ze|other|invalid");
  EXPECT_EQ(names({mpi_allocator::none, mpi_allocator::alloc_mem, mpi_allocator::win_allocate,
                   mpi_allocator::win_allocate_shared}),
            "none|alloc_mem|win_allocate|win_allocate_shared|invalid");
  EXPECT_EQ(names({origin::unknown, origin::plain, origin::pool, origin::virtual_memory,
                   origin::imported}),
            "unknown|plain|pool|virtual|imported|invalid");
  EXPECT_EQ(names({id_quality::none, id_quality::shared, id_quality::wraps, id_quality::unique}),
            "none|shared|wraps|unique|invalid");
  EXPECT_EQ(names({sameness::different, sameness::unknown, sameness::likely, sameness::certain}),
            "different|unknown|likely|certain|invalid");
  EXPECT_EQ(
      names({state::failed, state::active, state::not_loaded, state::not_initialized, state::stub,
             state::no_device, state::switched_off, state::not_built}),
      "failed|active|not loaded|not initialized|stub|no device|switched off|not built|invalid");
  EXPECT_EQ(names({hint::none, hint::automatic, hint::cuda, hint::cuda_managed, hint::rocm,
                   hint::ze_device}),
            "none|auto|cuda|cuda-managed|rocm|ze-device|invalid");
  EXPECT_EQ(names({staging::inaccessible, staging::non_host, staging::managed_too}),
            "inaccessible|non-host|managed too|invalid");
  EXPECT_EQ(names({unified_mode::automatic, unified_mode::map, unified_mode::zero_copy}),
            "auto|map|zero-copy|invalid");
  EXPECT_EQ(names({requirement::nothing, requirement::unified_memory, requirement::self_maps}),
            "nothing|unified memory|self maps|invalid");
  EXPECT_EQ(names({reach::none, reach::remote, reach::migration, reach::local}),
            "none|remote|migration|local|invalid");
  EXPECT_EQ(names({variable::ordinary, variable::link, variable::enter}),
            "ordinary|link|enter|invalid");
  EXPECT_EQ(
      names({copy_method::impossible, copy_method::nothing, copy_method::memcpy,
             copy_method::host_to_device, copy_method::device_to_host,
             copy_method::device_to_device, copy_method::staged}),
      "impossible|nothing|memcpy|host to device|device to host|device to device|staged|invalid");
}

TEST(Names, EveryStatusHasItsOwnNameAndText) {
  EXPECT_STREQ(name(status::ok), "PTRKIND_OK");
  EXPECT_STREQ(name(status::mixed), "PTRKIND_ERROR_MIXED");
  EXPECT_STREQ(name(status{-1}), "invalid");
  std::set<std::string> seen;
  for (int number = 0; number < 256; ++number) {
    const status value{number};
    if (std::string(name(value)) == "invalid") {
      EXPECT_STREQ(text(value), "invalid");
    } else {
      EXPECT_TRUE(seen.insert(name(value)).second && seen.insert(text(value)).second) << number;
    }
  }
}

char memory[2];
constexpr allocation kKept = {
    kCudaDevice,        memory,     4096, 7, 3, nullptr, nullptr, origin::plain,
    id_quality::unique, ipc::handle};
static_assert(same_allocation(kKept, kKept) == sameness::certain);

TEST(SameAllocation, IsOnlyAsSureAsTheId) {
  const auto with = [](id_quality quality) {
    allocation both = kKept;
    both.id_quality = quality;
    return same_allocation(both, both);
  };
  EXPECT_EQ(with(id_quality::unique), sameness::certain);
  EXPECT_EQ(with(id_quality::wraps), sameness::likely);
  EXPECT_EQ(with(id_quality::shared), sameness::unknown);
  EXPECT_EQ(with(id_quality::none), sameness::unknown);
}

TEST(SameAllocation, CatchesReuseOfTheAddress) {
  std::vector<allocation> fresh(6, kKept);
  fresh[0].id = 8;
  fresh[1].backing_id = 4;
  fresh[2].size = 8192;
  fresh[3].base = memory + 1;
  fresh[4].attr = kCudaDevice1;
  fresh[5] = {kPlain};
  for (const allocation &each : fresh) {
    EXPECT_EQ(same_allocation(kKept, each), sameness::different) << &each - fresh.data();
    EXPECT_EQ(same_allocation(each, kKept), sameness::different) << &each - fresh.data();
  }
}

TEST(SameAllocation, ConcludesNothingFromAFailureOrFromIdsOfTwoSorts) {
  allocation other_sort = kKept;
  other_sort.id_quality = id_quality::wraps;
  EXPECT_EQ(same_allocation(kKept, other_sort), sameness::unknown);
  EXPECT_EQ(same_allocation(kKept, {kFailed}), sameness::unknown);
  EXPECT_EQ(same_allocation({kFailed}, kKept), sameness::unknown);
  const ptrkind_allocation kept = kKept;
  EXPECT_EQ(ptrkind_same_allocation(&kept, nullptr), PTRKIND_SAMENESS_UNKNOWN);
  EXPECT_EQ(ptrkind_same_allocation(nullptr, &kept), PTRKIND_SAMENESS_UNKNOWN);
}

}  // namespace
