#include "query/drivers.hpp"

#include "os/mappings.hpp"
#include "query/explain.hpp"
#include "table/shortcuts.hpp"

namespace ptrkind::core {
namespace {

void begin_answer(ptrkind_allocation &out, Need need, ptrkind_attr attr) {
  if (need == Need::allocation) out = {};
  out.attr = attr;
  out.runtime = 0;
}

ptrkind_status ask_one(const Slot &slot, const void *ptr, Need need, Doubt doubt,
                       ptrkind_allocation &out) {
  const ptrkind_status status = need == Need::allocation
                                    ? slot.runtime->describe(ptr, out)
                                    : slot.runtime->classify(ptr, need, out.attr);
  if (status != PTRKIND_OK) return status;
  if (out.attr.kind == PTRKIND_KIND_HOST) {
    const bool is_hidden = doubt == Doubt::may_be_hidden && slot.runtime->keeps_from_cpu(ptr);
    return is_hidden ? fail(out.attr, PTRKIND_ERROR_UNCONFIRMED, slot.vendor->id) : status;
  }
  out.runtime = number_of(slot);
  // For a caller who compares ids without a look at their quality. A clock needs no shared counter.
  if (need == Need::allocation && out.id_quality == PTRKIND_ID_NONE) {
    out.id = uint64_t{1} << 62 | os::nanoseconds();
  }
  return status;
}

// A driver that is inherited, shut down, still being loaded or in its own callback cannot answer.
// The kernel can still show that the memory is the process's own.
bool is_ordinary_anyway(const Roster &roster, const Vendor &vendor, const void *ptr,
                        ptrkind_status cause, ptrkind_attr attr) {
  const bool is_in_callback = cause == PTRKIND_ERROR_DRIVER_FAILED &&
                              vendor.code_in_callback != 0 &&
                              ptrkind_attr_vendor_code(attr) == vendor.code_in_callback;
  if (!is_driver_gone(cause) && cause != PTRKIND_ERROR_LOADER_BUSY && !is_in_callback) return false;
  if (table::is_proven(ptr)) return true;
  const uintptr_t address = os::address_of(ptr);
  if (roster.is_nested() || os::mapping_at(address).kind != os::Mapping::ordinary) return false;
  // Such reservations outlast a shutdown, and only their advice to the kernel tells them apart.
  return cause != PTRKIND_ERROR_SHUT_DOWN || !vendor.maps_anonymous_memory ||
         !os::wants_huge_pages(address);
}

}  // namespace

// The first claim wins, so that one runtime's failure does not hide another's memory. With no
// claim the memory is host, unless some runtime could not say.
Verdict ask_drivers(const Roster &roster, unsigned vendors, const void *ptr, Need need,
                    ptrkind_allocation &out, Doubt doubt) {
  Verdict verdict;
  ptrkind_attr unclaimed = kPlainHost;
  const char *failed_call = nullptr;
  bool is_claimed = false;
  const auto ask = [&](const Vendor &vendor, const Slot *slot, ptrkind_status status) {
    if ((vendors & bit_of(vendor.id)) == 0) return false;
    begin_answer(out, need, unknown_attr(vendor.id));
    if (status == PTRKIND_OK) status = ask_one(*slot, ptr, need, doubt, out);
    if (status == PTRKIND_OK) return is_claimed = out.attr.kind != PTRKIND_KIND_HOST;
    verdict.is_unanimous = false;
    if (verdict.status == PTRKIND_OK &&
        !is_ordinary_anyway(roster, vendor, ptr, status, out.attr)) {
      verdict.status = status;
      unclaimed = out.attr;
      failed_call = os::failed_call;
    }
    os::failed_call = nullptr;
    return false;
  };
  if (ptr != nullptr) roster.for_each_owner(ptr, ask);
  if (is_claimed) return {};
  if (verdict.status != PTRKIND_OK) log_failure(ptr, verdict.status, unclaimed, failed_call);
  begin_answer(out, need, unclaimed);
  return verdict;
}

const Slot *find_runtime(const Roster &roster, unsigned vendors,
                         os::FunctionRef<bool(const Slot &)> test) {
  const Slot *found = nullptr;
  roster.for_each_owner(nullptr, [&](const Vendor &vendor, const Slot *slot, ptrkind_status cause) {
    if (cause == PTRKIND_OK && (vendors & bit_of(vendor.id)) != 0 && test(*slot)) found = slot;
    return found != nullptr;
  });
  return found;
}

}  // namespace ptrkind::core
