#include "stand_in.h"

static _Thread_local unsigned long requests;

unsigned long stand_in_requests(void) { return requests; }

void count_request(void) { ++requests; }

mode_t mode_of(int flags, va_list rest) {
  return (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;
}
