#include "host/host.hpp"

#include <atomic>

#include "os/address_space.hpp"
#include "os/mappings.hpp"

namespace ptrkind::host {
namespace {

// The kernel is asked again once the stack has doubled, or after so many queries.
constexpr unsigned kQueriesBetweenAsking = 512;
std::atomic<unsigned> queries_since_asking{kQueriesBetweenAsking};
std::atomic<uintptr_t> asked_from{UINTPTR_MAX};

os::Span span_of(const uintptr_t &last, const uintptr_t &size) {
  const uintptr_t bytes = os::load(size);
  const uintptr_t end = os::load(last) + 1;
  return bytes == 0 ? os::Span{} : os::Span{end - bytes, end};
}

// Readers load the size first, so it is stored last.
void store_span(os::Span span, uintptr_t &last, uintptr_t &size) {
  if (span.empty()) return;
  os::store(last, span.end - 1);
  os::store(size, span.size());
}

}  // namespace

void build_proof(ptrkind_detail_proof &proof) {
  if (const os::BrkHeap heap = os::find_heap(); heap.end != nullptr) {
    os::store(proof.heap_start, heap.start);
    os::store(proof.heap_end, heap.end);
  }
  store_span(os::find_main_stack(), proof.stack_last, proof.stack_size);
  store_span(os::find_static_data(), proof.image_last, proof.image_size);
}

bool follow_stack(ptrkind_detail_proof &proof, uintptr_t address) {
  const os::Span known = span_of(proof.stack_last, proof.stack_size);
  if (known.empty() || known.begin - address > kMaxStackGrowth) return false;
  // Our own frame is only a reason to ask: it may be that of a user-level thread.
  const uintptr_t frame = os::address_of(__builtin_frame_address(0)) & ~uintptr_t{4095};
  if (frame > address || known.begin - frame > kMaxStackGrowth || frame >= asked_from) return false;
  if (known.begin - frame < known.size() && ++queries_since_asking < kQueriesBetweenAsking) {
    return false;
  }
  queries_since_asking = 0;
  asked_from = frame;
  const os::Span mapped = os::find_main_stack();
  if (mapped.end != known.end || mapped.begin >= known.begin) return false;
  store_span(mapped, proof.stack_last, proof.stack_size);
  return true;
}

os::Span main_stack_in(const ptrkind_detail_proof &proof) {
  return span_of(proof.stack_last, proof.stack_size);
}

void copy_proof(const ptrkind_detail_proof &from, ptrkind_detail_proof &to) {
  os::store(to.heap_start, os::load(from.heap_start));
  os::store(to.heap_end, os::load(from.heap_end));
  store_span(span_of(from.stack_last, from.stack_size), to.stack_last, to.stack_size);
  store_span(span_of(from.image_last, from.image_size), to.image_last, to.image_size);
}

bool proof_overlaps(const ptrkind_detail_proof &proof, os::Span span) {
  const os::Span heap{os::load(proof.heap_start), os::load(*os::load(proof.heap_end))};
  return (!heap.empty() && span.overlaps(heap)) ||
         span.overlaps(span_of(proof.stack_last, proof.stack_size)) ||
         span.overlaps(span_of(proof.image_last, proof.image_size));
}

void place(const void *ptr, ptrkind_placement &out) {
  const os::KeepErrno keep_errno;
  out.page_size = os::page_size_at(os::address_of(ptr));
  out.numa_node = os::numa_node_at(os::address_of(ptr));
}

}  // namespace ptrkind::host
