#include "transfer/ordering.hpp"

#include <algorithm>
#include <initializer_list>

#include "transfer/runtimes.hpp"
#include "transfer/tickets.hpp"

namespace ptrkind::transfer {
namespace {

// A blocking copy or fill of pinned or plain host memory has done with it when it returns.
bool can_be_written_late(ptrkind_attr attr) {
  const Operations *operations = operations_of(attr.backend);
  return operations != nullptr && operations->find_default_streams != nullptr &&
         (attr.kind > PTRKIND_KIND_PINNED || !ptrkind_attr_is_cpu_accessible(attr));
}

// Calls `visit` once with each site whose default stream matters, until that fails.
template <class Visit>
Outcome for_each_default_stream(Buffer &dst, Buffer &src, const Visit &visit) {
  Site seen[kMostDefaultStreams];
  Site *end = seen;
  for (Buffer *buffer : {&src, &dst}) {
    if (!can_be_written_late(buffer->attr)) continue;
    Site found[2];
    Outcome outcome = locate(*buffer);
    if (!outcome.failed() && buffer->site.runtime != 0) {
      outcome = operations_of(buffer->attr.backend)->find_default_streams(buffer->site, found);
    }
    for (const Site &site : found) {
      const auto is_same = [&](const Site &other) { return site.is_same_as(other); };
      if (outcome.failed() || site.is_cpu() || std::any_of(seen, end, is_same)) continue;
      outcome = visit(*end++ = site);
    }
    if (outcome.failed()) return outcome;
  }
  return {};
}

// A record of tracked memory does not show that its driver has gone.
Outcome check_owner(Buffer &buffer) {
  if (!can_be_written_late(buffer.attr)) return {};
  const Outcome located = locate(buffer);
  return located.failed() || buffer.site.runtime == 0 ? located : check_alive(buffer.site.runtime);
}

}  // namespace

// A stream is of the runtime that owns a buffer of its vendor, as a place is.
Outcome mark_named_stream(const ptrkind_stream &stream, Buffer &dst, Buffer &src, Marks &out) {
  Site site{stream.backend, 0, -1, stream.context};
  for (Buffer *buffer : {&src, &dst}) {
    if (site.runtime != 0 || buffer->attr.backend != stream.backend) continue;
    if (const Outcome located = locate(*buffer); located.failed()) return located;
    site.runtime = buffer->site.runtime;
  }
  const Outcome found =
      site.runtime != 0 ? Outcome{} : find_default_runtime(stream.backend, site.runtime);
  if (found.failed()) return found;
  if (site.runtime == 0) return {PTRKIND_ERROR_UNAVAILABLE};
  return operations_of(stream.backend)->mark(site, stream.handle, out.named);
}

Outcome mark_default_streams(Buffer &dst, Buffer &src, Marks &out) {
  Ticket *next = out.defaults;
  return for_each_default_stream(dst, src, [&](const Site &site) {
    return operations_of(site.backend)->mark(site, nullptr, *next++);
  });
}

Outcome wait_for_default_streams(Buffer &dst, Buffer &src, ptrkind_policy policy) {
  if (policy.ordering == PTRKIND_ORDERING_NONE) return {};
  return for_each_default_stream(dst, src, [&](const Site &site) {
    const Operations &operations = *operations_of(site.backend);
    if (policy.ordering == PTRKIND_ORDERING_AUTO) return operations.catch_up(site);
    Ticket ticket;
    const Outcome marked = operations.mark(site, nullptr, ticket);
    return first_failure(marked, close(ticket, marked.failed() ? Wait::if_needed : Wait::yes));
  });
}

Outcome wait_before_direct_use(Buffer &dst, Buffer &src, ptrkind_policy policy) {
  if (policy.ordering == PTRKIND_ORDERING_NONE) return {};
  Outcome outcome = check_owner(dst);
  if (!outcome.failed() && &src != &dst) outcome = check_owner(src);
  if (!outcome.failed()) outcome = wait_for_default_streams(dst, src, policy);
  return policy.ordering == PTRKIND_ORDERING_FULL ? outcome : Outcome{};
}

}  // namespace ptrkind::transfer
