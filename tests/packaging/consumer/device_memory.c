#include "device_memory.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void check(bool holds, const char *what) {
  if (holds) return;
  fprintf(stderr, "failed: %s\n", what);
  exit(EXIT_FAILURE);
}

void *open_library(const char *name, int flags) {
  void *library = dlopen(name, RTLD_NOW | flags);
  if (library == NULL) check(false, dlerror());
  return library;
}

any_function find_function(void *library, const char *name) {
  void *symbol = dlsym(library, name);
  any_function function = NULL;
  check(symbol != NULL, name);
  memcpy(&function, &symbol, sizeof function); /* ISO C has no cast for this. */
  return function;
}

void *allocate_device_memory(size_t size) {
  void *cuda = open_library("libcuda.so.1", RTLD_LOCAL);
  void *context = NULL;
  void *memory = NULL;
  CHECK(((int (*)(unsigned))find_function(cuda, "cuInit"))(0) == 0);
  CHECK(((int (*)(void **, int))find_function(cuda, "cuDevicePrimaryCtxRetain"))(&context, 0) == 0);
  CHECK(((int (*)(void *))find_function(cuda, "cuCtxSetCurrent"))(context) == 0);
  CHECK(((int (*)(void **, size_t))find_function(cuda, "cuMemAlloc_v2"))(&memory, size) == 0);
  return memory;
}
