/* Prints the kind and backend of the fourth vendor's memory, and its count of devices. */
#include <stdio.h>

#include <ptrkind/ptrkind.h>

const void *acme_allocate(void);

int main(void) {
  ptrkind_attr attr;
  ptrkind_backend_info info;
  ptrkind_query_attr(acme_allocate(), &attr);
  ptrkind_query_backend(attr.backend, &info);
  printf("%s %d %d\n", ptrkind_kind_name(attr.kind), attr.backend, info.device_count);
  return 0;
}
