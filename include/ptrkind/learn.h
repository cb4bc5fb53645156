/* Keeping the drivers' answers. With no watch and no source running, nothing is kept. */
#ifndef PTRKIND_LEARN_H
#define PTRKIND_LEARN_H

#include <ptrkind/detail/shortcuts.h>
#include <ptrkind/status.h>

/* A source is a caller with hooks of its own. It starts the watch, and lets subscribers hear of
 * frees that the watch cannot. These say what it passes to ptrkind_invalidate: each range before it
 * ends, and each new one before its owner gets it. */
typedef uint32_t ptrkind_events;
#define PTRKIND_EVENTS_MAPPINGS 0x1U /* every mmap, munmap and their kin, libc's own included */
#define PTRKIND_EVENTS_CUDA 0x2U     /* every allocation and free of this vendor's device memory */
#define PTRKIND_EVENTS_HIP 0x4U
#define PTRKIND_EVENTS_ZE 0x8U
/* No promise of the caller's: drivers that have a callback of their own are asked for it. HSA has.
 */
#define PTRKIND_EVENTS_FROM_DRIVERS 0x100U

#define PTRKIND_MAX_LEARNT_ALLOCATIONS 65536 /* at one more, all of them are forgotten */

PTRKIND_BEGIN_C

/* Keeps answers for as long as the drivers' own mappings stay as they are. It redirects the vendor
 * libraries' imports of mmap and its kin, now and as they are loaded. Calls nest. PTRKIND_WATCH=1
 * starts it with no call. UNSUPPORTED under UCX_MEM_MMAP_HOOK_MODE=reloc. */
PTRKIND_API ptrkind_status ptrkind_watch(void);

/* Undoes one ptrkind_watch; NOT_FOUND if there is none. */
PTRKIND_API ptrkind_status ptrkind_unwatch(void);

/* Call once the hooks are in. Calls nest, for each event apart. */
PTRKIND_API ptrkind_status ptrkind_start_source(ptrkind_events events);

/* Call before the hooks go. When an event loses its last source, all that was learnt is forgotten.
 */
PTRKIND_API ptrkind_status ptrkind_stop_source(ptrkind_events events);

/* Forgets what was learnt about these bytes, and of each allocation that they touch. It never
 * touches a tracked range. It calls no malloc, so it may be called under an allocator's locks. */
PTRKIND_API void ptrkind_invalidate(const void *ptr, size_t size);

PTRKIND_INLINE ptrkind_events ptrkind_covered_events(void) {
  return PTRKIND_CAST(ptrkind_events, PTRKIND_DETAIL_LOAD(ptrkind_shortcuts.events));
}

PTRKIND_END_C

#endif
