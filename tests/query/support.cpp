#include "query/support.hpp"

#include "query/meanings.hpp"

namespace ptrkind::testing {

const void *unproven_host() {
  static const void *const page =
      mmap(nullptr, kMiB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return page;
}

const void *proven_host() {
  static char bytes[64];
  return bytes;
}

ptrkind_attr attr_at(const void *ptr) {
  ptrkind_attr attr;
  EXPECT_OK(ptrkind_query_attr(ptr, &attr));
  return attr;
}

ptrkind_allocation allocation_at(const void *ptr) {
  ptrkind_allocation allocation;
  EXPECT_OK(ptrkind_query_allocation(ptr, &allocation));
  return allocation;
}

ptrkind_backend_info backend_info(ptrkind_backend backend) {
  ptrkind_backend_info info;
  EXPECT_OK(ptrkind_query_backend(backend, &info));
  return info;
}

void expect_plain_host(const void *ptr) {
  EXPECT_TRUE(ptrkind_is_host(ptr));
  EXPECT_TRUE(ptrkind_is_cpu_accessible(ptr));
  EXPECT_FALSE(ptrkind_is_device(ptr));
  ptrkind_attr range;
  EXPECT_OK(ptrkind_query_range(ptr, 1, &range));
  for (const ptrkind_attr attr : {attr_at(ptr), allocation_at(ptr).attr, range}) {
    EXPECT_TRUE(
        ptrkind_attr_equal(attr, ptrkind_attr_make(PTRKIND_KIND_HOST, PTRKIND_BACKEND_HOST, -1)))
        << describe(attr);
  }
}

ptrkind_attr expect_unknown(const void *ptr, ptrkind_status status) {
  EXPECT_FALSE(ptrkind_is_host(ptr));
  EXPECT_FALSE(ptrkind_is_cpu_accessible(ptr));
  EXPECT_FALSE(ptrkind_is_device(ptr));
  ptrkind_attr attr = ptrkind_attr_make(PTRKIND_KIND_HOST, PTRKIND_BACKEND_HOST, -1);
  ptrkind_attr range = attr;
  ptrkind_allocation allocation{};
  allocation.attr = attr;
  EXPECT_EQ(ptrkind_query_attr(ptr, &attr), status);
  EXPECT_EQ(ptrkind_query_range(ptr, 1, &range), status);
  EXPECT_EQ(ptrkind_query_allocation(ptr, &allocation), status);
  EXPECT_THAT((std::vector{attr, range, allocation.attr}),
              ::testing::Each(HasKind(PTRKIND_KIND_UNKNOWN)));
  return attr;
}

void expect_meaning(const void *ptr, Meaning meaning) {
  ptrkind_attr range;
  EXPECT_OK(ptrkind_query_range(ptr, 1, &range));
  const ptrkind_attr attr = attr_at(ptr);
  EXPECT_TRUE(has_meaning(attr, meaning)) << describe(attr);
  EXPECT_TRUE(predicates_give(ptr, meaning));
  EXPECT_TRUE(ptrkind_attr_equal(range, attr)) << describe(range);
  EXPECT_TRUE(ptrkind_attr_equal(allocation_at(ptr).attr, attr));
}

void expect_meaning(const Buffer &buffer, Meaning meaning) {
  SCOPED_TRACE(name_of(buffer.memory_case()));
  for (const size_t offset : {size_t{0}, buffer.size() / 2, buffer.size() - 1}) {
    expect_meaning(buffer.at(offset), meaning);
  }
  ptrkind_attr whole;
  EXPECT_OK(ptrkind_query_range(buffer.data(), buffer.size(), &whole));
  EXPECT_TRUE(has_meaning(whole, meaning)) << describe(whole);
  EXPECT_TRUE(cpu_can_read(buffer.data()) || !meaning.cpu_accessible);
  if (meaning.kind != PTRKIND_KIND_HOST) {
    EXPECT_EQ(whole.backend, backend_of(buffer.memory_case().vendor));
  }
}

uint64_t driver_calls() {
  uint64_t calls = 0;
  for (const Vendor vendor : {Vendor::cuda, Vendor::hip7, Vendor::hsa, Vendor::ze}) {
    calls += counters(vendor).calls;
  }
  return calls;
}

Vendor first_asked(Vendor vendor) {
  return backend_of(vendor) == PTRKIND_BACKEND_HIP ? Vendor::hsa : vendor;
}

std::string stderr_of(const std::function<void()> &body) {
  ::testing::internal::CaptureStderr();
  body();
  return ::testing::internal::GetCapturedStderr();
}

void in_child(const std::function<void()> &body) {
  constexpr unsigned kHangSeconds = 120;
  const ::testing::TestResult &result =
      *::testing::UnitTest::GetInstance()->current_test_info()->result();
  const int inherited_failures = result.total_part_count();
  fflush(nullptr);
  const pid_t child = fork();
  ASSERT_NE(child, -1);
  if (child == 0) {
    alarm(kHangSeconds);
    try {
      body();
    } catch (const std::exception &error) {
      ADD_FAILURE() << error.what();
    }
    fflush(nullptr);
    _exit(result.total_part_count() == inherited_failures ? 0 : 1);
  }
  int wait_status = -1;
  waitpid(child, &wait_status, 0);
  EXPECT_EQ(wait_status, 0) << "the child failed";
}

}  // namespace ptrkind::testing
