#include "transfer/buffer.hpp"

#include <sys/uio.h>
#include <unistd.h>

#include "os/base.hpp"

namespace ptrkind::transfer {
namespace {

// True as well if the kernel will not say.
bool is_readable(uintptr_t address) {
  const os::KeepErrno keep_errno;
  char byte = 0;
  const iovec local{&byte, 1};
  const iovec remote{os::pointer_to(address), 1};
  return process_vm_readv(getpid(), &local, 1, &remote, 1, 0) == 1 || errno != EFAULT;
}

// Of a driver's memory that has no bounds, as of plain host memory, only the ends can be seen.
ptrkind_status check_ends(const char *first, size_t size, ptrkind_attr &out) {
  ptrkind_attr last;
  ptrkind_status status = ptrkind_query_attr(first, &out);
  if (status != PTRKIND_OK) return status;
  status = ptrkind_query_attr(first + (size - 1), &last);
  if (status != PTRKIND_OK) out = last;
  return status != PTRKIND_OK || ptrkind_attr_equal(out, last) ? status : PTRKIND_ERROR_MIXED;
}

// Applications and MPI libraries register parts of their arrays, and then copy the whole. Drivers
// do not tell a registration from an allocation, so what follows one must be seen to be readable.
bool is_partly_registered(uintptr_t first, uintptr_t last) {
  for (uintptr_t address = first;;) {
    ptrkind_allocation piece;
    if (ptrkind_query_allocation(os::pointer_to(address), &piece) != PTRKIND_OK ||
        !ptrkind_attr_is_cpu_accessible(piece.attr) || piece.attr.kind > PTRKIND_KIND_PINNED) {
      return false;
    }
    if (piece.attr.kind == PTRKIND_KIND_HOST && !is_readable(address)) return false;
    const uintptr_t base = os::address_of(piece.base);
    if (address == last || last - base < piece.size) return true;
    address = piece.size == 0 ? last : base + piece.size;
  }
}

// Host memory that the CPU may not touch is copied by a device that may.
Outcome choose_device(const ptrkind_allocation &allocation, Buffer &buffer) {
  const Operations &operations = *operations_of(buffer.site.backend);
  ptrkind_device_info device;
  for (int32_t ordinal = 0;; ++ordinal) {
    const ptrkind_status status = ptrkind_query_device(buffer.site.backend, ordinal, &device);
    if (status == PTRKIND_ERROR_NO_SUCH_DEVICE) break;
    if (status != PTRKIND_OK) return {status};
    void *address = nullptr;
    const Outcome found = operations.find_address(device, allocation, buffer.data, address);
    if (found.failed()) return found;
    if (address == nullptr) continue;
    buffer.site.device = ordinal;
    return {};
  }
  if (buffer.site.device < 0) buffer.site.device = 0;  // it may still be able to read
  return {};
}

}  // namespace

Outcome inspect(const void *ptr, size_t size, Buffer &out) {
  if (ptr == nullptr) return {PTRKIND_ERROR_INVALID_ARGUMENT};
  out.data = static_cast<char *>(mutable_pointer(ptr));
  ptrkind_status status = ptrkind_query_range(ptr, size, &out.attr);
  if (status == PTRKIND_ERROR_UNSUPPORTED) {
    status = check_ends(out.data, size, out.attr);
    return outcome_of_query(status, out.attr);
  }
  if ((status == PTRKIND_ERROR_MIXED || status == PTRKIND_ERROR_PAST_END) &&
      is_partly_registered(os::address_of(ptr), os::address_of(ptr) + (size - 1))) {
    out.attr = kPlainHost;
    out.partly_registered = true;
    return {};
  }
  return outcome_of_query(status, out.attr);
}

Outcome locate(Buffer &buffer) {
  if (buffer.located) return {};
  if (operations_of(buffer.attr.backend) == nullptr) return {PTRKIND_ERROR_UNSUPPORTED};
  ptrkind_allocation allocation;
  const ptrkind_status status = ptrkind_query_allocation(buffer.data, &allocation);
  if (status != PTRKIND_OK) return outcome_of_query(status, allocation.attr);
  buffer.site = {buffer.attr.backend, buffer.attr.device, allocation.context};
  buffer.located = true;
  const bool denied = (buffer.attr.flags & PTRKIND_FLAG_CPU_DENIED) != 0;
  return denied && allocation.context == nullptr ? choose_device(allocation, buffer) : Outcome{};
}

}  // namespace ptrkind::transfer
