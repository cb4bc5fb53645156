#include "query/explain.hpp"

#include <ptrkind/explain.h>

#include "query/pointers.hpp"
#include "runtimes/settings.hpp"

namespace ptrkind::core {
namespace {

// Threads seldom share one.
struct alignas(64) Counter {
  std::atomic<uint64_t> queries{0};
} counters[61];
std::atomic<bool> is_counting{false};

}  // namespace

void count_driver_query() {
  if (is_counting.load(std::memory_order_relaxed))
    ++counters[pthread_self() % std::size(counters)].queries;
}

void log_failure(const void *ptr, ptrkind_status status, ptrkind_attr attr, const char *call) {
  if (!settings().log || !os::may_log()) return;
  const int32_t code = ptrkind_attr_vendor_code(attr);
  char cause[96] = {};
  if (call != nullptr || code != 0) {
    snprintf(cause, sizeof cause, ": %s gave %d (0x%x)", call != nullptr ? call : "the driver",
             code, static_cast<unsigned>(code));
  }
  os::warn("%s: no answer for %p: %s%s", find_vendor(attr.backend)->names[0], ptr,
           ptrkind_status_text(status), cause);
}

}  // namespace ptrkind::core

using namespace ptrkind;

uint64_t ptrkind_driver_queries(void) {
  if (!core::is_counting) core::is_counting = true;
  uint64_t sum = 0;
  for (const core::Counter &counter : core::counters) sum += counter.queries;
  return sum;
}

ptrkind_status ptrkind_explain(const void *ptr, ptrkind_explanation *out) {
  if (out == nullptr) return PTRKIND_ERROR_INVALID_ARGUMENT;
  const core::Reply reply = core::look_up_coarse(ptr, true);
  *out = {reply.facts.attr, reply.basis, reply.facts.runtime, {}};
  return reply.status;
}
