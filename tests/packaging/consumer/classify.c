/* The C API of both libraries. */
#include <string.h>

#include <ptrkind/ptrkind.h>
#include <ptrkind/transfer.h>

#include "device_memory.h"

int main(void) {
  const char sent[] = "there and back";
  char received[sizeof sent] = "";
  ptrkind_attr attr;
  void *device = NULL;

  CHECK(ptrkind_is_host(received)); /* The driver arrives only after the first query. */
  device = allocate_device_memory(sizeof sent);
  CHECK(ptrkind_is_device(device) && !ptrkind_is_host(device));
  CHECK(ptrkind_query_attr(device, &attr) == PTRKIND_OK);
  CHECK(attr.kind == PTRKIND_KIND_DEVICE && attr.backend == PTRKIND_BACKEND_CUDA);

  CHECK(ptrkind_copy(device, sent, sizeof sent) == PTRKIND_OK);
  CHECK(ptrkind_copy(received, device, sizeof sent) == PTRKIND_OK);
  CHECK(strcmp(received, sent) == 0);
  return 0;
}
