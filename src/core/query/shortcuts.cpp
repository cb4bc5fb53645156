#include "query/shortcuts.hpp"

#include <atomic>
#include <mutex>

#include "host/host.hpp"
#include "os/environment.hpp"
#include "os/loader_state.hpp"

namespace {
constexpr uint64_t kNoCount = UINT64_MAX;  // equals none of the counts at which a fact holds
}

alignas(64) ptrkind_detail_shortcuts ptrkind_shortcuts = {
    &kNoCount, 0, 0, ptrkind::host::kEmptyProof, {}};

namespace ptrkind::core {

os::Mutex state_mutex;
alignas(64) ptrkind_detail_proof proof = host::kEmptyProof;
uint64_t no_vendor_at = 0;

namespace {

std::atomic<bool> is_set_up{false};
bool has_declared_ranges = false;

void publish_proof() {
  if (!os::settings().audit) host::copy_proof(proof, ptrkind_shortcuts.proof);
}

// Every query reads these words, so they are written only when they change.
void update(uint64_t &word, uint64_t value) {
  if (os::load(word) != value) os::store(word, value);
}

void publish_all_host() {
  update(ptrkind_shortcuts.all_host_at, has_declared_ranges ? 0 : no_vendor_at);
}

}  // namespace

void set_up_shortcuts() {
  if (is_set_up) return;
  const uint64_t *load_count = os::find_load_count();
  const std::lock_guard<os::Mutex> lock(state_mutex);
  if (is_set_up) return;
  host::build_proof(proof);
  publish_proof();
  if (load_count != nullptr) os::store(ptrkind_shortcuts.load_count, load_count);
  is_set_up = true;
}

void publish_shortcuts(uint64_t load_count, bool no_vendor, bool proof_is_host) {
  update(no_vendor_at, no_vendor ? load_count : 0);
  publish_all_host();
  update(ptrkind_shortcuts.proof_is_host_at, proof_is_host ? load_count : 0);
}

void set_has_declared_ranges(bool has) {
  const std::lock_guard<os::Mutex> lock(state_mutex);
  has_declared_ranges = has;
  publish_all_host();
}

bool extend_proof_to(const void *ptr) {
  if (!host::follow_stack(proof, os::address_of(ptr))) return false;
  publish_proof();
  return ptrkind_detail_in_proof(&proof, ptr);
}

}  // namespace ptrkind::core
