/* Built against one release of UCX, and run on another whose options take more room. */
#include <ptrkind/interop/ucm.h>

int main(void) {
  const ptrkind_status status = ptrkind_ucm_watch();
  const bool hears_mappings = (ptrkind_covered_events() & PTRKIND_EVENTS_MAPPINGS) != 0;
  return status == PTRKIND_OK && hears_mappings && ptrkind_ucm_unwatch() == PTRKIND_OK ? 0 : 1;
}
