// The blocking copy.
#include <cstring>

#include <ptrkind/transfer.h>

#include "transfer/progress.hpp"
#include "transfer/shortcut.hpp"

namespace ptrkind::transfer {
namespace {

// Out of line, so that the shortcut needs no stack frame.
__attribute__((noinline)) Outcome inspect_and_copy(void *dst, const void *src, size_t size,
                                                   ptrkind_policy policy) {
  if (size == 0) return {};
  Buffer to;
  Buffer from;
  Outcome outcome = inspect(dst, size, to);
  if (!outcome.failed()) outcome = inspect(src, size, from);
  return outcome.failed() ? outcome : copy_buffers(to, from, size, policy);
}

}  // namespace

}  // namespace ptrkind::transfer

namespace transfer = ptrkind::transfer;

ptrkind_status ptrkind_copy(void *dst, const void *src, size_t size) {
  if (!transfer::surely_memmove(dst, src, size)) {
    return transfer::inspect_and_copy(dst, src, size, ptrkind_policy{}).status;
  }
  memmove(dst, src, size);
  return PTRKIND_OK;
}

ptrkind_status ptrkind_copy_with(void *dst, const void *src, size_t size, ptrkind_policy policy,
                                 int32_t *vendor_code) {
  transfer::Outcome outcome;
  if (!ptrkind_detail_policy_is_valid(policy)) {
    outcome.status = PTRKIND_ERROR_INVALID_ARGUMENT;
  } else if (transfer::surely_memmove(dst, src, size)) {
    memmove(dst, src, size);
  } else {
    outcome = transfer::inspect_and_copy(dst, src, size, policy);
  }
  if (vendor_code != nullptr) *vendor_code = outcome.vendor_code;
  return outcome.status;
}
