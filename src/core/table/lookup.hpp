// The reader's side of the table of tracked and learnt ranges: a radix tree over the whole 64-bit
// address.
//
// A slot spans an aligned power of two of addresses. It is empty, or points to a table of smaller
// slots (16, or 65,536 near the root), or to a leaf. A leaf cuts its slot at up to three exact
// addresses and has an entry for each piece: null, or a record's address with the three predicates
// in its low bits. Each record begins with a leaf of no cuts, for the slots that it covers whole.
//
// What a racing reader may see. It takes no lock, never waits and writes nothing.
//  - A writer changes one slot or entry at a time, each with a single store, and otherwise builds
//    nodes before it links them. So each address has its old answer or its new one. While track or
//    untrack runs, some addresses of that range may have changed and others not yet. No other
//    address changes its answer, even for a moment.
//  - An unlinked node stays intact until the writer advances `epoch`, and is then reused only as a
//    node of the same type; its memory is never unmapped. A reader that was overtaken may thus
//    follow valid pointers to meaningless words, but then finds the epoch changed and starts again.
#pragma once

#include <atomic>
#include <cstring>

#include "answers.hpp"

#if defined(__SANITIZE_THREAD__)
#define PTRKIND_UNDER_TSAN 1
#elif defined(__has_feature)
#define PTRKIND_UNDER_TSAN __has_feature(thread_sanitizer)
#else
#define PTRKIND_UNDER_TSAN 0
#endif

