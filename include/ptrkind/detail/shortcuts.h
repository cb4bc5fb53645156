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

typedef struct ptrkind_detail_shortcuts {
  /* How many libraries the process has ever loaded. The next two facts each hold at one count, so
   * any dlopen revokes them. */
  const uint64_t *load_count;
  uint64_t all_host_at;      /* no vendor runtime and no declared range */
  uint64_t proof_is_host_at; /* no driver that can take proven memory out of the host domain */
  ptrkind_detail_proof proof;
  uint64_t reserved[7];
} ptrkind_detail_shortcuts;

PTRKIND_DATA ptrkind_detail_shortcuts ptrkind_shortcuts;

#define PTRKIND_DETAIL_LOAD(word) __atomic_load_n(&(word), __ATOMIC_ACQUIRE)

PTRKIND_FAST bool ptrkind_detail_in_proof(const ptrkind_detail_proof *proof, const void *ptr) {
  const uintptr_t address = PTRKIND_ADDRESS(ptr);
  uintptr_t size = 0;
  if (address < PTRKIND_DETAIL_LOAD(*PTRKIND_DETAIL_LOAD(proof->heap_end)) &&
      address >= PTRKIND_DETAIL_LOAD(proof->heap_start)) {
    return true;
  }
  size = PTRKIND_DETAIL_LOAD(proof->stack_size);
  if (PTRKIND_DETAIL_LOAD(proof->stack_last) - address < size) return true;
  size = PTRKIND_DETAIL_LOAD(proof->image_size);
  return PTRKIND_DETAIL_LOAD(proof->image_last) - address < size;
}

PTRKIND_FAST uint64_t ptrkind_detail_load_count(void) {
  return PTRKIND_DETAIL_LOAD(*PTRKIND_DETAIL_LOAD(ptrkind_shortcuts.load_count));
}

PTRKIND_FAST bool ptrkind_detail_all_host(void) {
  return ptrkind_detail_load_count() == PTRKIND_DETAIL_LOAD(ptrkind_shortcuts.all_host_at);
}

/* True proves "CPU-accessible, and not device memory". False proves nothing. */
PTRKIND_FAST bool ptrkind_detail_surely_cpu(const void *ptr) {
  return ptrkind_detail_all_host() || ptrkind_detail_in_proof(&ptrkind_shortcuts.proof, ptr);
}

/* True proves "in the host domain". False proves nothing. */
PTRKIND_FAST bool ptrkind_detail_surely_host(const void *ptr) {
  const uint64_t count = ptrkind_detail_load_count();
  if (count == PTRKIND_DETAIL_LOAD(ptrkind_shortcuts.all_host_at)) return true;
  /* Compilers take an equality to be unlikely, and would put the proof behind a jump. */
  if (__builtin_expect(count != PTRKIND_DETAIL_LOAD(ptrkind_shortcuts.proof_is_host_at), 0)) {
    return false;
  }
  return ptrkind_detail_in_proof(&ptrkind_shortcuts.proof, ptr);
}

PTRKIND_END_C

#endif
