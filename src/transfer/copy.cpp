// The blocking copy.
#include <cstring>

#include <ptrkind/detail/range_shortcuts.h>
#include <ptrkind/transfer.h>

#include "transfer/progress.hpp"

namespace ptrkind::transfer {
namespace {

using Block = char __attribute__((vector_size(16)));

// A range of one to two words, which may overlap, as its first word and its last.
template <class Word>
PTRKIND_FAST void move_two(char *dst, const char *src, size_t size) {
  Word first;
  Word last;
  memcpy(&first, src, sizeof(Word));
  memcpy(&last, src + size - sizeof(Word), sizeof(Word));
  memcpy(dst, &first, sizeof(Word));
  memcpy(dst + size - sizeof(Word), &last, sizeof(Word));
}

// The same for two to four blocks.
PTRKIND_FAST void move_four(char *dst, const char *src, size_t size) {
  Block second;
  Block third;
  memcpy(&second, src + sizeof(Block), sizeof(Block));
  memcpy(&third, src + size - 2 * sizeof(Block), sizeof(Block));
  move_two<Block>(dst, src, size);
  memcpy(dst + sizeof(Block), &second, sizeof(Block));
  memcpy(dst + size - 2 * sizeof(Block), &third, sizeof(Block));
}

// These three are out of line, so that the shortcuts need no stack frame.

__attribute__((noinline)) ptrkind_status move_by_libc(void *dst, const void *src, size_t size) {
  memmove(dst, src, size);
  return PTRKIND_OK;
}

__attribute__((noinline)) ptrkind_status inspect_and_copy(void *dst, const void *src, size_t size,
                                                          ptrkind_policy policy,
                                                          int32_t *vendor_code) {
  if (size == 0) return PTRKIND_OK;
  Buffer to;
  Buffer from;
  Outcome outcome = inspect(dst, size, to);
  if (!outcome.failed()) outcome = inspect(src, size, from);
  if (!outcome.failed()) outcome = copy_buffers(to, from, size, policy);
  if (vendor_code != nullptr) *vendor_code = outcome.vendor_code;
  return outcome.status;
}

__attribute__((noinline)) ptrkind_status look_and_copy(void *dst, const void *src, size_t size,
                                                       ptrkind_policy policy,
                                                       int32_t *vendor_code) {
  if (ptrkind_detail_both_surely_cpu(dst, src, size)) {
    return move_by_libc(dst, src, size);
  }
  return inspect_and_copy(dst, src, size, policy, vendor_code);
}

// For a short message, saving the call to memmove pays for the look at its ranges.
PTRKIND_FAST ptrkind_status move(void *dst, const void *src, size_t size) {
  auto *to = static_cast<char *>(dst);
  const auto *from = static_cast<const char *>(src);
  if (size - 8 > 64 - 8) return move_by_libc(dst, src, size);
  if (size > 32) {
    move_four(to, from, size);
  } else if (size > 16) {
    move_two<Block>(to, from, size);
  } else {
    move_two<uint64_t>(to, from, size);
  }
  return PTRKIND_OK;
}

PTRKIND_FAST ptrkind_status copy(void *dst, const void *src, size_t size, ptrkind_policy policy,
                                 int32_t *vendor_code) {
  if (PTRKIND_DETAIL_LIKELY(ptrkind_detail_both_in_heap(dst, src, size)))
    return move(dst, src, size);
  if (PTRKIND_DETAIL_LIKELY(ptrkind_detail_both_on_ordinary_pages(dst, src, size)))
    return move(dst, src, size);
  return look_and_copy(dst, src, size, policy, vendor_code);
}

}  // namespace
}  // namespace ptrkind::transfer

namespace transfer = ptrkind::transfer;

ptrkind_status ptrkind_copy(void *dst, const void *src, size_t size) {
  return transfer::copy(dst, src, size, {}, nullptr);
}

ptrkind_status ptrkind_copy_with(void *dst, const void *src, size_t size, ptrkind_policy policy,
                                 int32_t *vendor_code) {
  if (vendor_code != nullptr) *vendor_code = 0;
  if (!ptrkind_detail_policy_is_valid(policy)) return PTRKIND_ERROR_INVALID_ARGUMENT;
  return transfer::copy(dst, src, size, policy, vendor_code);
}
