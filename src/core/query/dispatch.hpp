// The way from a pointer to its answer: a tracked record, else each vendor in turn.
#pragma once

#include <ctime>

#include "query/audit.hpp"
#include "query/roster.hpp"
#include "query/shortcuts.hpp"
#include "table/lookup.hpp"

namespace ptrkind::core {

constexpr unsigned kAllVendors = ~0U;

// Why "nobody claims it" would prove nothing: the first failure, else the first flaw.
class Doubt {
 public:
  __attribute__((cold, noinline)) void note(ptrkind_status status, ptrkind_attr attr,
                                            const void *ptr) {
    if (status_ != PTRKIND_OK) return;
    if (is_driver_gone(status) &&
        (is_proven(ptr) ||
         (status == PTRKIND_ERROR_SHUT_DOWN &&
          os::is_ordinary_memory(os::address_of(ptr), attr.backend == PTRKIND_BACKEND_HIP)))) {
      return;
    }
    status_ = status;
    attr_ = attr;
  }

  __attribute__((cold, noinline)) void note_flaws(Roster roster, unsigned vendors,
                                                  const void *ptr) {
    for (const Vendor &vendor : kVendors) {
      if ((vendors & bit_of(vendor.id)) != 0)
        note(roster.flaw(vendor.id), unknown_attr(vendor.id), ptr);
    }
  }

  ptrkind_status conclude(ptrkind_attr &out) const {
    out = status_ == PTRKIND_OK ? kPlainHost : attr_;
    return status_;
  }

 private:
  ptrkind_status status_ = PTRKIND_OK;
  ptrkind_attr attr_{};
};

// The first claim wins, so that one vendor's failure does not hide another's memory. With no claim
// a failure leaves the kind unknown. ask(backend) writes `out`.
template <class Ask>
__attribute__((always_inline)) inline ptrkind_status ask_vendors(Roster roster, unsigned vendors,
                                                                 const void *ptr, ptrkind_attr &out,
                                                                 Ask ask) {
  if (ptr == nullptr) vendors = 0;
  Doubt doubt;
  // From the highest id down. Level Zero must be first, since its claim takes memory out of the
  // host domain even if another vendor has pinned that memory too.
#pragma GCC unroll 3
  for (size_t i = 1; i <= kVendorCount; ++i) {
    const Vendor &vendor = kVendors[kVendorCount - i];
    if (vendor.backend == nullptr || (vendors & roster.to_ask() & bit_of(vendor.id)) == 0) continue;
    const ptrkind_status status = ask(*vendor.backend);
    if (status != PTRKIND_OK) {
      doubt.note(status, out, ptr);
    } else if (out.kind != PTRKIND_KIND_HOST) {
      return status;
    }
  }
  if ((vendors & roster.flawed()) != 0) doubt.note_flaws(roster, vendors & roster.flawed(), ptr);
  return doubt.conclude(out);
}

__attribute__((always_inline)) inline ptrkind_status ask_attr(Roster roster, unsigned vendors,
                                                              const void *ptr, Need need,
                                                              ptrkind_attr &out) {
  return ask_vendors(roster, vendors, ptr, out,
                     [&](const Backend &backend) { return backend.classify(ptr, need, out); });
}

// For a caller who compares ids without a look at their quality. A clock needs no shared counter.
inline uint64_t unmatched_id() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return uint64_t{1} << 62 | static_cast<uint64_t>(now.tv_sec * 1000000000 + now.tv_nsec);
}

inline ptrkind_status ask_allocation(Roster roster, const void *ptr, ptrkind_allocation &out) {
  out = {};
  return ask_vendors(roster, kAllVendors, ptr, out.attr, [&](const Backend &backend) {
    const ptrkind_status status = backend.describe(ptr, out);
    if (const ptrkind_attr attr = out.attr; status != PTRKIND_OK) {
      out = {};
      out.attr = attr;
    } else if (attr.kind != PTRKIND_KIND_HOST && out.id_quality == PTRKIND_ID_NONE) {
      out.id = unmatched_id();
    }
    if (out.attr.kind > PTRKIND_KIND_HOST) out.runtime = out.attr.backend;
    return status;
  });
}

// The tracked record at ptr, if it may still answer.
inline bool recall(Roster roster, const void *ptr, ptrkind_allocation &out) {
  return table::find(os::address_of(ptr), out) &&
         roster.flaw(out.attr.backend) != PTRKIND_ERROR_FORKED &&
         (!roster.audits() || audit_record(roster, ptr, out));
}

inline ptrkind_status locate(Roster roster, const void *ptr, ptrkind_allocation &out) {
  return recall(roster, ptr, out) ? PTRKIND_OK : ask_allocation(roster, ptr, out);
}

inline ptrkind_status classify(Roster roster, unsigned vendors, const void *ptr,
                               ptrkind_attr &out) {
  ptrkind_allocation record;
  if (!recall(roster, ptr, record)) return ask_attr(roster, vendors, ptr, Need::attr, out);
  out = record.attr;
  return PTRKIND_OK;
}

}  // namespace ptrkind::core
