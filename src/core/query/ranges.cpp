// The queries on a range and on a list of blocks.
#include <search.h>

#include <cstdlib>

#include <ptrkind/query.h>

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
  Memo() = default;
  Memo(const Memo &) = delete;
  Memo &operator=(const Memo &) = delete;
  ~Memo() { tdestroy(tree_, free); }

  ptrkind_status locate(const void *ptr, ptrkind_allocation &out) {
    if (const Known *known = find(os::address_of(ptr))) {
      out = {};
      out.attr = known->attr;
      out.origin = known->origin;
      set_bounds(out, ptr, known->span.begin, known->span.size());
      return PTRKIND_OK;
    }
    const ptrkind_status status = ptrkind_query_allocation(ptr, &out);
    if (status == PTRKIND_OK && out.size != 0 && is_drivers(out.attr)) {
      const uintptr_t base = os::address_of(out.base);
      add({{base, base + out.size}, out.attr, out.origin});
    }
    return status;
  }

 private:
  struct Known {
    os::Span span;
    ptrkind_attr attr;
    ptrkind_origin origin;
  };

  static int order(const void *left, const void *right) {
    const os::Span a = static_cast<const Known *>(left)->span;
    const os::Span b = static_cast<const Known *>(right)->span;
    return a.overlaps(b) ? 0 : a.begin < b.begin ? -1 : 1;
  }

  const Known *find(uintptr_t address) {
    const Known key{{address, address + 1}, {}, {}};
    if (void *node = tfind(&key, &tree_, order)) return *static_cast<Known **>(node);
    for (size_t i = count_; i-- > 0;) {
      if (first_[i].span.contains(address)) return &first_[i];
    }
    return nullptr;
  }

  // Without the memory to remember it, we merely ask again.
  void add(const Known &known) {
    if (count_ < kWithoutMalloc) {
      first_[count_++] = known;
    } else if (auto *copy = static_cast<Known *>(malloc(sizeof known))) {
      *copy = known;
      void *node = tsearch(copy, &tree_, order);
      if (node == nullptr || *static_cast<Known **>(node) != copy) free(copy);
    }
  }

  static constexpr size_t kWithoutMalloc = 32;
  Known first_[kWithoutMalloc];
  size_t count_ = 0;
  void *tree_ = nullptr;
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
