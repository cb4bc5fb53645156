#include "table/shortcuts.hpp"

#include <atomic>

#include "os/address_space.hpp"
#include "os/libraries.hpp"
#include "os/loader_state.hpp"
#include "table/pages.hpp"
#include "table/records.hpp"
#include "table/write_lock.hpp"

PTRKIND_DETAIL_PER_THREAD ptrkind_detail_stack ptrkind_thread_stack;

namespace ptrkind::table {

ptrkind_detail_region no_regions[PageMap::kRegionCount];

namespace {

std::atomic<bool> are_shortcuts_hidden{false};
ptrkind_detail_proof proof = host::kEmptyProof;
std::atomic<uint64_t> all_host_unless_declared_at{0};
std::atomic<int> declared{0};
std::atomic<int> declared_not_host{0};
PTRKIND_DETAIL_PER_THREAD bool has_looked_for_stack = false;

// Two threads may publish at once, so each makes sure that what it wrote is still true. Every query
// reads these words, so they are written only when they change.
template <class Value>
void publish(uint64_t &word, Value value) {
  while (__atomic_load_n(&word, __ATOMIC_SEQ_CST) != value()) {
    __atomic_store_n(&word, value(), __ATOMIC_SEQ_CST);
  }
}

void publish_facts() {
  publish(ptrkind_shortcuts.all_host_at,
          [] { return declared != 0 ? 0 : all_host_unless_declared_at.load(); });
  publish(ptrkind_shortcuts.stacks_are_ordinary,
          [] { return uint64_t{declared_not_host == 0 && !are_shortcuts_hidden}; });
}

void add_proven_pages(os::Span span) {
  const WriteLock lock(WriteLock::forgetting);
  if (!lock) return;
  for_each_run(pages_touching(span), [](Run run, bool) {
    if (run.entry == 0) {
      pages.change(pages_inside(run.span), [](unsigned) { return kProvenPage | kIsCpuAccessible; });
    }
    return true;
  });
}

void publish_proof() {
  if (!are_shortcuts_hidden) host::copy_proof(proof, ptrkind_shortcuts.proof);
  add_proven_pages(host::main_stack_in(proof));
}

// Finding a thread's stack calls malloc, which an allocator's hook cannot bear. So that is done
// only for a pointer between this frame and the thread's own data, which lies above its stack.
bool is_on_own_stack(const void *ptr) {
  const os::Span frames{os::address_of(__builtin_frame_address(0)), pthread_self()};
  if (!has_looked_for_stack && !frames.empty() && frames.size() < host::kMaxStackGrowth &&
      frames.contains(os::address_of(ptr))) {
    has_looked_for_stack = true;
    const os::Span stack = os::find_thread_stack();
    ptrkind_thread_stack = {stack.begin, stack.size()};
  }
  return declared_not_host == 0 &&
         os::address_of(ptr) - ptrkind_thread_stack.begin < ptrkind_thread_stack.size;
}

}  // namespace

// Threads may race here, but they all store the same values.
void set_up_shortcuts(bool hidden) {
  static std::atomic<bool> is_set_up{false};
  if (is_set_up) return;
  are_shortcuts_hidden = hidden;
  if (hidden) hide_records_from_fast_paths();
  host::build_proof(proof);
  publish_proof();
  os::for_each_permanent_segment(&add_proven_pages);
  // A thread that lost the race must not show a map that has been hidden since.
  static std::atomic<bool> has_shown_pages{false};
  if (!has_shown_pages.exchange(true)) show_pages(Readers::all);
  if (const uint64_t *loads = os::find_load_count()) os::store(ptrkind_shortcuts.load_count, loads);
  publish_facts();
  is_set_up = true;
}

void publish_shortcuts(uint64_t load_count, bool is_all_host, bool proof_is_host) {
  if (are_shortcuts_hidden) return;
  if (const uint64_t at = is_all_host ? load_count : 0; all_host_unless_declared_at != at)
    all_host_unless_declared_at = at;
  publish(ptrkind_shortcuts.proof_is_host_at, [=] { return proof_is_host ? load_count : 0; });
  publish(ptrkind_shortcuts.surveyed_at, [=] { return load_count; });
  publish_facts();
}

void show_pages(Readers readers) {
  const auto show = [](const ptrkind_detail_region *&word, bool is_shown) {
    __atomic_store_n(&word, is_shown && !are_shortcuts_hidden ? pages.regions() : no_regions,
                     __ATOMIC_SEQ_CST);
  };
  show(ptrkind_shortcuts.regions, readers == Readers::all);
  show(ptrkind_shortcuts.current_regions, readers != Readers::none);
}

void count_declared(ptrkind_attr attr, int change) {
  declared += change;
  if (!ptrkind_attr_is_host(attr)) declared_not_host += change;
  publish_facts();
}

bool is_proven(const void *ptr) {
  if (ptrkind_detail_in_proof(&proof, ptr) || (pages.at(ptr) & kProvenPage) != 0) return true;
  if (!host::follow_stack(proof, os::address_of(ptr))) return is_on_own_stack(ptr);
  publish_proof();
  return ptrkind_detail_in_proof(&proof, ptr);
}

bool overlaps_proof(os::Span span) {
  if (host::follow_stack(proof, span.begin)) publish_proof();
  return host::proof_overlaps(proof, span);
}

}  // namespace ptrkind::table
