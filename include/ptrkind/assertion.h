/* Queries under mpi_assert_memory_alloc_kinds. */
#ifndef PTRKIND_ASSERTION_H
#define PTRKIND_ASSERTION_H

#include <ptrkind/mpi_kinds.h>

PTRKIND_BEGIN_C

typedef struct ptrkind_assertion {
  ptrkind_mpi_kinds kinds; /* the caller's word that every buffer is of one of these kinds */
  bool check;              /* do not take that word: ask every driver, and report a breach */
} ptrkind_assertion;

/* Asks only the vendors that are asserted. An empty set, or one with an unknown kind, narrows
 * nothing. Under `check`, a buffer of another kind gives ASSERTION_BROKEN and its true attr. */
PTRKIND_API ptrkind_status ptrkind_query_asserted(const void *ptr, ptrkind_assertion assertion,
                                                  ptrkind_attr *out);

PTRKIND_FAST ptrkind_status ptrkind_detail_query_asserted(const void *ptr,
                                                          ptrkind_assertion assertion,
                                                          ptrkind_attr *out) {
  if (out == PTRKIND_NULL || assertion.check || assertion.kinds == 0 ||
      (assertion.kinds & ~(PTRKIND_MPI_KINDS_SYSTEM | PTRKIND_MPI_KINDS_MPI)) != 0) {
    return ptrkind_query_asserted(ptr, assertion, out);
  }
  *out = ptrkind_attr_make(PTRKIND_KIND_HOST, PTRKIND_BACKEND_HOST, -1);
  return PTRKIND_OK;
}

/* With only host kinds asserted there is no call at all. */
#define ptrkind_query_asserted(...) ptrkind_detail_query_asserted(__VA_ARGS__)

PTRKIND_END_C

#endif
