// Passes over a list of pointers with one release's inline queries. Each gives its right answers.
#include <utility>

#include <ptrkind/ptrkind.h>

namespace {

// A loop of two nanoseconds gains or loses a third by where it lies in a cache line, so each pass
// runs the same loop at sixteen offsets.
constexpr size_t kOffsets = 16;

template <size_t Offset, class Query>
[[gnu::noinline, gnu::aligned(64)]] size_t loop_at(const void *const *pointers, size_t count,
                                                   Query query) {
  asm volatile(".rept %c0\nnop\n.endr" : : "i"(Offset * 4));
  size_t right = 0;
  for (size_t i = 0; i < count; ++i) right += static_cast<size_t>(query(pointers[i]));
  return right;
}

template <class Query, size_t... Offsets>
size_t pass(const void *const *pointers, size_t count, Query query,
            std::index_sequence<Offsets...> /*all*/) {
  const size_t each = count / kOffsets;
  return (loop_at<Offsets>(pointers + Offsets * each, each, query) + ...);
}

template <class Query>
size_t pass(const void *const *pointers, size_t count, Query query) {
  return pass(pointers, count, query, std::make_index_sequence<kOffsets>());
}

}  // namespace

extern "C" {

size_t is_host(const void *const *pointers, size_t count) {
  return pass(pointers, count, [](const void *ptr) { return ptrkind_is_host(ptr); });
}

size_t is_host_by_pointer(const void *const *pointers, size_t count) {
  bool (*volatile const exported)(const void *) = ptrkind_is_host;
  return pass(pointers, count, exported);
}

size_t is_device(const void *const *pointers, size_t count) {
  return pass(pointers, count, [](const void *ptr) { return ptrkind_is_device(ptr); });
}

size_t is_cpu_accessible(const void *const *pointers, size_t count) {
  return pass(pointers, count, [](const void *ptr) { return ptrkind_is_cpu_accessible(ptr); });
}

size_t query_attr(const void *const *pointers, size_t count) {
  return pass(pointers, count, [](const void *ptr) {
    ptrkind_attr attr;
    return ptrkind_query_attr(ptr, &attr) == PTRKIND_OK && attr.kind != PTRKIND_KIND_UNKNOWN;
  });
}

int track(const void *ptr, size_t size) { return ptrkind_track(ptr, size); }
int untrack(const void *ptr, size_t size) { return ptrkind_untrack(ptr, size); }

// 1.0 learns nothing. Nothing is freed during a race, so 1.1 needs no hooks for its source.
#if PTRKIND_VERSION_MINOR == 1
int watch() { return ptrkind_start_source(PTRKIND_EVENTS_MAPPINGS | PTRKIND_EVENTS_CUDA); }
#elif PTRKIND_VERSION_MINOR > 1
int watch() { return ptrkind_watch(); }
#endif

}  // extern "C"
