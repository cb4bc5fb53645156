// ptrkind's answers as text, so that a failed expectation reads well.
#pragma once

#include <string>

#include <ptrkind/ptrkind.h>
#include <ptrkind/testing/buffer.hpp>

namespace ptrkind::testing {

// Such as "cuda device 1" or "ze pinned"; the status's name if the query fails.
inline std::string answer(const void *ptr) {
  ptrkind_attr attr{};
  const ptrkind_status status = ptrkind_query_attr(ptr, &attr);
  return status == PTRKIND_OK ? describe(attr) : ptrkind_status_name(status);
}

inline const std::string &plain_host() {
  static const auto *const text =
      new std::string(describe(ptrkind_attr_make(PTRKIND_KIND_HOST, PTRKIND_BACKEND_HOST, -1)));
  return *text;
}

// Zeroed if the query fails.
inline ptrkind_allocation allocation_at(const void *ptr) {
  ptrkind_allocation allocation{};
  return ptrkind_query_allocation(ptr, &allocation) == PTRKIND_OK ? allocation
                                                                  : ptrkind_allocation{};
}

// Plain host memory that the address space cannot prove to be so, so that the drivers are asked.
inline Buffer unproven_host_memory() { return {Vendor::host, Memory::mapped}; }

}  // namespace ptrkind::testing

// Every vendor's success is 0.
#define ASSERT_SUCCEEDS(call) ASSERT_EQ(static_cast<int>(call), 0)
