/* Defines mca_accelerator_ze_check_addr for the Level Zero component of Open MPI 6. Include it in
 * accelerator_ze_module.c, after Open MPI's headers, in place of that function. */
#ifndef PTRKIND_INTEROP_OPAL_ZE_H
#define PTRKIND_INTEROP_OPAL_ZE_H

#include <ptrkind/detail/opal.h>

/* Shared memory is the accelerator's, with no unified flag, as it is to Open MPI's own test. The
 * component's other functions count on this one to start it, whatever the pointer. */
static int mca_accelerator_ze_check_addr(const void *addr, int *dev_id, uint64_t *flags) {
  ptrkind_attr attr;
  const int result = ptrkind_detail_opal_check(PTRKIND_BACKEND_ZE, addr, dev_id, flags, &attr);
  (void)opal_accelerator_ze_lazy_init();
  if (attr.backend != PTRKIND_BACKEND_ZE || attr.kind != PTRKIND_KIND_MANAGED) return result;
  *dev_id = ptrkind_detail_root_of(attr).in_driver;
  return 1;
}

#endif
