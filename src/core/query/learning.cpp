#include "query/learning.hpp"

#include "query/explain.hpp"
#include "query/sources.hpp"
#include "runtimes/watch.hpp"
#include "table/lookup.hpp"

namespace ptrkind::core {
namespace {

using table::Ground;
using table::Plot;

// One answer stands for this much around it. The next neighbourhood costs another driver call,
// which is also what lets the watch notice a mapping that it did not hear.
constexpr uintptr_t kNeighbourhood = uintptr_t{4} << 20;

// Pages that could not be learnt, so that they cost no more than with no watch. Each entry holds
// the count of events too, and so lapses at the next.
std::atomic<uint64_t> refusals[4096];

void try_to_learn(const Lesson &lesson, os::FunctionRef<void()> learn) {
  if (!lesson.may_be_kept || !table::is_learning() || table::is_learning_held_up()) return;
  const uint64_t page = os::address_of(lesson.ptr) / table::kPageSize;
  const uint64_t refusal = page ^ lesson.events_before << 40;
  std::atomic<uint64_t> &last = refusals[page % std::size(refusals)];
  if (last.load(std::memory_order_relaxed) == refusal) return;
  const os::KeepErrno keep_errno;
  const unsigned bits_before = table::pages.at(lesson.ptr);
  learn();
  if (table::pages.at(lesson.ptr) == bits_before && !table::has_record(lesson.ptr) &&
      !table::is_learning_held_up()) {
    last.store(refusal, std::memory_order_relaxed);
  }
}

os::Span neighbourhood_of(uintptr_t address) {
  return table::pages_touching({address & -kNeighbourhood, address | (kNeighbourhood - 1)});
}

// No process can map these, so they never change sides. Intel's device memory lies there.
constexpr bool is_beyond_the_process(uintptr_t address) { return address >> 63 != 0; }

bool is_disowned(const Lesson &lesson, uintptr_t address) {
  ptrkind_allocation answer;
  ask_drivers(lesson.roster, lesson.vendors, os::pointer_to(address), Need::predicate, answer);
  return answer.attr.kind == PTRKIND_KIND_HOST;
}

// The part of the plot that the kernel shows as one mapping or gap, and what it is.
Plot ask_kernel(const Lesson &lesson, Plot plot) {
  const os::Mapping mapping = os::mapping_at(os::address_of(lesson.ptr));
  plot.span = plot.span.within(mapping.span);
  switch (mapping.kind) {
    case os::Mapping::none: return {plot.span, Ground::outside};
    case os::Mapping::unreadable: return {plot.span, Ground::closed, plot.vendor};
    case os::Mapping::device_file: return {plot.span, Ground::open, plot.vendor};
    case os::Mapping::memory_file:
    case os::Mapping::ordinary: break;
  }
  // A driver's own mapping begins with an allocation.
  const bool is_drivers =
      plot.vendor != PTRKIND_BACKEND_HOST || !is_disowned(lesson, mapping.span.begin);
  return {plot.span, is_drivers ? Ground::open : Ground::ordinary, plot.vendor};
}

// The plot of an address that was disowned. It is never doubtful.
Plot examine_plot(const Lesson &lesson) {
  const uintptr_t address = os::address_of(lesson.ptr);
  Plot plot = table::plot_at(address);
  // A closed plot that nobody was heard to map may be the program's, and have been opened since.
  if (plot.ground == Ground::doubtful ||
      (plot.ground == Ground::closed && os::is_readable(address))) {
    if (plot.ground == Ground::closed) plot.vendor = PTRKIND_BACKEND_HOST;
    plot = ask_kernel(lesson, plot);
    table::learn_plot(plot, lesson.events_before);
  }
  return plot;
}

void learn_host(const Lesson &lesson, Plot plot) {
  const uintptr_t address = os::address_of(lesson.ptr);
  // In its own mapping, a driver can hand out what it disowns now. But ROCm disowns managed memory.
  constexpr unsigned kAnonymous = vendors_with(&Traits::maps_anonymous_memory);
  if (is_beyond_the_process(address) ||
      (plot.ground == Ground::open && (kAnonymous & bit_of(plot.vendor)) == 0)) {
    return;
  }
  const auto has_reserved = [&](const Slot &slot) {
    return slot.runtime->has_reserved(lesson.ptr);
  };
  if (plot.ground != Ground::outside &&
      find_runtime(lesson.roster, kAnonymous, has_reserved) != nullptr) {
    return;
  }
  // Intel's driver maps its host and shared memory unheard, so only the kernel knows the
  // neighbours.
  const auto any = [](const Slot &) { return true; };
  if (plot.ground != Ground::open &&
      find_runtime(lesson.roster, vendors_with(&Traits::takes_host_memory), any) != nullptr) {
    plot = ask_kernel(lesson, plot);
    if (plot.ground == Ground::ordinary) table::learn_host_pages(plot.span, lesson.events_before);
    return;
  }
  table::learn_host_pages(plot.span.within(neighbourhood_of(address)), lesson.events_before);
}

// Whether memory that the CPU can use is certain to end with an event. If not, it may be the
// program's own, which the driver has only registered.
bool ends_with_an_event(const Plot &plot, const ptrkind_allocation &facts) {
  if (plot.ground == Ground::open && plot.vendor == facts.attr.backend) return true;
  return plot.ground != Ground::outside && facts.attr.kind == PTRKIND_KIND_MANAGED &&
         !find_vendor(facts.attr.backend)->takes_host_memory;
}

int32_t count_devices(const Lesson &lesson, uint32_t runtime) {
  static std::atomic<int32_t> counts[PTRKIND_MAX_RUNTIMES + 1] = {};
  if (counts[runtime] != 0) return counts[runtime];
  find_runtime(lesson.roster, kAllVendors, [&](const Slot &slot) {
    if (number_of(slot) != runtime) return false;
    ptrkind_backend_info info{};
    slot.runtime->report(info);
    counts[runtime] = info.device_count;
    return true;
  });
  return counts[runtime];
}

// With several devices, a driver can give the same addresses to another one with no event.
table::Owner owner_of(const Lesson &lesson, const ptrkind_allocation &facts) {
  ptrkind_attr attr = facts.attr;
  if (attr.device < 0) return {attr, facts.runtime, !ptrkind_attr_is_device(attr)};
  if (count_devices(lesson, facts.runtime) == 1) return {attr, facts.runtime, true};
  attr.device = -1;
  return {attr, facts.runtime, ptrkind_attr_is_host(attr)};
}

void learn_allocation_around(const Lesson &lesson, const ptrkind_allocation &claim) {
  const ptrkind_attr attr = claim.attr;
  const Vendor &vendor = *find_vendor(attr.backend);
  const uintptr_t address = os::address_of(lesson.ptr);
  const Plot plot = table::plot_at(address);
  const bool is_cpus = ptrkind_attr_is_cpu_accessible(attr) && !ptrkind_attr_is_device(attr);
  if (!is_cpus && plot.ground == Ground::outside && !is_beyond_the_process(address)) {
    if (table::is_quiet_since(lesson.events_before)) give_up_watching(vendor, lesson.ptr);
    return;
  }

  // The claim holds as far as the allocation's bounds, which are themselves not kept.
  ptrkind_allocation facts;
  ask_drivers(lesson.roster, bit_of(vendor.id), lesson.ptr, Need::allocation, facts);
  if (facts.runtime != claim.runtime || predicates_of(facts.attr) != predicates_of(attr)) return;
  os::Span span{os::address_of(facts.base), os::address_of(facts.base) + facts.size};
  if (facts.size == 0) span = is_cpus ? os::Span{address, address + 1} : neighbourhood_of(address);
  span = span.within(plot.span);

  if (!is_cpus || ends_with_an_event(plot, facts)) {
    if (arrange_report_of_free(lesson.roster, facts)) {
      return table::learn_allocation(facts, lesson.events_before);
    }
    table::learn_owner(span, owner_of(lesson, facts), lesson.events_before);
  } else if (ptrkind_attr_is_host(attr)) {
    table::learn_host_pages(span, lesson.events_before);
  } else if (facts.origin != PTRKIND_ORIGIN_VIRTUAL) {
    table::learn_cpu_access(span, lesson.events_before);
  }
}

}  // namespace

ptrkind_status confirm_and_learn_host(const Lesson &lesson, ptrkind_attr &out) {
  const Plot plot = examine_plot(lesson);
  if (plot.ground != Ground::closed) {
    try_to_learn(lesson, [&] { learn_host(lesson, plot); });
    return PTRKIND_OK;
  }
  const Slot *keeper = find_runtime(lesson.roster, lesson.vendors, [&](const Slot &slot) {
    return plot.vendor != PTRKIND_BACKEND_HOST ? plot.vendor == slot.vendor->id
                                               : !slot.runtime->is_idle();
  });
  if (keeper == nullptr) return PTRKIND_OK;
  out = unknown_attr(keeper->vendor->id);
  log_failure(lesson.ptr, PTRKIND_ERROR_UNCONFIRMED, out, nullptr);
  return PTRKIND_ERROR_UNCONFIRMED;
}

void learn_claim(const Lesson &lesson, const ptrkind_allocation &claim) {
  // Such an address lies in a reservation, where device memory can take its place with no event.
  if (claim.attr.kind == PTRKIND_KIND_PINNED && !ptrkind_attr_is_cpu_accessible(claim.attr)) return;
  try_to_learn(lesson, [&] { learn_allocation_around(lesson, claim); });
}

}  // namespace ptrkind::core
