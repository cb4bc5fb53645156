// Who moves the bytes of a planned copy.
#pragma once

#include "transfer/buffer.hpp"

namespace ptrkind::transfer {

enum class Pace : uint8_t { blocking, polled };

struct Path {
  bool is_staged = false;  // `reader` fills a bounce buffer; else `writer` does it all
  bool dst_is_drivers = false;
  bool src_is_drivers = false;
  bool is_to_host = false;
  Site reader;
  Site writer;

  [[nodiscard]] bool is_memmove() const { return !is_staged && writer.is_cpu(); }
};

// ptrkind_plan_copy says whose copy to call. This adds only what an attr does not tell: the runtime
// and context, and whether one call there reaches both ends.
Outcome find_path(Buffer &dst, Buffer &src, size_t size, ptrkind_policy policy, Pace pace,
                  Path &out);

}  // namespace ptrkind::transfer
