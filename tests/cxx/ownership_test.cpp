// The RAII types and the pmr resource end exactly what they began.
#include <list>
#include <map>

#include <ptrkind/pmr.hpp>
#include <ptrkind/testing/emulation.hpp>
#include <ptrkind/testing/fixture.hpp>

#include "cxx/release_log.hpp"

namespace {

using namespace ptrkind::testing;
using ptrkind::attr;
using ptrkind::status;
using ptrkind::tracked_range;
using Runs = ReleaseLog::Runs;

attr tagged_host(std::uint64_t tag) {
  attr as(ptrkind::kind::host);
  as.tag = tag;
  return as;
}

TEST(TrackedRange, AnswersWithNoDriverCallUntilItsScopeEnds) {
  const Buffer device(Vendor::cuda, Memory::device);
  ReleaseLog log;
  {
    const auto guard = ptrkind::track(device.data(), device.size());
    ASSERT_TRUE(guard);
    const Meter meter(Vendor::cuda);
    EXPECT_TRUE(ptrkind::is_device(device.at(9)));
    EXPECT_EQ(meter.read().calls, 0U);
  }
  EXPECT_EQ(log.take(), (Runs{{device.data(), device.size()}}));
}

TEST(TrackedRange, MovesItsOneClaim) {
  const Buffer memory(Vendor::host, Memory::mapped);
  ReleaseLog log;
  tracked_range first = ptrkind::track(memory.data(), 16).value;
  tracked_range second = ptrkind::track(memory.at(64), 32).value;
  EXPECT_EQ(log.take(), Runs{});

  first = std::move(second);
  EXPECT_EQ(log.take(), (Runs{{memory.data(), 16}}));
  tracked_range &alias = first;
  first = std::move(alias);
  EXPECT_EQ(first.data(), memory.at(64));
  EXPECT_EQ(log.take(), Runs{});

  EXPECT_EQ(first.reset(), status::ok);
  EXPECT_EQ(first.reset(), status::ok);
  EXPECT_EQ(log.take(), (Runs{{memory.at(64), 32}}));
}

TEST(TrackedRange, CanLeaveTheRangeTracked) {
  const Buffer memory(Vendor::host, Memory::mapped);
  ptrkind::track(memory.data(), 16)->release();
  EXPECT_EQ(ptrkind::untrack(memory.data(), 16), status::ok);
  EXPECT_EQ(ptrkind::untrack(memory.data(), 16), status::not_found);
}

TEST(TrackedRange, OwnsNothingAfterARefusal) {
  const Buffer memory(Vendor::host, Memory::mapped);
  const auto declared = declare(memory.data(), 16, tagged_host(1));
  EXPECT_EQ(declare(memory.data(), 16, tagged_host(2)).status, status::conflict);
  EXPECT_EQ(ptrkind::query_attr(memory.data())->tag, 1U);
}

TEST(Subscription, GetsTheAllocationUntilItsScopeEnds) {
  const Buffer device(Vendor::cuda, Memory::device);
  std::vector<void *> bases;
  {
    const ptrkind::subscription subscription(
        [&](const void *, size_t, const ptrkind::allocation &was) { bases.push_back(was.base); });
    ASSERT_TRUE(subscription);
    EXPECT_TRUE(ptrkind::track(device.at(8), 8));
  }
  EXPECT_TRUE(ptrkind::track(device.at(8), 8));
  EXPECT_EQ(bases, std::vector{device.data()});
}

TEST(Subscription, ReportsTheLimit) {
  const std::list<ReleaseLog> logs(PTRKIND_MAX_SUBSCRIPTIONS);
  const ptrkind::subscription extra([](auto &&...) {});
  EXPECT_FALSE(extra);
  EXPECT_EQ(extra.status(), status::limit);
}

class BufferResource : public std::pmr::memory_resource {
 public:
  explicit BufferResource(MemoryCase source) : source_(source) {}

  std::map<void *, Buffer> live;

 private:
  void *do_allocate(size_t size, size_t) override {
    Buffer buffer(source_, size + 1);
    void *ptr = buffer.data();
    live.emplace(ptr, std::move(buffer));
    return ptr;
  }
  void do_deallocate(void *ptr, size_t size, size_t) override {
    EXPECT_NE(ptrkind::untrack(ptr, size), status::ok) << "freed while it was still tracked";
    live.erase(ptr);
  }
  [[nodiscard]] bool do_is_equal(const memory_resource &) const noexcept override { return false; }

  MemoryCase source_;
};

using TrackingResource = MemoryTest;

TEST_P(TrackingResource, TracksFromAllocationToDeallocation) {
  BufferResource upstream(GetParam());
  ptrkind::tracking_resource resource(upstream);
  ReleaseLog log;
  void *ptr = resource.allocate(1000);
  const Meter meter(backend() == PTRKIND_BACKEND_HIP ? Vendor::hsa : vendor());
  EXPECT_THAT(upstream.live.at(ptr).at(999), IsClassifiedLike(upstream.live.at(ptr)));
  EXPECT_EQ(meter.read().calls, 0U);
  resource.deallocate(ptr, 1000);
  EXPECT_EQ(log.take(), (Runs{{ptr, 1000}}));
  EXPECT_TRUE(upstream.live.empty());
}

PTRKIND_INSTANTIATE(TrackingResource, ordinary_cases());

TEST(PmrResource, DeclaresAPoolsChunksAndKeepsTheIdWhileBlocksAreReused) {
  BufferResource upstream({Vendor::host, Memory::mapped});
  ptrkind::tracking_resource resource(upstream, tagged_host(42));
  std::pmr::unsynchronized_pool_resource pool(&resource);
  void *block = pool.allocate(64);
  const ptrkind::allocation first = ptrkind::query_allocation(block).value;
  EXPECT_EQ(first.attr.tag, 42U);
  pool.deallocate(block, 64);
  block = pool.allocate(64);
  EXPECT_EQ(same_allocation(first, ptrkind::query_allocation(block).value),
            ptrkind::sameness::certain);
  pool.release();
  EXPECT_EQ(ptrkind::query_attr(block)->tag, 0U);
}

TEST(PmrResource, GivesBackWhatItCannotDeclareAndSaysWhy) {
  BufferResource upstream({Vendor::cuda, Memory::device});
  ptrkind::tracking_resource resource(upstream, tagged_host(1));
  try {
    ADD_FAILURE() << "device memory was declared as host: " << resource.allocate(64);
  } catch (const ptrkind::tracking_error &error) {
    EXPECT_EQ(error.status(), status::conflict);
    EXPECT_STREQ(error.what(), text(status::conflict));
  }
  EXPECT_TRUE(upstream.live.empty());
}

TEST(PmrResource, AllowsEmptyBlocksAndEqualsOnlyItself) {
  BufferResource upstream({Vendor::host, Memory::heap});
  ptrkind::tracking_resource resource(upstream);
  resource.deallocate(resource.allocate(0), 0);
  EXPECT_TRUE(upstream.live.empty());
  EXPECT_EQ(resource.upstream_resource(), &upstream);
  EXPECT_TRUE(resource.is_equal(resource));
  EXPECT_FALSE(resource.is_equal(ptrkind::tracking_resource(upstream)));
}

}  // namespace
