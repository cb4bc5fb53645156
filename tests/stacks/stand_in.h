/* What both kernel stand-ins share. A test finds the counter with dlsym. */
#ifndef STAND_IN_H
#define STAND_IN_H

#include <fcntl.h>
#include <stdarg.h>
#include <stdint.h>

#define EXPORT __attribute__((visibility("default")))
#define COUNT(array) (sizeof(array) / sizeof(array)[0])
#define POINTER(number) ((void *)(uintptr_t)(number))

/* The requests that this thread has made of the kernel. The runtimes' own threads never rest. */
EXPORT unsigned long stand_in_requests(void);
void count_request(void);

/* The last argument of open, which is there only if a file may be created. */
mode_t mode_of(int flags, va_list rest);

#endif
