/* A libcuda that finds no device, or fails to start, or crashes, or hangs at its start or later. */
#include <stdlib.h>
#include <unistd.h>

static int is_set(const char *variable) { return getenv(variable) != NULL; }

int cuInit(unsigned flags) {
  (void)flags;
  if (is_set("USELESS_CUDA_CRASHES")) abort();
  while (is_set("USELESS_CUDA_HANGS")) pause();
  if (is_set("USELESS_CUDA_HANGS_LATER")) return 0;
  return is_set("USELESS_CUDA_MISMATCHES") ? 803 : 100;
}

int cuDeviceGetCount(int *count) {
  *count = 1;
  return 0;
}

int cuCtxGetCurrent(void **context) {
  while (is_set("USELESS_CUDA_HANGS_LATER")) pause();
  *context = NULL;
  return 0;
}
