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

// Asks once, and tells whether the answer was kept.
inline bool learns(const void *ptr) {
  ptrkind_is_device(ptr);
  ptrkind_explanation explanation;
  ptrkind_explain(ptr, &explanation);
  return explanation.basis == PTRKIND_BASIS_LEARNT;
}

inline char *map_pages(size_t size, int protection = PROT_READ | PROT_WRITE) {
  return static_cast<char *>(mmap(nullptr, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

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
