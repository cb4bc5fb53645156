/* The header is C too, and every file of a program shares one watch. */
#include <ptrkind/interop/ucm.h>

ptrkind_status unwatch_from_c(void) { return ptrkind_ucm_unwatch(); }
