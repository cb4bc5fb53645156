/* A plugin that carries the single file, and has thread-local data of its own. */
#include "ptrkind.h"

#define EXPORT __attribute__((visibility("default")))

static __thread char own_data[65536];

EXPORT char *plugin_data(void) { return own_data; }
EXPORT ptrkind_status plugin_watch(void) { return ptrkind_watch(); }
EXPORT ptrkind_status plugin_unwatch(void) { return ptrkind_unwatch(); }
EXPORT bool plugin_is_host(const void *ptr) { return ptrkind_is_host(ptr); }
EXPORT bool plugin_is_device(const void *ptr) { return ptrkind_is_device(ptr); }
EXPORT ptrkind_status plugin_track(const void *ptr) { return ptrkind_track(ptr, 1); }

EXPORT int plugin_basis(const void *ptr) {
  ptrkind_explanation why;
  ptrkind_explain(ptr, &why);
  return why.basis;
}
