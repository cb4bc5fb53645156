/* A libcuda that finds no device, or that ends the process when it is started. */
#include <stdlib.h>

int cuInit(unsigned flags) {
  (void)flags;
  if (getenv("USELESS_CUDA_CRASHES") != NULL) abort();
  return 100;
}
