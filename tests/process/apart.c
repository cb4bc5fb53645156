/* apart <dlopen|dlmopen> <libptrkind> <toy libcuda>: from a program that is static, or that puts
 * ptrkind in a namespace, device memory is not host. In a namespace it is known for what it is. */
#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FIND(library, name, pointer) \
  memcpy(&(pointer), &(void *){dlsym(library, name)}, sizeof(void *))

int main(int argc, char **argv) {
  bool (*is_host)(const void *), (*is_device)(const void *);
  int (*init)(unsigned), (*allocate)(void **);
  const bool in_namespace = argc == 4 && strcmp(argv[1], "dlmopen") == 0;
  void *ptrkind =
      in_namespace ? dlmopen(LM_ID_NEWLM, argv[2], RTLD_NOW) : dlopen(argv[2], RTLD_NOW);
  void *toy = NULL, *device = NULL;
  if (ptrkind == NULL) return puts(dlerror());
  FIND(ptrkind, "ptrkind_is_host", is_host);
  FIND(ptrkind, "ptrkind_is_device", is_device);
  if (!is_host(malloc(1 << 20))) return 1;
  toy = dlopen(argv[3], RTLD_NOW);
  FIND(toy, "cuInit", init);
  FIND(toy, "toy_allocate", allocate);
  if (init(0) != 0 || allocate(&device) != 0) return 2;
  if (is_host(device)) return 3;
  return in_namespace && !(is_device(device) && is_host(malloc(1 << 20))) ? 4 : 0;
}
