/* A libcuda with one allocation, whose copies share nothing. With TOY_STUB it never starts. It
 * aborts if it is entered before its constructor, which calls malloc, has ended. */
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { NOT_INITIALIZED = 3, STUB_LIBRARY = 34, TYPE_DEVICE = 2, SIZE = 4096 };
enum {
  CONTEXT = 1,
  MEMORY_TYPE = 2,
  ORDINAL = 9,
  LEGACY_IPC = 10,
  RANGE_START = 11,
  RANGE_SIZE = 12
};

void (*toy_after_answer)(void);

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
    if (attributes[i] == CONTEXT || attributes[i] == LEGACY_IPC) *(unsigned *)slots[i] = 1;
    if (attributes[i] == ORDINAL) *(int *)slots[i] = 0;
    if (attributes[i] == RANGE_START) *(void **)slots[i] = memory;
    if (attributes[i] == RANGE_SIZE) *(size_t *)slots[i] = SIZE;
  }
  if (toy_after_answer != NULL) toy_after_answer();
  return result;
}
