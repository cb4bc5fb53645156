/* A vendor's library, whose device memory is one page. */
#include <stdint.h>

#define ACME_MEMORY ((uintptr_t)0x234500000000)

int acme_owns(const void *ptr) { return (uintptr_t)ptr - ACME_MEMORY < 4096; }
const void *acme_allocate(void) { return (const void *)ACME_MEMORY; }
