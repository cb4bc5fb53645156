#include "transfer/copy.hpp"

#include <algorithm>
#include <cstring>

#include <ptrkind/transfer.h>

#include "os/base.hpp"
#include "transfer/bounce.hpp"

namespace ptrkind::transfer {
namespace {

constexpr size_t kChunkSize = size_t{4} << 20;

// A null mover is the CPU.
Outcome move_bytes(const Site *mover, void *dst, const void *src, size_t size) {
  if (mover != nullptr) return operations_of(mover->backend)->copy(*mover, dst, src, size);
  memmove(dst, src, size);
  return {};
}

// Whether one call at `mover` can have `other` as its other end.
Outcome can_move(const Site &mover, Buffer &other, bool &out) {
  if (other.attr.backend != mover.backend) {
    // A driver pins foreign memory on the fly, which fails if that memory can migrate.
    out = other.attr.kind <= PTRKIND_KIND_PINNED && ptrkind_attr_is_cpu_accessible(other.attr) &&
          !other.partly_registered;
    return {};
  }
  const auto can_touch = operations_of(mover.backend)->can_touch;
  const Outcome located = can_touch == nullptr ? Outcome{} : locate(other);
  out = !located.failed() && (can_touch == nullptr || can_touch(mover, other.site));
  return located;
}

Outcome copy_in_chunks(char *dst, const Site *dst_mover, const char *src, const Site *src_mover,
                       size_t size, bool unpinned) {
  Bounce bounce;
  Outcome outcome = take_bounce(std::min(size, kChunkSize), unpinned, bounce);
  if (outcome.failed()) return outcome;
  for (const Site *mover : {src_mover, dst_mover}) {
    if (mover != nullptr && !outcome.failed()) outcome = pin_bounce(bounce, *mover);
  }
  for (size_t done = 0; done < size && !outcome.failed(); done += kChunkSize) {
    const size_t chunk = std::min(size - done, kChunkSize);
    outcome = move_bytes(src_mover, bounce.data, src + done, chunk);
    if (!outcome.failed()) outcome = move_bytes(dst_mover, dst + done, bounce.data, chunk);
  }
  give_back(bounce);
  return outcome;
}

bool overlap(const void *a, const void *b, size_t size) {
  return os::address_of(a) - os::address_of(b) < size ||
         os::address_of(b) - os::address_of(a) < size;
}

// Whether the shortcuts show, with no call, that both ranges are the CPU's.
PTRKIND_FAST bool surely_memmove(const void *dst, const void *src, size_t size) {
  const uintptr_t dst_last = os::address_of(dst) + (size - 1);
  const uintptr_t src_last = os::address_of(src) + (size - 1);
  // One comparison rules out a null pointer, an empty range and a range that wraps.
  if (os::address_of(dst) - 1 >= dst_last || os::address_of(src) - 1 >= src_last) return false;
  if (ptrkind_detail_all_host()) return true;
  const ptrkind_detail_proof *proof = &ptrkind_shortcuts.proof;
  return ptrkind_detail_in_proof(proof, dst) && ptrkind_detail_in_proof(proof, src) &&
         ptrkind_detail_in_proof(proof, os::pointer_to(dst_last)) &&
         ptrkind_detail_in_proof(proof, os::pointer_to(src_last));
}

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

Outcome needs_driver(Buffer &buffer, ptrkind_policy policy, bool &out) {
  out = ptrkind_needs_staging(buffer.attr, policy);
  // A policy can ask for a driver's copy of memory that has no device to run one on.
  if (ptrkind_attr_is_cpu_accessible(buffer.attr) && buffer.attr.device < 0) out = false;
  return out ? locate(buffer) : Outcome{};
}

Outcome copy_buffers(Buffer dst, Buffer src, size_t size, ptrkind_policy policy) {
  if (ptrkind_plan_copy(dst.attr, src.attr, size, policy).method == PTRKIND_COPY_IMPOSSIBLE) {
    return {PTRKIND_ERROR_UNSUPPORTED};
  }
  bool dst_driven = false;
  bool src_driven = false;
  Outcome outcome = needs_driver(dst, policy, dst_driven);
  if (!outcome.failed()) outcome = needs_driver(src, policy, src_driven);
  if (outcome.failed()) return outcome;
  if (!dst_driven && !src_driven) return move_bytes(nullptr, dst.data, src.data, size);
  if (overlap(dst.data, src.data, size)) return {PTRKIND_ERROR_OVERLAP};

  // A device's own memory is the surest to be within its reach.
  const bool from_src = src_driven && !(dst_driven && ptrkind_attr_is_device(dst.attr) &&
                                        !ptrkind_attr_is_device(src.attr));
  const Site &mover = from_src ? src.site : dst.site;
  bool direct = !(dst_driven && src_driven) || dst.attr.backend == src.attr.backend;
  if (direct) outcome = can_move(mover, from_src ? dst : src, direct);
  if (outcome.failed()) return outcome;
  if (direct) return move_bytes(&mover, dst.data, src.data, size);
  return copy_in_chunks(dst.data, dst_driven ? &dst.site : nullptr, src.data,
                        src_driven ? &src.site : nullptr, size, policy.unpinned);
}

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
