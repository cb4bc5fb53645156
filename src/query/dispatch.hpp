// The way from a pointer to its answer: a tracked record, else each vendor in turn.
#pragma once

#include "query/audit.hpp"
#include "query/roster.hpp"
#include "query/shortcuts.hpp"
#include "track/lookup.hpp"

namespace ptrkind::core {

constexpr unsigned kAllVendors = ~0U;

// After a fork or a shutdown nothing is registered with the driver any more.
constexpr bool is_driver_gone(ptrkind_status status) {
  return status == PTRKIND_ERROR_FORKED || status == PTRKIND_ERROR_SHUT_DOWN;
}

// The first claim wins, so that one vendor's failure does not hide another's memory. With no claim
// a failure leaves the kind unknown. ask(backend) writes `out`.
template <class Ask>
inline ptrkind_status ask_vendors(Roster roster, unsigned vendors, const void *ptr,
                                  ptrkind_attr &out, Ask ask) {
  ptrkind_status failure = PTRKIND_OK;
  ptrkind_attr answer = kPlainHost;
  vendors &= ptr == nullptr ? 0 : roster.present();
  for (const Vendor *vendor = kVendors; vendors != 0; ++vendor) {
    const unsigned bit = bit_of(vendor->id);
    if ((vendors & bit) == 0) continue;
    vendors &= ~bit;
    ptrkind_status status = PTRKIND_OK;
    if ((roster.to_ask() & bit) != 0) {
      status = ask(*vendor->backend);
      if (status == PTRKIND_OK && out.kind != PTRKIND_KIND_HOST) return status;
    }
    if (status == PTRKIND_OK && (roster.flawed() & bit) != 0) {
      status = fail(out, roster.flaw(vendor->id), vendor->id);
    }
    if (status == PTRKIND_OK || failure != PTRKIND_OK) continue;
    if (is_driver_gone(status) && is_proven(ptr)) continue;
    failure = status;
    answer = out;
  }
  out = answer;
  return failure;
}

inline ptrkind_status ask_attr(Roster roster, unsigned vendors, const void *ptr, Need need,
                               ptrkind_attr &out) {
  return ask_vendors(roster, vendors, ptr, out,
                     [&](const Backend &backend) { return backend.classify(ptr, need, out); });
}

inline ptrkind_status ask_allocation(Roster roster, const void *ptr, ptrkind_allocation &out) {
  out = {};
  return ask_vendors(roster, kAllVendors, ptr, out.attr, [&](const Backend &backend) {
    const ptrkind_status status = backend.describe(ptr, out);
    if (const ptrkind_attr attr = out.attr; status != PTRKIND_OK) {
      out = {};
      out.attr = attr;
    }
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
