/* load_and_close <library> <its is_device function>: dlclose leaves nothing dangling. */
#define _DEFAULT_SOURCE
#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "device_memory.h"

/* A fork handler that outlived its library would crash here. */
static void fork_once(void) {
  int status = -1;
  const pid_t child = fork();
  if (child == 0) _exit(0);
  CHECK(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}

int main(int argc, char **argv) {
  CHECK(argc == 3);
  void *device = allocate_device_memory(64);
  for (int round = 0; round < 3; ++round) {
    void *library = open_library(argv[1], RTLD_LOCAL);
    bool (*is_device)(const void *) = (bool (*)(const void *))find_function(library, argv[2]);
    CHECK(is_device(device) && !is_device(&round));
    CHECK(dlclose(library) == 0);
    fork_once();
  }
  return 0;
}
