#pragma once

#include <cstdint>
#include <ostream>
#include <tuple>
#include <vector>

#include <ptrkind/testing/fixture.hpp>

namespace ptrkind::testing {

// Declared ranges need no mapping, and nothing real lies here.
constexpr uintptr_t kNowhere = uintptr_t{0x2345} << 32;

inline const void *at(uintptr_t address) { return reinterpret_cast<const void *>(address); }

inline ptrkind_attr accelerator(uint64_t tag) {
  ptrkind_attr attr = ptrkind_attr_make(PTRKIND_KIND_DEVICE, PTRKIND_BACKEND_OTHER, 3);
  attr.tag = tag;
  return attr;
}

inline ptrkind_allocation allocation_at(const void *ptr) {
  ptrkind_allocation allocation;
  EXPECT_EQ(ptrkind_query_allocation(ptr, &allocation), PTRKIND_OK);
  return allocation;
}

// Records (address, size, id) for each release while it lives.
class Releases {
 public:
  using Release = std::tuple<uintptr_t, size_t, uint64_t>;

  Releases() { EXPECT_EQ(ptrkind_subscribe(record, this), PTRKIND_OK); }
  Releases(const Releases &) = delete;
  Releases &operator=(const Releases &) = delete;
  ~Releases() { EXPECT_EQ(ptrkind_unsubscribe(record, this), PTRKIND_OK); }

  std::vector<Release> take() { return std::exchange(seen_, {}); }

 private:
  static void record(const void *ptr, size_t size, const ptrkind_allocation *facts, void *self) {
    static_cast<Releases *>(self)->seen_.emplace_back(reinterpret_cast<uintptr_t>(ptr), size,
                                                      facts->id);
  }

  std::vector<Release> seen_;
};

}  // namespace ptrkind::testing
