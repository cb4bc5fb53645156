// A record holds the answer for a tracked range or a learnt allocation. Each byte has at most one.
// This file keeps them in the tree and the page map together.
#pragma once

#include <cstring>

#include "answers.hpp"
#include "table/tree.hpp"

#if defined(__SANITIZE_THREAD__)
#define PTRKIND_UNDER_TSAN 1
#elif defined(__has_feature)
#define PTRKIND_UNDER_TSAN __has_feature(thread_sanitizer)
#else
#define PTRKIND_UNDER_TSAN 0
#endif

namespace ptrkind::table {

// An entry's flags are the three predicates and this.
constexpr uintptr_t kLearntEntry = 8;

// Ids that ptrkind makes up have this bit, far from any that a driver counts up to.
constexpr uint64_t kOwnId = uint64_t{1} << 63;

constexpr size_t kFactWords = offsetof(ptrkind_allocation, reserved) / sizeof(Word);

struct Record {
  Word no_cuts[kMaxCuts];  // With `entry`, these are a leaf of the tree.
  Word entry;
  Word facts[kFactWords];  // a ptrkind_allocation without its reserved words
  size_t covered_bytes;
};

inline Record &record_of(uintptr_t entry) {
  return *reinterpret_cast<Record *>(entry & ~kEntryFlags);
}

inline bool is_learnt(uintptr_t entry) { return (entry & kLearntEntry) != 0; }

inline bool has_own_id(const ptrkind_allocation &facts) {
  return facts.id_quality == PTRKIND_ID_UNIQUE && (facts.id & kOwnId) != 0;
}

// The copy can be torn, but the reader's check of the epoch then discards it. ThreadSanitizer
// understands only the word-by-word form, which takes twice as long.
inline void read_words(uintptr_t entry, void *out, size_t count) {
#if PTRKIND_UNDER_TSAN
  for (size_t i = 0; i < count; ++i) {
    const uintptr_t word = load(record_of(entry).facts[i]);
    memcpy(static_cast<char *>(out) + i * sizeof word, &word, sizeof word);
  }
#else
  memcpy(out, static_cast<const void *>(record_of(entry).facts), count * sizeof(Word));
  std::atomic_thread_fence(std::memory_order_acquire);
#endif
}

inline void read_record(uintptr_t entry, ptrkind_attr &out) {
  read_words(entry, &out, sizeof out / sizeof(Word));
}

inline void read_record(uintptr_t entry, ptrkind_allocation &out) {
  read_words(entry, &out, kFactWords);
  memset(out.reserved, 0, sizeof out.reserved);
}

enum class Found : uint8_t { nothing, tracked, learnt };
Found find(const void *ptr, ptrkind_allocation &out);

inline bool has_record(const void *ptr) {
  ptrkind_allocation unused;
  return find(ptr, unused) != Found::nothing;
}

// From now on only `find` sees records, for a caller that has to check each before it is used.
void hide_records_from_fast_paths();

// find_quickly serves the addresses below this: kLowRootEnd, or 0 once the records are hidden.
extern __attribute__((visibility("hidden"))) Word fast_path_end;
inline bool are_records_hidden() { return load(fast_path_end) == 0; }

// One attempt at `find`. Gives use(entry) if there is a record and accepts(entry), else gives
// otherwise(). That is also called after `use` if a writer got in the way.
template <class Accepts, class Use, class Otherwise>
[[gnu::always_inline]] inline auto find_quickly(const void *ptr, Accepts accepts, Use use,
                                                Otherwise otherwise) {
  const uintptr_t address = os::address_of(ptr);
  if (__builtin_expect(address >= load(fast_path_end), 0)) return otherwise();
  const uintptr_t epoch_before = load(epoch.number);
  const uintptr_t entry = entry_in(load(low_root[address >> kLowRootShift]), address);
  if (__builtin_expect(entry != 0 && accepts(entry), 1)) {
    const auto result = use(entry);
    if (__builtin_expect(load(epoch.number) == epoch_before, 1)) return result;
  }
  return otherwise();
}

// The rest needs the write lock.

// After this, so many calls of make_record cannot fail.
[[nodiscard]] bool reserve_records(size_t count);
uintptr_t make_record(ptrkind_allocation facts, bool is_learnt);

// There must be a cut at each end. A record is freed when its last byte is uncovered.
void cover(os::Span span, uintptr_t entry);
void uncover(os::Span span, uintptr_t entry);

// Visits the runs of one entry in the span, for as long as `visit` gives true. A tracked range is
// given as one run with its first entry: it is of one kind, and to walk through nested ranges would
// cost their number squared.
bool for_each_run(os::Span span, os::FunctionRef<bool(Run run, bool is_tracked)> visit);

}  // namespace ptrkind::table
