/* What the consumers share. It uses nothing of ptrkind. */
#ifndef DEVICE_MEMORY_H
#define DEVICE_MEMORY_H

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Each of these ends the program if it fails. */
#define CHECK(condition) check((condition), #condition)
void check(bool holds, const char *what);
void *open_library(const char *name, int flags);

typedef void (*any_function)(void);
any_function find_function(void *library, const char *name);

/* From the libcuda.so.1 on the library path, which is the emulated one. */
void *allocate_device_memory(size_t size);

#ifdef __cplusplus
}
#endif

#endif
