/* Why a pointer gets its answer, and how often the drivers are asked. */
#ifndef PTRKIND_EXPLAIN_H
#define PTRKIND_EXPLAIN_H

#include <ptrkind/attr.h>
#include <ptrkind/status.h>

PTRKIND_BEGIN_C

PTRKIND_BYTE_ENUM(ptrkind_basis) {
  PTRKIND_BASIS_DRIVER = 0, /* the drivers are asked each time */
  PTRKIND_BASIS_NO_RUNTIME, /* there is no driver to ask */
  PTRKIND_BASIS_PROOF,      /* the heap, a stack or static data */
  PTRKIND_BASIS_TRACKED,    /* or declared */
  PTRKIND_BASIS_LEARNT
} ptrkind_basis;

typedef struct ptrkind_explanation {
  ptrkind_attr attr;
  ptrkind_basis basis;
  uint32_t runtime; /* the one that owns the memory, for ptrkind_query_runtime; 0: none */
  uint64_t reserved[2];
} ptrkind_explanation;

/* What the answer of ptrkind_query_coarse rests on now. The status is that query's. It is not
 * counted, and nothing is learnt from it. */
PTRKIND_API ptrkind_status ptrkind_explain(const void *ptr, ptrkind_explanation *out);

/* How many look-ups, on all threads, have gone to the drivers since the first call of this. */
PTRKIND_API uint64_t ptrkind_driver_queries(void);

PTRKIND_PURE const char *ptrkind_basis_name(ptrkind_basis basis) {
  switch (basis) {
    case PTRKIND_BASIS_DRIVER: return "driver";
    case PTRKIND_BASIS_NO_RUNTIME: return "no runtime";
    case PTRKIND_BASIS_PROOF: return "proof";
    case PTRKIND_BASIS_TRACKED: return "tracked";
    case PTRKIND_BASIS_LEARNT: return "learnt";
  }
  return "invalid";
}

PTRKIND_END_C

#endif
