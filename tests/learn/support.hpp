#pragma once

#include <utility>
#include <vector>

#include "query/support.hpp"

namespace ptrkind::testing {

constexpr size_t kPage = 4096;

inline ptrkind_basis basis_of(const void *ptr) {
  ptrkind_explanation explanation;
  EXPECT_OK(ptrkind_explain(ptr, &explanation));
  return explanation.basis;
}

// Whether every predicate gives the answer for this attr.
inline bool predicates_match(const void *ptr, ptrkind_attr truth) {
  return ptrkind_is_host(ptr) == ptrkind_attr_is_host(truth) &&
         ptrkind_is_device(ptr) == ptrkind_attr_is_device(truth) &&
         ptrkind_is_cpu_accessible(ptr) == ptrkind_attr_is_cpu_accessible(truth);
}

// How many look-ups go to the drivers while `ask` runs. It works on real runtimes too.
template <class Ask>
uint64_t driver_queries_in(Ask ask) {
  const uint64_t before = ptrkind_driver_queries();
  ask();
  return ptrkind_driver_queries() - before;
}

// Asks twice, and tells whether the second answer needed no driver.
inline bool learns(const void *ptr) {
  ptrkind_is_device(ptr);
  return driver_queries_in([=] { ptrkind_is_device(ptr); }) == 0;
}

inline char *map_pages(size_t size, int protection = PROT_READ | PROT_WRITE) {
  return static_cast<char *>(mmap(nullptr, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

inline ptrkind_attr coarse_at(const void *ptr) {
  ptrkind_attr attr;
  EXPECT_OK(ptrkind_query_coarse(ptr, &attr));
  return attr;
}

// An array that has been learnt and then freed, with room for the driver's next large allocation.
class FreedArray {
 public:
  static constexpr size_t kSuccessor = 200 * kMiB;

  explicit FreedArray(const std::function<bool(const void *)> &is_device = ptrkind_is_device) {
    for (size_t at = 0; at < size_; at += kMiB) EXPECT_FALSE(is_device(start_ + at));
    munmap(start_, size_);
  }

  [[nodiscard]] bool had(const Buffer &successor) const {
    return address_of(successor.at(successor.size() / 2)) - address_of(start_) < size_;
  }

 private:
  // Each is smaller than the last, so that it fits that one's hole, which the tables may have
  // bitten.
  static inline size_t last_size_ = 1024 * kMiB;
  size_t size_ = last_size_ -= 64 * kMiB;
  char *start_ = map_pages(size_);
};

// What subscribers hear. It calls no malloc, since it may run under malloc's locks.
class Endings {
 public:
  using Ending = std::pair<const void *, size_t>;

  Endings() {
    heard_.reserve(100000);
    EXPECT_OK(ptrkind_subscribe(hear, this));
  }
  Endings(const Endings &) = delete;
  Endings &operator=(const Endings &) = delete;
  ~Endings() { EXPECT_OK(ptrkind_unsubscribe(hear, this)); }

  std::vector<Ending> take() {
    std::vector<Ending> heard = heard_;
    heard_.clear();
    return heard;
  }

 private:
  static void hear(const void *ptr, size_t size, const ptrkind_allocation * /*was*/, void *self) {
    static_cast<Endings *>(self)->heard_.emplace_back(ptr, size);
  }

  std::vector<Ending> heard_;
};

}  // namespace ptrkind::testing
