/* UCM, the event library of UCX, as an event source. Link -Wl,--no-as-needed -lucs -lucm. */
#ifndef PTRKIND_INTEROP_UCM_H
#define PTRKIND_INTEROP_UCM_H

#include <dlfcn.h>
#include <pthread.h>
#include <ucm/api/ucm.h>

#include <ptrkind/learn.h>

PTRKIND_BEGIN_C

#define PTRKIND_DETAIL_UCM_MAPPINGS (UCM_EVENT_VM_MAPPED | UCM_EVENT_VM_UNMAPPED)
#define PTRKIND_DETAIL_UCM_CUDA (UCM_EVENT_MEM_TYPE_ALLOC | UCM_EVENT_MEM_TYPE_FREE)

typedef struct ptrkind_detail_ucm_state {
  pthread_mutex_t mutex;
  size_t depth;
  ptrkind_events events;
  ucm_event_callback_t handler; /* in C, each file has a copy of its own */
} ptrkind_detail_ucm_state;

/* One for all the files of a program or library. */
extern ptrkind_detail_ucm_state ptrkind_detail_ucm;
/* NOLINTNEXTLINE(misc-definitions-in-headers) */
__attribute__((weak, visibility("hidden"))) ptrkind_detail_ucm_state ptrkind_detail_ucm = {
    PTHREAD_MUTEX_INITIALIZER, 0, 0, PTRKIND_NULL};

PTRKIND_INLINE void ptrkind_detail_ucm_handle(ucm_event_type_t type, ucm_event_t *event,
                                              void *arg) {
  (void)arg;
  if ((type & PTRKIND_DETAIL_UCM_MAPPINGS) != 0) {
    ptrkind_invalidate(event->vm_unmapped.address, event->vm_unmapped.size);
  } else {
    ptrkind_invalidate(event->mem_type.address, event->mem_type.size + !event->mem_type.size);
  }
}

PTRKIND_INLINE bool ptrkind_detail_ucm_hook(int events) {
  return ucm_set_event_handler(events, 1000, ptrkind_detail_ucm.handler, PTRKIND_NULL) == UCS_OK;
}

/* Only patched code shows what libc itself unmaps, as in free. */
PTRKIND_INLINE bool ptrkind_detail_ucm_hook_mappings(void) {
  return ucm_global_opts.mmap_hook_mode == UCM_MMAP_HOOK_BISTRO &&
         ptrkind_detail_ucm_hook(PTRKIND_DETAIL_UCM_MAPPINGS) &&
         ucm_test_events(PTRKIND_DETAIL_UCM_MAPPINGS) == UCS_OK &&
         ucm_test_external_events(PTRKIND_DETAIL_UCM_MAPPINGS) == UCS_OK;
}

/* A UCX that has no CUDA module takes the handler too, and never calls it. */
PTRKIND_INLINE bool ptrkind_detail_ucm_hook_cuda(void) {
  void *module = PTRKIND_NULL;
  if (!ptrkind_detail_ucm_hook(PTRKIND_DETAIL_UCM_CUDA)) return false;
  module = dlopen("libucm_cuda.so.0", RTLD_LAZY | RTLD_NOLOAD);
  return module != PTRKIND_NULL && dlclose(module) == 0;
}

/* Starts learning from whatever UCM can deliver, and from HSA's own callback. Calls nest.
 * ptrkind_covered_events tells what is covered. UNSUPPORTED, with nothing started, if UCM can
 * deliver nothing. */
PTRKIND_INLINE ptrkind_status ptrkind_ucm_watch(void) {
  ptrkind_detail_ucm_state *state = &ptrkind_detail_ucm;
  ptrkind_status status = PTRKIND_OK;
  pthread_mutex_lock(&state->mutex);
  if (state->depth == 0) {
    state->handler = ptrkind_detail_ucm_handle;
    state->events = PTRKIND_EVENTS_FROM_DRIVERS;
    if (ptrkind_detail_ucm_hook_mappings()) state->events |= PTRKIND_EVENTS_MAPPINGS;
    if (ptrkind_detail_ucm_hook_cuda()) state->events |= PTRKIND_EVENTS_CUDA;
    status = state->events == PTRKIND_EVENTS_FROM_DRIVERS ? PTRKIND_ERROR_UNSUPPORTED
                                                          : ptrkind_start_source(state->events);
  }
  if (status == PTRKIND_OK) {
    ++state->depth;
  } else {
    ucm_unset_event_handler(-1, state->handler, PTRKIND_NULL);
  }
  pthread_mutex_unlock(&state->mutex);
  return status;
}

/* Undoes one ptrkind_ucm_watch; NOT_FOUND if there is none. */
PTRKIND_INLINE ptrkind_status ptrkind_ucm_unwatch(void) {
  ptrkind_detail_ucm_state *state = &ptrkind_detail_ucm;
  ptrkind_status status = PTRKIND_OK;
  pthread_mutex_lock(&state->mutex);
  if (state->depth == 0) {
    status = PTRKIND_ERROR_NOT_FOUND;
  } else if (--state->depth == 0) {
    status = ptrkind_stop_source(state->events);
    ucm_unset_event_handler(-1, state->handler, PTRKIND_NULL);
  }
  pthread_mutex_unlock(&state->mutex);
  return status;
}

PTRKIND_END_C

#endif
