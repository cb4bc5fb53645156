#include "transfer/runtimes.hpp"

#include <pthread.h>

#include <atomic>

namespace ptrkind::transfer {
namespace {

std::atomic<uint32_t> forks;

// For each backend and device, the runtime that owns its memory. Above that number stands the
// library generation at which it was noted.
constexpr unsigned kRuntimeBits = 8;
constexpr uint64_t kForGood = UINT64_MAX >> kRuntimeBits;
std::atomic<uint64_t> owners[PTRKIND_BACKEND_OTHER][kMaxPeers];

// Null for memory whose attr does not come from a driver, or leaves open who must copy it.
std::atomic<uint64_t> *owner_of(ptrkind_attr attr) {
  const bool is_plain = (attr.flags & ~PTRKIND_FLAG_CPU_MAPPED) == 0;
  if (!is_plain || operations_of(attr.backend) == nullptr) return nullptr;
  return attr.device >= 0 && attr.device < kMaxPeers ? &owners[attr.backend][attr.device] : nullptr;
}

bool is_only_copy(ptrkind_backend backend, uint32_t runtime) {
  for (uint32_t other = 1; other <= PTRKIND_MAX_RUNTIMES; ++other) {
    if (other == runtime) continue;
    ptrkind_backend_info info;
    const ptrkind_status status = ptrkind_query_runtime(other, &info);
    if (status == PTRKIND_ERROR_NOT_FOUND) continue;
    if (status != PTRKIND_OK || info.backend == backend) return false;
  }
  return true;
}

void enter_child() {
  ++forks;
  for (auto &of_backend : owners) {
    for (std::atomic<uint64_t> &owner : of_backend) {
      if (owner != 0) owner = 0;
    }
  }
}

__attribute__((constructor)) void watch_forks() { pthread_atfork(nullptr, nullptr, enter_child); }

}  // namespace

uint32_t fork_count() { return forks.load(std::memory_order_relaxed); }

Outcome check_alive(uint32_t runtime) {
  ptrkind_backend_info info;
  const ptrkind_status status = ptrkind_query_runtime(runtime, &info);
  if (status != PTRKIND_OK || info.state == PTRKIND_STATE_ACTIVE) return {status};
  // A driver that was active and no longer claims to be has shut down.
  if (info.state != PTRKIND_STATE_FAILED) return {PTRKIND_ERROR_SHUT_DOWN};
  return {info.failure, info.vendor_code};
}

Outcome hold(Site &site) {
  if (site.is_cpu() || operations_of(site.backend)->hold == nullptr) return {};
  return operations_of(site.backend)->hold(site);
}

Outcome check_held(const Site &site) {
  if (site.is_cpu()) return {};
  const Operations &operations = *operations_of(site.backend);
  const auto ask = [&] { return site.life == 0 ? Outcome{} : operations.check_held(site); };
  const Outcome early = operations.is_safe_after_shutdown ? ask() : Outcome{};
  if (operations.is_safe_after_shutdown && !early.failed()) return early;
  if (const Outcome alive = check_alive(site.runtime); is_driver_gone(alive.status)) return alive;
  return early.failed() ? early : ask();
}

Outcome find_default_runtime(ptrkind_backend backend, uint32_t &out) {
  ptrkind_backend_info info;
  const ptrkind_status status = ptrkind_query_backend(backend, &info);
  out = status == PTRKIND_OK && info.state == PTRKIND_STATE_ACTIVE ? info.runtime : 0;
  if (status != PTRKIND_OK || info.state != PTRKIND_STATE_FAILED) return {status};
  return {info.failure, info.vendor_code};
}

uint32_t recall_owner(ptrkind_attr attr) {
  const std::atomic<uint64_t> *owner = owner_of(attr);
  const uint64_t noted = owner == nullptr ? 0 : owner->load();
  const uint64_t count = noted >> kRuntimeBits;
  const bool holds = count == kForGood || count == ptrkind_detail_library_generation();
  return holds ? static_cast<uint8_t>(noted) : 0;
}

void note_owner(const ptrkind_allocation &allocation) {
  std::atomic<uint64_t> *owner = owner_of(allocation.attr);
  if (owner == nullptr || allocation.runtime == 0) return;
  if (operations_of(allocation.attr.backend)->has_global_ordinals) {
    if (allocation.context == nullptr) *owner = kForGood << kRuntimeBits | allocation.runtime;
    return;
  }
  const uint64_t count = ptrkind_detail_library_generation();
  if (count == 0 || count == *owner >> kRuntimeBits) return;
  const bool is_alone = is_only_copy(allocation.attr.backend, allocation.runtime);
  *owner = count << kRuntimeBits | (is_alone ? allocation.runtime : 0);
}

}  // namespace ptrkind::transfer