namespace ptrkind::table {

using Word = std::atomic<uintptr_t>;

inline uintptr_t load(const Word &word) { return word.load(std::memory_order_acquire); }

// The low bits of a slot.
constexpr uintptr_t kTable = 1;
constexpr uintptr_t kWide = 2;
constexpr unsigned kNarrowBits = 4;
constexpr unsigned kWideBits = 16;

// A leaf holds the last address before each cut, in rising order, and then the entries.
constexpr size_t kMaxCuts = 3;
constexpr uintptr_t kNoCut = UINTPTR_MAX;

// A record holds its leaf and then a ptrkind_allocation without the reserved words, how many
// bytes it still answers for, and whether it was learnt.
constexpr size_t kFactsAt = kMaxCuts + 1;
constexpr size_t kFactWords = offsetof(ptrkind_allocation, reserved) / sizeof(Word);
constexpr size_t kLiveBytesAt = kFactsAt + kFactWords;
constexpr size_t kIsLearntAt = kLiveBytesAt + 1;

constexpr uint64_t kOwnId = uint64_t{1} << 63;  // far from any id that a driver counts up to

struct alignas(64) Header {
  Word epoch{0};
  // Addresses below this may take the fast path. It is 0 while the table is unused, and where a
  // record needs a second look: under an audit, and in a child that inherited a driver.
  Word fast_limit{0};
  Word in_use{0};
  Word has_learnt{0};  // While it is 0, a reader is spared the second cache line of a record.
};

// Hidden, so that the compiler addresses them directly.
#pragma GCC visibility push(hidden)
extern Header header;
extern Word high_root[size_t{1} << kWideBits];  // by bits 48 to 63, but for 0
extern Word low_root[size_t{1} << kWideBits];   // by bits 32 to 47
#pragma GCC visibility pop

constexpr unsigned kLowRootShift = 32;
constexpr unsigned kHighRootShift = 48;

inline bool has_own_id(const ptrkind_allocation &record) {
  return record.id_quality == PTRKIND_ID_UNIQUE && (record.id & kOwnId) != 0;
}

inline Word *node_of(uintptr_t tagged) { return reinterpret_cast<Word *>(tagged & ~uintptr_t{7}); }
constexpr unsigned bits_of(uintptr_t slot) { return (slot & kWide) != 0 ? kWideBits : kNarrowBits; }

constexpr size_t index_of(uintptr_t address, unsigned shift, unsigned bits) {
  return address >> shift & ((size_t{1} << bits) - 1);
}

inline Word &root_slot(uintptr_t address, unsigned &shift) {
  shift = address >> kHighRootShift == 0 ? kLowRootShift : kHighRootShift;
  Word *const root = shift == kLowRootShift ? low_root : high_root;
  return root[address >> shift];
}

// No branch: the piece that a random pointer falls in cannot be predicted.
inline uintptr_t entry_in_leaf(uintptr_t slot, uintptr_t address) {
  const auto *leaf = reinterpret_cast<const Word *>(slot);
  size_t piece = kMaxCuts;
  piece += static_cast<size_t>(load(leaf[0]) < address);
  piece += static_cast<size_t>(load(leaf[1]) < address);
  piece += static_cast<size_t>(load(leaf[2]) < address);
  return load(leaf[piece]);
}

// Meaningful only under the writer's lock, or if the epoch is the same before and after.
inline uintptr_t entry_at(uintptr_t address) {
  unsigned shift = 0;
  uintptr_t slot = load(root_slot(address, shift));
  while ((slot & kTable) != 0) {
    const unsigned bits = bits_of(slot);
    if (shift < bits) return 0;  // overtaken
    shift -= bits;
    slot = load(node_of(slot)[index_of(address, shift, bits)]);
  }
  return slot == 0 ? 0 : entry_in_leaf(slot, address);
}

// A torn copy is possible, and is discarded by the check of the epoch that follows it. memcpy
// moves two words at a time, but ThreadSanitizer understands only the word-by-word form.
template <size_t Words>
inline void read_facts(uintptr_t entry, void *out) {
#if PTRKIND_UNDER_TSAN
  for (size_t i = 0; i < Words; ++i) {
    const uintptr_t word = load(node_of(entry)[kFactsAt + i]);
    memcpy(static_cast<char *>(out) + i * sizeof word, &word, sizeof word);
  }
#else
  memcpy(out, static_cast<const void *>(node_of(entry) + kFactsAt), Words * sizeof(Word));
  std::atomic_thread_fence(std::memory_order_acquire);
#endif
}

inline void read_record(uintptr_t entry, ptrkind_attr &out) {
  read_facts<sizeof out / sizeof(Word)>(entry, &out);
}

inline void read_record(uintptr_t entry, ptrkind_allocation &out) {
  read_facts<kFactWords>(entry, &out);
  memset(out.reserved, 0, sizeof out.reserved);
}

inline bool is_in_use() { return load(header.in_use) != 0; }

inline bool is_learnt(uintptr_t entry) {
  return load(header.has_learnt) != 0 && load(node_of(entry)[kIsLearntAt]) != 0;
}

enum class Found : uint8_t { nothing, tracked, learnt };

inline Found find(uintptr_t address, ptrkind_allocation &out) {
  while (is_in_use()) {
    const uintptr_t epoch = load(header.epoch);
    const uintptr_t entry = entry_at(address);
    if (entry != 0) read_record(entry, out);
    const Found found = entry == 0         ? Found::nothing
                        : is_learnt(entry) ? Found::learnt
                                           : Found::tracked;
    if (load(header.epoch) == epoch) return found;
  }
  return Found::nothing;
}

inline bool has_record(const void *ptr) {
  ptrkind_allocation unused;
  return find(reinterpret_cast<uintptr_t>(ptr), unused) != Found::nothing;
}

// `find`, unrolled for the usual shape. Gives hit(entry), or otherwise() if there is no record or
// `find` is needed. A learnt record counts only if takes() says so. What `hit` did is discarded if
// it was overtaken.
template <class Takes, class Hit, class Otherwise>
__attribute__((always_inline)) inline auto find_quickly(uintptr_t address, Takes takes, Hit hit,
                                                        Otherwise otherwise) {
  if (__builtin_expect(address >= load(header.fast_limit), 0)) return otherwise();
  const uintptr_t epoch = load(header.epoch);
  uintptr_t slot = load(low_root[address >> kLowRootShift]);
  unsigned shift = kLowRootShift;
  if (__builtin_expect((slot & kWide) != 0, 1)) {
    shift -= kWideBits;
    slot = load(
        reinterpret_cast<const Word *>(slot - kWide - kTable)[index_of(address, shift, kWideBits)]);
    // Unrolled, for its constant shift. Doing this step without a branch measured slower.
    if ((slot & kTable) != 0) {
      shift -= kNarrowBits;
      slot = load(
          reinterpret_cast<const Word *>(slot - kTable)[index_of(address, shift, kNarrowBits)]);
    }
  }
  while (__builtin_expect((slot & kTable) != 0, 0)) {
    if (__builtin_expect(shift == 0, 0)) return otherwise();
    shift -= kNarrowBits;
    slot = load(node_of(slot)[index_of(address, shift, kNarrowBits)]);
  }
  const uintptr_t entry = __builtin_expect(slot != 0, 1) ? entry_in_leaf(slot, address) : 0;
  if (__builtin_expect(entry != 0 && (!is_learnt(entry) || takes()), 1)) {
    const auto result = hit(entry);
    if (__builtin_expect(load(header.epoch) == epoch, 1)) return result;
  }
  return otherwise();
}

}  // namespace ptrkind::table
