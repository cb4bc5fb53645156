#include "ptrkind.h"

bool carrier_may_memcpy(const void *ptr) { return ptrkind_is_cpu_accessible(ptr); }

bool carrier_declare_device(const void *ptr) {
  const ptrkind_attr attr = ptrkind_attr_make(PTRKIND_KIND_DEVICE, PTRKIND_BACKEND_OTHER, 0);
  return ptrkind_declare(ptr, 1, attr) == PTRKIND_OK;
}
