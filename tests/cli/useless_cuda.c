/* A libcuda that finds no device, or fails to start, or ends the process when it is started. */
#include <stdlib.h>

int cuInit(unsigned flags) {
  (void)flags;
  if (getenv("USELESS_CUDA_CRASHES") != NULL) abort();
  return getenv("USELESS_CUDA_MISMATCHES") != NULL ? 803 : 100;
}
