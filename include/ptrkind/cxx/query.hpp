// Classifying pointers and ranges. See <ptrkind/query.h>.
#ifndef PTRKIND_CXX_QUERY_HPP
#define PTRKIND_CXX_QUERY_HPP

#include <cstddef>

#include <ptrkind/cxx/attr.hpp>
#include <ptrkind/cxx/result.hpp>
#include <ptrkind/query.h>

namespace ptrkind {

[[nodiscard]] PTRKIND_FAST bool is_host(const void *ptr) noexcept { return ptrkind_is_host(ptr); }

[[nodiscard]] PTRKIND_FAST bool is_device(const void *ptr) noexcept {
  return ptrkind_is_device(ptr);
}

[[nodiscard]] PTRKIND_FAST bool is_cpu_accessible(const void *ptr) noexcept {
  return ptrkind_is_cpu_accessible(ptr);
}

// Here and elsewhere `out` is read after the call, since a braced list is evaluated in order.
PTRKIND_FAST result<attr> query_attr(const void *ptr) noexcept {
  ptrkind_attr out;
  return {from_c(ptrkind_query_attr(ptr, &out)), out};
}

PTRKIND_FAST result<attr> query_coarse(const void *ptr) noexcept {
  ptrkind_attr out;
  return {from_c(ptrkind_query_coarse(ptr, &out)), out};
}

inline result<attr> query_range(const void *ptr, std::size_t size) noexcept {
  ptrkind_attr out;
  return {from_c(ptrkind_query_range(ptr, size, &out)), out};
}

// The library fills `each` itself, which is why its elements are the C type.
inline result<attr> query_blocks(const void *base, const iovec *blocks, std::size_t count,
                                 ptrkind_attr *each = nullptr) noexcept {
  ptrkind_attr out;
  return {from_c(ptrkind_query_blocks(base, blocks, count, each, &out)), out};
}

}  // namespace ptrkind

#endif
