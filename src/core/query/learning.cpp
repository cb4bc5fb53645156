#include "query/learning.hpp"

#include "query/sources.hpp"
#include "runtimes/watch.hpp"
#include "table/records.hpp"

namespace ptrkind::core {
namespace {

using learnt::Area;

// One answer stands for this much around it. The next neighbourhood costs another driver call,
// which is also what lets the watch notice a mapping that it did not hear.
constexpr uintptr_t kNeighbourhood = uintptr_t{4} << 20;

// Pages that could not be learnt are not tried again, so they cost no more than with no watch. An
// entry includes the count of events, and so no longer matches after the next one.
std::atomic<uint64_t> unlearnable_pages[4096];

void try_to_learn(const Answered &answered, os::FunctionRef<void()> learn) {
  if (!answered.may_be_kept || !learnt::is_learning() || table::is_learning_refused()) return;
  const uint64_t page = os::address_of(answered.ptr) / table::kPageSize;
  const uint64_t refusal = page ^ answered.events_before << 40;
  std::atomic<uint64_t> &last = unlearnable_pages[page % std::size(unlearnable_pages)];
  if (last.load(std::memory_order_relaxed) == refusal) return;
  const os::KeepErrno keep_errno;
  const unsigned bits_before = table::pages.at(answered.ptr);
  learn();
  if (table::pages.at(answered.ptr) == bits_before && !table::has_record(answered.ptr) &&
      !table::is_learning_refused()) {
    last.store(refusal, std::memory_order_relaxed);
  }
}

os::Span neighbourhood_of(uintptr_t address) {
  return table::pages_touching({address & -kNeighbourhood, address | (kNeighbourhood - 1)});
}

// No process can map these addresses, so they never become host memory. Some drivers use them.
constexpr bool is_beyond_the_process(uintptr_t address) { return address >> 63 != 0; }

bool is_disowned(const Answered &answered, uintptr_t address) {
  ptrkind_allocation answer;
  ask_drivers(answered.runtimes, answered.vendors, os::pointer_to(address), Need::predicate,
              answer);
  return answer.attr.kind == PTRKIND_KIND_HOST;
}

// Narrows the area to the mapping or gap that the kernel shows at the address, and gives its kind.
Area ask_kernel(const Answered &answered, Area area) {
  const os::Mapping mapping = os::mapping_at(os::address_of(answered.ptr));
  area.span = area.span.within(mapping.span);
  switch (mapping.kind) {
    case os::Mapping::none: return {area.span, Area::no_drivers};
    case os::Mapping::unreadable: return {area.span, Area::unreadable, area.vendor};
    case os::Mapping::device_file: return {area.span, Area::readable, area.vendor};
    case os::Mapping::memory_file:
    case os::Mapping::ordinary: break;
  }
  // A driver's own mapping begins with an allocation.
  const bool is_drivers =
      area.vendor != PTRKIND_BACKEND_HOST || !is_disowned(answered, mapping.span.begin);
  return {area.span, is_drivers ? Area::readable : Area::ordinary, area.vendor};
}

// The area of an address that the drivers have disowned. Its kind is never `unknown`.
Area examine_area(const Answered &answered) {
  const uintptr_t address = os::address_of(answered.ptr);
  Area area = learnt::area_at(address);
  // An unreadable area may be the program's own, which it has made readable since.
  if (area.kind == Area::unknown || (area.kind == Area::unreadable && os::is_readable(address))) {
    if (area.kind == Area::unreadable) area.vendor = PTRKIND_BACKEND_HOST;
    area = ask_kernel(answered, area);
    learnt::keep_area(area, answered.events_before);
  }
  return area;
}

void learn_host(const Answered &answered, Area area) {
  const uintptr_t address = os::address_of(answered.ptr);
  // Within its own mapping, a driver can hand out with no event what it disowns now. The exception
  // is a vendor whose anonymous mappings are disowned for good, unless it has reserved them.
  constexpr unsigned kAnonymous = vendors_with(&Traits::maps_anonymous_memory);
  if (is_beyond_the_process(address) ||
      (area.kind == Area::readable && (kAnonymous & bit_of(area.vendor)) == 0)) {
    return;
  }
  const auto has_reserved = [&](const Slot &slot) {
    return slot.runtime->has_reserved(answered.ptr);
  };
  if (area.kind != Area::no_drivers &&
      find_runtime(answered.runtimes, kAnonymous, has_reserved) != nullptr) {
    return;
  }
  // A vendor that takes host memory gets it with no event, so a neighbouring mapping may be its
  // own. Only the kernel can tell where this one ends.
  const auto any = [](const Slot &) { return true; };
  if (area.kind != Area::readable &&
      find_runtime(answered.runtimes, vendors_with(&Traits::takes_host_memory), any) != nullptr) {
    area = ask_kernel(answered, area);
    if (area.kind == Area::ordinary) learnt::keep_host_pages(area.span, answered.events_before);
    return;
  }
  learnt::keep_host_pages(area.span.within(neighbourhood_of(address)), answered.events_before);
}

// Whether memory that the CPU can use is certain to end with an event. If not, it may be the
// program's own, which the driver has only registered.
bool ends_with_an_event(const Area &area, const ptrkind_allocation &facts) {
  if (area.kind == Area::readable && area.vendor == facts.attr.backend) return true;
  return area.kind != Area::no_drivers && facts.attr.kind == PTRKIND_KIND_MANAGED &&
         !find_vendor(facts.attr.backend)->takes_host_memory;
}

int32_t count_devices(const Answered &answered, uint32_t runtime) {
  static std::atomic<int32_t> counts[PTRKIND_MAX_RUNTIMES + 1] = {};
  if (counts[runtime] != 0) return counts[runtime];
  find_runtime(answered.runtimes, kAllVendors, [&](const Slot &slot) {
    if (number_of(slot) != runtime) return false;
    ptrkind_backend_info info{};
    slot.runtime->report(info);
    counts[runtime] = info.device_count;
    return true;
  });
  return counts[runtime];
}

// With several devices, a driver can give the same addresses to another one with no event.
learnt::Owner owner_of(const Answered &answered, const ptrkind_allocation &facts) {
  ptrkind_attr attr = facts.attr;
  if (attr.device < 0) return {attr, facts.runtime, !ptrkind_attr_is_device(attr)};
  if (count_devices(answered, facts.runtime) == 1) return {attr, facts.runtime, true};
  attr.device = -1;
  return {attr, facts.runtime, ptrkind_attr_is_host(attr)};
}

void learn_allocation_around(const Answered &answered, const ptrkind_allocation &claim) {
  const ptrkind_attr attr = claim.attr;
  const Vendor &vendor = *find_vendor(attr.backend);
  const uintptr_t address = os::address_of(answered.ptr);
  const Area area = learnt::area_at(address);
  const bool is_cpus = ptrkind_attr_is_cpu_accessible(attr) && !ptrkind_attr_is_device(attr);
  if (!is_cpus && area.kind == Area::no_drivers && !is_beyond_the_process(address)) {
    if (learnt::is_quiet_since(answered.events_before)) give_up_watching(vendor, answered.ptr);
    return;
  }

  // The claim holds as far as the allocation's bounds, which are themselves not kept.
  ptrkind_allocation facts;
  ask_drivers(answered.runtimes, bit_of(vendor.id), answered.ptr, Need::allocation, facts);
  if (facts.runtime != claim.runtime || predicates_of(facts.attr) != predicates_of(attr)) return;
  os::Span span{os::address_of(facts.base), os::address_of(facts.base) + facts.size};
  if (facts.size == 0) span = is_cpus ? os::Span{address, address + 1} : neighbourhood_of(address);
  span = span.within(area.span);

  if (!is_cpus || ends_with_an_event(area, facts)) {
    if (arrange_report_of_free(answered.runtimes, facts)) {
      return learnt::keep_allocation(facts, answered.events_before);
    }
    learnt::keep_owner(span, owner_of(answered, facts), answered.events_before);
  } else if (ptrkind_attr_is_host(attr)) {
    learnt::keep_host_pages(span, answered.events_before);
  } else if (facts.origin != PTRKIND_ORIGIN_VIRTUAL) {
    learnt::keep_cpu_access(span, answered.events_before);
  }
}

}  // namespace

ptrkind_status confirm_and_learn_host(const Answered &answered, ptrkind_attr &out) {
  const Area area = examine_area(answered);
  if (area.kind != Area::unreadable) {
    try_to_learn(answered, [&] { learn_host(answered, area); });
    return PTRKIND_OK;
  }
  const Slot *keeper = find_runtime(answered.runtimes, answered.vendors, [&](const Slot &slot) {
    return area.vendor != PTRKIND_BACKEND_HOST ? area.vendor == slot.vendor->id
                                               : !slot.runtime->is_idle();
  });
  if (keeper == nullptr) return PTRKIND_OK;
  out = unknown_attr(keeper->vendor->id);
  log_failure(answered.ptr, PTRKIND_ERROR_UNCONFIRMED, out, nullptr);
  return PTRKIND_ERROR_UNCONFIRMED;
}

void learn_claim(const Answered &answered, const ptrkind_allocation &claim) {
  // Such an address lies in a reservation, where device memory can take its place with no event.
  if (claim.attr.kind == PTRKIND_KIND_PINNED && !ptrkind_attr_is_cpu_accessible(claim.attr)) return;
  try_to_learn(answered, [&] { learn_allocation_around(answered, claim); });
}

}  // namespace ptrkind::core
