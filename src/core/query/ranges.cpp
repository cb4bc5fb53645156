// The queries on a range and on a list of blocks.
#include <ptrkind/query.h>

#include "os/small_vector.hpp"
#include "query/dispatch.hpp"
#include "query/range_walk.hpp"

namespace ptrkind::core {
namespace {

template <class Locate>
ptrkind_status query_span(uintptr_t begin, size_t size, Locate locate, ptrkind_attr &out) {
  os::Span span;
  if (!make_span(begin, size, span)) return fail(out, PTRKIND_ERROR_RANGE_WRAPS);
  return walk_range(
      span, locate, [](os::Span, const ptrkind_allocation &) { return PTRKIND_OK; }, out);
}

// Remembers, for one call, the drivers' allocations that it has met.
class Memo {
 public:
  ptrkind_status locate(const void *ptr, ptrkind_allocation &out) {
    const uintptr_t address = os::address_of(ptr);
    const Known *after = std::upper_bound(
        known_.begin(), known_.end(), address,
        [](uintptr_t wanted, const Known &known) { return wanted < known.span.begin; });
    if (after != known_.begin() && after[-1].span.contains(address)) {
      out = {};
      out.attr = after[-1].attr;
      out.origin = after[-1].origin;
      set_bounds(out, ptr, after[-1].span.begin, after[-1].span.size());
      return PTRKIND_OK;
    }
    const ptrkind_status status = core::locate(roster_, ptr, out);
    if (status == PTRKIND_OK && out.size != 0 && is_drivers(out.attr)) {
      const uintptr_t base = os::address_of(out.base);
      // Without the memory to remember it, we merely ask again.
      (void)known_.insert(after, {{base, base + out.size}, out.attr, out.origin});
    }
    return status;
  }

 private:
  struct Known {
    os::Span span;
    ptrkind_attr attr;
    ptrkind_origin origin;
  };

  Roster roster_ = current_roster();
  os::SmallVector<Known, 32> known_;  // by address
};

}  // namespace
}  // namespace ptrkind::core

using namespace ptrkind;

ptrkind_status ptrkind_query_range(const void *ptr, size_t size, ptrkind_attr *out) {
  if (out == nullptr) return PTRKIND_ERROR_INVALID_ARGUMENT;
  return core::query_span(
      os::address_of(ptr), size,
      [](const void *at, ptrkind_allocation &found) {
        return ptrkind_query_allocation(at, &found);
      },
      *out);
}

ptrkind_status ptrkind_query_blocks(const void *base, const iovec *blocks, size_t count,
                                    ptrkind_attr *each, ptrkind_attr *out) {
  if (out == nullptr) return PTRKIND_ERROR_INVALID_ARGUMENT;
  if ((blocks == nullptr && count != 0) || count > PTRDIFF_MAX / sizeof(iovec)) {
    return fail(*out, PTRKIND_ERROR_INVALID_ARGUMENT);
  }
  core::Memo memo;
  const auto locate = [&](const void *at, ptrkind_allocation &found) {
    return memo.locate(at, found);
  };
  ptrkind_status result = PTRKIND_OK;
  bool is_first = true;
  *out = kPlainHost;
  for (size_t i = 0; i < count && (result == PTRKIND_OK || each != nullptr); ++i) {
    ptrkind_attr attr = kPlainHost;
    if (blocks[i].iov_len != 0) {
      // A displacement may be negative, so this sum wraps by design.
      const uintptr_t begin = os::address_of(base) + os::address_of(blocks[i].iov_base);
      const ptrkind_status status = core::query_span(begin, blocks[i].iov_len, locate, attr);
      if (result == PTRKIND_OK && (is_first || status != PTRKIND_OK)) {
        *out = attr;
        result = status;
      } else if (result == PTRKIND_OK && !core::merge(*out, attr)) {
        result = fail(*out, PTRKIND_ERROR_MIXED);
      }
      is_first = false;
    }
    if (each != nullptr) each[i] = attr;
  }
  return result;
}
