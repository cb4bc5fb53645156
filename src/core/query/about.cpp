// What callers with no C preprocessor cannot take from the headers.
#include <ptrkind/status.h>

#define PTRKIND_QUOTE(major, minor, patch) #major "." #minor "." #patch
#define PTRKIND_DOTTED(major, minor, patch) PTRKIND_QUOTE(major, minor, patch)

const char *ptrkind_version(void) {
  return PTRKIND_DOTTED(PTRKIND_VERSION_MAJOR, PTRKIND_VERSION_MINOR, PTRKIND_VERSION_PATCH);
}

const char *ptrkind_status_string(ptrkind_status status) { return ptrkind_status_text(status); }
