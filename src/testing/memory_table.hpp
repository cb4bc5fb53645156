// What each way of allocating yields.
#pragma once

#include <ptrkind/allocation.h>
#include <ptrkind/testing/memory.hpp>

namespace ptrkind::testing::detail {

struct MemoryFacts {
  Memory memory;
  const char *name;
  ptrkind_kind kind;
  ptrkind_origin origin;
  unsigned vendors;

  [[nodiscard]] bool is_of(Vendor vendor) const;
};

const MemoryFacts &facts_of(Memory memory);

}  // namespace ptrkind::testing::detail
