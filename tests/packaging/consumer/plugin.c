/* A C shared library with a static copy of ptrkind inside, as an MPI might have. */
#include <ptrkind/transfer.h>

bool plugin_is_device(const void *ptr) { return ptrkind_is_device(ptr); }

bool plugin_declare_device(const void *ptr, size_t size) {
  const ptrkind_attr attr = ptrkind_attr_make(PTRKIND_KIND_DEVICE, PTRKIND_BACKEND_OTHER, 0);
  return ptrkind_declare(ptr, size, attr) == PTRKIND_OK;
}

bool plugin_copy(void *dst, const void *src, size_t size) {
  return ptrkind_copy(dst, src, size) == PTRKIND_OK;
}
