/* What the inline queries read. Not part of the API, but its layout is part of the ABI. */
#ifndef PTRKIND_DETAIL_SHORTCUTS_H
#define PTRKIND_DETAIL_SHORTCUTS_H

#include <ptrkind/detail/config.h>

PTRKIND_BEGIN_C

/* Memory that is certainly mapped for the CPU, so that no driver can have placed device memory
 * there. Each region is empty until the first query fills it in, and only ever grows in a way that
 * is right after every single store. */
typedef struct ptrkind_detail_proof {
  uintptr_t heap_start;
  const uintptr_t *heap_end; /* libc's current break: the heap shrinks */
  uintptr_t stack_last;      /* the highest byte; the stack grows down from it */
  uintptr_t stack_size;
  uintptr_t image_last; /* the program's static data */
  uintptr_t image_size;
} ptrkind_detail_proof;

/* The page map has a byte of these bits for each 4 KiB. 0 says nothing. */
#define PTRKIND_DETAIL_IS_HOST 0x1U /* meaningful only beside RECORDED */
#define PTRKIND_DETAIL_IS_DEVICE 0x2U
#define PTRKIND_DETAIL_IS_CPU 0x4U
#define PTRKIND_DETAIL_RECORDED 0x8U  /* records with these three predicates cover the page */
#define PTRKIND_DETAIL_ORDINARY 0x70U /* any of these: as good as in the proof */
#define PTRKIND_DETAIL_LEARNT 0x20U   /* the one of them that a vendor's arrival may have ended */
#define PTRKIND_DETAIL_LASTING 0x58U  /* any of these: the predicates hold whatever is loaded */

/* The map of 256 MiB. Once it has a number, it keeps it, and has pages. */
typedef struct ptrkind_detail_region {
  uintptr_t number; /* 1 + the address's upper bits */
  const uint8_t *pages;
} ptrkind_detail_region;

typedef struct ptrkind_detail_shortcuts {
  /* How many libraries the process has ever loaded. The next two facts each hold at one count, so
   * any dlopen revokes them. */
  const uint64_t *load_count;
  uint64_t all_host_at;      /* no vendor runtime and no declared range */
  uint64_t proof_is_host_at; /* no driver that can take proven memory out of the host domain */
  ptrkind_detail_proof proof;
  const ptrkind_detail_region *regions;              /* as below, but empty under the watch */
  bool (*test)(const void *ptr, unsigned predicate); /* where the inline steps leave off */
  uint64_t stacks_are_ordinary;                      /* 0 while a declaration may say otherwise */
  uint64_t events;                                   /* what the running sources cover */
  const ptrkind_detail_region *current_regions;      /* 65,536, by the low bits of their numbers */
  uint64_t surveyed_at; /* the count at which every vendor's library was known */
  uint64_t reserved[1];
} ptrkind_detail_shortcuts;

PTRKIND_DATA ptrkind_detail_shortcuts ptrkind_shortcuts;

/* Empty until the thread first asks about its own stack. */
typedef struct ptrkind_detail_stack {
  uintptr_t begin;
  uintptr_t size;
} ptrkind_detail_stack;

PTRKIND_DATA PTRKIND_DETAIL_PER_THREAD ptrkind_detail_stack ptrkind_thread_stack;

#define PTRKIND_DETAIL_LOAD(word) __atomic_load_n(&(word), __ATOMIC_ACQUIRE)

/* These look-ups are so short that each jump that is taken adds a fifth to their time. */
#define PTRKIND_DETAIL_LIKELY(condition) (__builtin_expect((condition), 1) != 0)
#if !defined(__CUDACC__) && (defined(__clang__) ? __clang_major__ >= 11 : __GNUC__ >= 9)
#define PTRKIND_DETAIL_OFTEN(condition) \
  (__builtin_expect_with_probability((condition), 1, 0.6) != 0)
#else
#define PTRKIND_DETAIL_OFTEN(condition) (condition)
#endif

PTRKIND_FAST bool ptrkind_detail_in_heap(const ptrkind_detail_proof *proof, const void *ptr) {
  return PTRKIND_DETAIL_LIKELY(PTRKIND_ADDRESS(ptr) <
                               PTRKIND_DETAIL_LOAD(*PTRKIND_DETAIL_LOAD(proof->heap_end))) &&
         PTRKIND_DETAIL_LIKELY(PTRKIND_ADDRESS(ptr) >= PTRKIND_DETAIL_LOAD(proof->heap_start));
}

PTRKIND_FAST bool ptrkind_detail_on_main_stack(const ptrkind_detail_proof *proof, const void *ptr) {
  const uintptr_t size = PTRKIND_DETAIL_LOAD(proof->stack_size);
  return PTRKIND_DETAIL_LOAD(proof->stack_last) - PTRKIND_ADDRESS(ptr) < size;
}

