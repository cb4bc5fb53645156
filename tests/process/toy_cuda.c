/* A libcuda with one allocation, whose copies share nothing. With TOY_STUB it never starts. It
 * aborts if it is entered before its constructor, which calls malloc, has ended. */
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { NOT_INITIALIZED = 3, STUB_LIBRARY = 34, MEMORY_TYPE = 2, TYPE_DEVICE = 2, SIZE = 4096 };

static volatile int is_constructed;
static int result = TOY_STUB ? STUB_LIBRARY : NOT_INITIALIZED;
static void *memory;

__attribute__((constructor)) static void construct(void) {
  void *volatile block = malloc(1);
  free(block);
  is_constructed = 1;
}

int cuInit(unsigned flags) {
  if (!TOY_STUB && flags == 0) result = 0;
  return result;
}

int cuDeviceGetCount(int *count) {
  *count = 5;
  return result;
}

int toy_allocate(void **out) {
  *out = memory = mmap(NULL, SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return result;
}

int cuPointerGetAttributes(unsigned count, const int *attributes, void **slots, uint64_t address) {
  if (!is_constructed) abort();
  for (unsigned i = 0; i < count && memory != NULL && address - (uintptr_t)memory < SIZE; ++i) {
    if (attributes[i] == MEMORY_TYPE) *(unsigned *)slots[i] = TYPE_DEVICE;
  }
  return result;
}
