/* UCM, the event library of UCX, as an event source. Link -Wl,--no-as-needed -lucs -lucm.
 * ptrkind_watch is enough for fast queries. This adds UCM's reports of frees, for subscribers. */
#ifndef PTRKIND_INTEROP_UCM_H
#define PTRKIND_INTEROP_UCM_H

#include <dlfcn.h>
#include <sched.h>
#include <ucm/api/ucm.h>
#include <unistd.h>

#include <ptrkind/learn.h>

PTRKIND_BEGIN_C

#define PTRKIND_DETAIL_UCM_MAPPINGS (UCM_EVENT_VM_MAPPED | UCM_EVENT_VM_UNMAPPED)
#define PTRKIND_DETAIL_UCM_CUDA (UCM_EVENT_MEM_TYPE_ALLOC | UCM_EVENT_MEM_TYPE_FREE)

typedef struct ptrkind_detail_ucm_source {
  pid_t holder;    /* a lock that a child can tell was its parent's */
  pid_t installer; /* the process that first gave UCM the handler */
  size_t depth;
  ptrkind_events events;
  ucm_event_callback_t handler; /* null unless UCM has it */
} ptrkind_detail_ucm_source;

/* One for all the files of a program or library. The functions are static, since a handler that two
 * libraries shared would be taken from both by the first to unwatch. */
extern ptrkind_detail_ucm_source ptrkind_detail_ucm_own;
/* NOLINTNEXTLINE(misc-definitions-in-headers) */
__attribute__((weak, visibility("hidden"))) ptrkind_detail_ucm_source ptrkind_detail_ucm_own = {
    0, 0, 0, 0, PTRKIND_NULL};

static inline void ptrkind_detail_ucm_pass_on(ucm_event_type_t type, ucm_event_t *event,
                                              void *arg) {
  (void)arg;
  if ((type & PTRKIND_DETAIL_UCM_MAPPINGS) != 0) {
    ptrkind_invalidate(event->vm_unmapped.address, event->vm_unmapped.size);
  } else {
    ptrkind_invalidate(event->mem_type.address, event->mem_type.size + !event->mem_type.size);
  }
}

static inline bool ptrkind_detail_ucm_listen(int events) {
  return ucm_set_event_handler(events, 1000, ptrkind_detail_ucm_pass_on, PTRKIND_NULL) == UCS_OK;
}

/* Only patched code ("bistro") shows what libc itself unmaps, and what a static libcudart frees. */
static inline ptrkind_events ptrkind_detail_ucm_install(void) {
  /* Naming the variable would copy it into the program, at the size that it has in this UCX. */
  const ucm_global_config_t *options =
      PTRKIND_CAST(const ucm_global_config_t *, dlsym(PTRKIND_NULL, "ucm_global_opts"));
  ptrkind_events events = 0;
  if (options == PTRKIND_NULL) return 0;
  if (options->mmap_hook_mode == UCM_MMAP_HOOK_BISTRO &&
      ptrkind_detail_ucm_listen(PTRKIND_DETAIL_UCM_MAPPINGS) &&
      ucm_test_events(PTRKIND_DETAIL_UCM_MAPPINGS) == UCS_OK &&
      ucm_test_external_events(PTRKIND_DETAIL_UCM_MAPPINGS) == UCS_OK) {
    events |= PTRKIND_EVENTS_MAPPINGS;
  }
  if ((options->cuda_hook_modes >> UCM_MMAP_HOOK_BISTRO & 1) != 0 &&
      ptrkind_detail_ucm_listen(PTRKIND_DETAIL_UCM_CUDA)) {
    /* A UCX that has no CUDA module takes the handler too, and never calls it. */
    void *module = dlopen("libucm_cuda.so.0", RTLD_LAZY | RTLD_NOLOAD);
    if (module != PTRKIND_NULL && dlclose(module) == 0) events |= PTRKIND_EVENTS_CUDA;
  }
  return events;
}

static inline ptrkind_detail_ucm_source *ptrkind_detail_ucm_lock(void) {
  ptrkind_detail_ucm_source *source = &ptrkind_detail_ucm_own;
  const pid_t self = getpid();
  while (__atomic_exchange_n(&source->holder, self, __ATOMIC_ACQUIRE) == self) sched_yield();
  if (source->installer == 0) source->installer = self;
  return source;
}

/* A child may have inherited UCM's lock from a thread that it lacks, so it leaves UCM as it is. */
static inline void ptrkind_detail_ucm_unlock(ptrkind_detail_ucm_source *source) {
  if (source->depth == 0 && source->handler != PTRKIND_NULL && source->installer == getpid()) {
    ucm_event_callback_t handler = source->handler;
    source->handler = PTRKIND_NULL;
    source->events = 0;
    ucm_unset_event_handler(-1, handler, PTRKIND_NULL);
  }
  __atomic_store_n(&source->holder, 0, __ATOMIC_RELEASE);
}

/* Starts the watch, and passes on whatever UCM can deliver. Calls nest. ptrkind_covered_events
 * tells what is covered. UNSUPPORTED, with nothing started, if UCM can deliver nothing. */
static inline ptrkind_status ptrkind_ucm_watch(void) {
  ptrkind_detail_ucm_source *source = ptrkind_detail_ucm_lock();
  ptrkind_status status = PTRKIND_OK;
  if (source->depth == 0 && source->installer == getpid()) {
    source->handler = ptrkind_detail_ucm_pass_on;
    source->events = ptrkind_detail_ucm_install();
    if (source->events == 0) status = PTRKIND_ERROR_UNSUPPORTED;
  }
  if (source->depth == 0 && status == PTRKIND_OK) {
    status = ptrkind_start_source(source->events | PTRKIND_EVENTS_FROM_DRIVERS);
  }
  if (status == PTRKIND_OK) ++source->depth;
  ptrkind_detail_ucm_unlock(source);
  return status;
}

/* Undoes one ptrkind_ucm_watch; NOT_FOUND if there is none. */
static inline ptrkind_status ptrkind_ucm_unwatch(void) {
  ptrkind_detail_ucm_source *source = ptrkind_detail_ucm_lock();
  ptrkind_status status = PTRKIND_OK;
  if (source->depth == 0) {
    status = PTRKIND_ERROR_NOT_FOUND;
  } else if (--source->depth == 0) {
    status = ptrkind_stop_source(source->events | PTRKIND_EVENTS_FROM_DRIVERS);
  }
  ptrkind_detail_ucm_unlock(source);
  return status;
}

PTRKIND_END_C

#endif