PTRKIND_FAST bool ptrkind_detail_in_proof(const ptrkind_detail_proof *proof, const void *ptr) {
  const uintptr_t address = PTRKIND_ADDRESS(ptr);
  uintptr_t size = 0;
  if (ptrkind_detail_in_heap(proof, ptr) || ptrkind_detail_on_main_stack(proof, ptr)) return true;
  size = PTRKIND_DETAIL_LOAD(proof->image_size);
  return PTRKIND_DETAIL_LOAD(proof->image_last) - address < size;
}

PTRKIND_FAST bool ptrkind_detail_is_proven(const void *ptr) {
  return ptrkind_detail_in_proof(&ptrkind_shortcuts.proof, ptr);
}

PTRKIND_FAST bool ptrkind_detail_in_heap_or_stack(const void *ptr) {
  return ptrkind_detail_in_heap(&ptrkind_shortcuts.proof, ptr) ||
         ptrkind_detail_on_main_stack(&ptrkind_shortcuts.proof, ptr);
}

PTRKIND_FAST uint64_t ptrkind_detail_load_count(void) {
  return PTRKIND_DETAIL_LOAD(*PTRKIND_DETAIL_LOAD(ptrkind_shortcuts.load_count));
}

/* For caches of facts that only another library can change. The number stays the same until one is
 * loaded. It is 0 while that cannot be told, and until libptrkind has examined the new library. */
PTRKIND_FAST uint64_t ptrkind_detail_library_generation(void) {
  const uint64_t count = ptrkind_detail_load_count();
  return count == PTRKIND_DETAIL_LOAD(ptrkind_shortcuts.surveyed_at) ? count : 0;
}

PTRKIND_FAST bool ptrkind_detail_all_host(void) {
  return ptrkind_detail_load_count() == PTRKIND_DETAIL_LOAD(ptrkind_shortcuts.all_host_at);
}

PTRKIND_FAST unsigned ptrkind_detail_page_in(const ptrkind_detail_region *regions,
                                             const void *ptr) {
  const uintptr_t number = (PTRKIND_ADDRESS(ptr) >> 28) + 1;
  const ptrkind_detail_region *region = &regions[number & 0xffff];
  if (!PTRKIND_DETAIL_LIKELY(PTRKIND_DETAIL_LOAD(region->number) == number)) return 0;
  return PTRKIND_DETAIL_LOAD(
      PTRKIND_DETAIL_LOAD(region->pages)[PTRKIND_ADDRESS(ptr) >> 12 & 0xffff]);
}

/* The map also holds the proof's static data and main stack. */
PTRKIND_FAST unsigned ptrkind_detail_page(const void *ptr) {
  return ptrkind_detail_page_in(PTRKIND_DETAIL_LOAD(ptrkind_shortcuts.current_regions), ptr);
}

PTRKIND_FAST bool ptrkind_detail_on_own_stack(const void *ptr) {
  return PTRKIND_ADDRESS(ptr) - ptrkind_thread_stack.begin < ptrkind_thread_stack.size &&
         PTRKIND_DETAIL_LOAD(ptrkind_shortcuts.stacks_are_ordinary) != 0;
}

/* The count is read before the page, which is hidden before a new count is published. */
PTRKIND_FAST bool ptrkind_detail_on_ordinary_page(const void *ptr) {
  const uint64_t surveyed_at = PTRKIND_DETAIL_LOAD(ptrkind_shortcuts.surveyed_at);
  const unsigned reasons = ptrkind_detail_page(ptr) & PTRKIND_DETAIL_ORDINARY;
  return reasons != 0 &&
         (ptrkind_detail_load_count() == surveyed_at || reasons != PTRKIND_DETAIL_LEARNT);
}

/* True proves "CPU-accessible, and not device memory". False proves nothing. */
PTRKIND_FAST bool ptrkind_detail_surely_cpu(const void *ptr) {
  return ptrkind_detail_all_host() || ptrkind_detail_in_heap(&ptrkind_shortcuts.proof, ptr) ||
         ptrkind_detail_on_ordinary_page(ptr) || ptrkind_detail_on_own_stack(ptr);
}

PTRKIND_FAST bool ptrkind_detail_proof_is_host(void) {
  return ptrkind_detail_load_count() == PTRKIND_DETAIL_LOAD(ptrkind_shortcuts.proof_is_host_at);
}

/* True proves "in the host domain". False proves nothing. */
PTRKIND_FAST bool ptrkind_detail_surely_host(const void *ptr) {
  return ptrkind_detail_proof_is_host() && ptrkind_detail_surely_cpu(ptr);
}

PTRKIND_END_C

#endif
