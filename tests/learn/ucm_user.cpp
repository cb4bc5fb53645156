// A C++ library that watches. Two of these are in one process.
#include <ptrkind/interop/ucm.h>

extern "C" ptrkind_status WATCH() { return ptrkind_ucm_watch(); }
extern "C" ptrkind_status UNWATCH() { return ptrkind_ucm_unwatch(); }
