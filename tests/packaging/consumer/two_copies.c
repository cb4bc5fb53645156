/* two_copies <plugin> <plugin>: each static copy works, and keeps its state to itself. */
#define _DEFAULT_SOURCE
#include <dlfcn.h>
#include <sys/mman.h>

#include "device_memory.h"

static bool is_device(void *plugin, const void *ptr) {
  return ((bool (*)(const void *))find_function(plugin, "plugin_is_device"))(ptr);
}

static bool declare_device(void *plugin, const void *ptr, size_t size) {
  return ((bool (*)(const void *, size_t))find_function(plugin, "plugin_declare_device"))(ptr,
                                                                                          size);
}

static bool copy(void *plugin, void *dst, const void *src, size_t size) {
  return ((bool (*)(void *, const void *, size_t))find_function(plugin, "plugin_copy"))(dst, src,
                                                                                        size);
}

int main(int argc, char **argv) {
  CHECK(argc == 3);
  /* RTLD_GLOBAL would let any name that the first exports take the place of the second's. */
  void *first = open_library(argv[1], RTLD_GLOBAL);
  void *second = open_library(argv[2], RTLD_GLOBAL);

  const int sent = 42;
  int received = 0;
  void *device = allocate_device_memory(sizeof sent);
  CHECK(is_device(first, device) && is_device(second, device));
  CHECK(copy(first, device, &sent, sizeof sent) && copy(second, &received, device, sizeof sent));
  CHECK(received == sent);

  void *page = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(page != MAP_FAILED && declare_device(first, page, 4096));
  CHECK(is_device(first, page) && !is_device(second, page));
  return 0;
}
