/* The allocation behind a pointer: bounds, identity, origin and export. */
#ifndef PTRKIND_ALLOCATION_H
#define PTRKIND_ALLOCATION_H

#include <ptrkind/attr.h>
#include <ptrkind/status.h>

PTRKIND_BEGIN_C

PTRKIND_BYTE_ENUM(ptrkind_origin) {
  PTRKIND_ORIGIN_UNKNOWN = 0,
  PTRKIND_ORIGIN_PLAIN,
  PTRKIND_ORIGIN_POOL,    /* stream-ordered */
  PTRKIND_ORIGIN_VIRTUAL, /* mapped into a reserved address range */
  PTRKIND_ORIGIN_IMPORTED
} ptrkind_origin;

/* How much an equal id proves. */
PTRKIND_BYTE_ENUM(ptrkind_id_quality) {
  PTRKIND_ID_NONE = 0, /* there is no id */
  PTRKIND_ID_SHARED,   /* Level Zero: the blocks of a pool, and reused memory, keep one id */
  PTRKIND_ID_WRAPS,    /* HIP: comes round again after 2^32 allocations */
  PTRKIND_ID_UNIQUE    /* never reused in this process */
} ptrkind_id_quality;

/* Ways to export an allocation to another process. None of these bits: it cannot be exported. */
#define PTRKIND_IPC_UNKNOWN 0x1U /* the driver does not say */
#define PTRKIND_IPC_HANDLE 0x2U  /* cuIpcGetMemHandle, hipIpcGetMemHandle, zeMemGetIpcHandle */
#define PTRKIND_IPC_FD 0x4U      /* a file descriptor */
#define PTRKIND_IPC_FABRIC 0x8U  /* a fabric handle */

typedef struct ptrkind_allocation {
  ptrkind_attr attr;
  void *base;          /* for virtual memory, of the mapping */
  size_t size;         /* 0: the bounds are not known, as for plain host memory */
  uint64_t id;         /* see id_quality; where a driver gives none, it equals no other answer's */
  uint64_t backing_id; /* of the physical memory behind a mapping; 0: not known */
  void *context;       /* CUcontext or ze_context_handle_t; NULL: none, or not known */
  void *device_handle; /* hsa_agent_t's handle or ze_device_handle_t; NULL: none, or not known.
                          CUDA's and HIP's own handle is the ordinal, attr.device. */
  ptrkind_origin origin;
  ptrkind_id_quality id_quality;
  uint16_t ipc;
  uint32_t runtime;     /* the loaded copy of the vendor's runtime that owns it; 0: none */
  uint64_t reserved[3]; /* Room to grow. In any later field, 0 will mean "not known". */
} ptrkind_allocation;

PTRKIND_API ptrkind_status ptrkind_query_allocation(const void *ptr, ptrkind_allocation *out);

/* Level Zero opens the whole pool for an IPC handle to one of its blocks, and does not tell the
 * block's bounds. Where this is true, `base` and `size` may be the pool's. */
PTRKIND_PURE bool ptrkind_bounds_may_be_a_pools(const ptrkind_allocation *allocation) {
  return allocation != PTRKIND_NULL && allocation->attr.backend == PTRKIND_BACKEND_ZE &&
         allocation->origin == PTRKIND_ORIGIN_IMPORTED;
}

typedef struct ptrkind_placement {
  size_t page_size;  /* 0: not known */
  int32_t numa_node; /* of the page at ptr; -1: not known, not yet touched, or not host memory */
} ptrkind_placement;

/* Costs system calls and a read of /proc/self/smaps. It touches no page. */
PTRKIND_API ptrkind_status ptrkind_query_placement(const void *ptr, ptrkind_placement *out);

PTRKIND_BYTE_ENUM(ptrkind_sameness) {
  PTRKIND_SAMENESS_DIFFERENT = 0,
  PTRKIND_SAMENESS_UNKNOWN, /* nothing differs, but a free and a new allocation could hide */
  PTRKIND_SAMENESS_LIKELY,  /* the same, unless a multiple of 2^32 allocations lie between */
  PTRKIND_SAMENESS_CERTAIN
} ptrkind_sameness;

/* Whether two attrs can be of the same memory. While HIP cannot be asked, ROCm's pinned and
 * managed memory names no device, and may be taken for each other. */
PTRKIND_PURE bool ptrkind_detail_attrs_agree(ptrkind_attr a, ptrkind_attr b) {
  const bool in_doubt = a.backend == PTRKIND_BACKEND_HIP && (a.device < 0 || b.device < 0);
  if (in_doubt) a.device = b.device;
  if (in_doubt && a.kind == PTRKIND_KIND_MANAGED) a.kind = PTRKIND_KIND_PINNED;
  if (in_doubt && b.kind == PTRKIND_KIND_MANAGED) b.kind = PTRKIND_KIND_PINNED;
  return ptrkind_attr_equal(a, b);
}

/* Compares an answer kept in an IPC or registration cache with a fresh one. */
PTRKIND_PURE ptrkind_sameness ptrkind_same_allocation(const ptrkind_allocation *a,
                                                      const ptrkind_allocation *b) {
  if (a == PTRKIND_NULL || b == PTRKIND_NULL || a->attr.kind == PTRKIND_KIND_UNKNOWN ||
      b->attr.kind == PTRKIND_KIND_UNKNOWN) {
    return PTRKIND_SAMENESS_UNKNOWN;
  }
  if (a->attr.backend == PTRKIND_BACKEND_HIP && a->id_quality != b->id_quality) {
    /* One is HSA's alone, whose bounds may be wider than HIP's, or missing. */
    const ptrkind_allocation *wider = a->size < b->size ? b : a;
    const ptrkind_allocation *other = a->size < b->size ? a : b;
    return ptrkind_detail_attrs_agree(a->attr, b->attr) &&
                   (other->size == 0 || other->base == wider->base ||
                    PTRKIND_ADDRESS(other->base) - PTRKIND_ADDRESS(wider->base) <=
                        wider->size - other->size)
               ? PTRKIND_SAMENESS_UNKNOWN
               : PTRKIND_SAMENESS_DIFFERENT;
  }
  if (!ptrkind_attr_equal(a->attr, b->attr) || a->base != b->base || a->size != b->size) {
    return PTRKIND_SAMENESS_DIFFERENT;
  }
  if (a->id_quality != b->id_quality || a->id_quality == PTRKIND_ID_NONE) {
    return PTRKIND_SAMENESS_UNKNOWN;
  }
  if (a->id != b->id || a->backing_id != b->backing_id) return PTRKIND_SAMENESS_DIFFERENT;
  if (a->id_quality == PTRKIND_ID_UNIQUE) return PTRKIND_SAMENESS_CERTAIN;
  return a->id_quality == PTRKIND_ID_WRAPS ? PTRKIND_SAMENESS_LIKELY : PTRKIND_SAMENESS_UNKNOWN;
}

PTRKIND_PURE const char *ptrkind_origin_name(ptrkind_origin origin) {
  switch (origin) {
    case PTRKIND_ORIGIN_UNKNOWN: return "unknown";
    case PTRKIND_ORIGIN_PLAIN: return "plain";
    case PTRKIND_ORIGIN_POOL: return "pool";
    case PTRKIND_ORIGIN_VIRTUAL: return "virtual";
    case PTRKIND_ORIGIN_IMPORTED: return "imported";
  }
  return "invalid";
}

PTRKIND_PURE const char *ptrkind_id_quality_name(ptrkind_id_quality quality) {
  switch (quality) {
    case PTRKIND_ID_NONE: return "none";
    case PTRKIND_ID_SHARED: return "shared";
    case PTRKIND_ID_WRAPS: return "wraps";
    case PTRKIND_ID_UNIQUE: return "unique";
  }
  return "invalid";
}

PTRKIND_PURE const char *ptrkind_sameness_name(ptrkind_sameness sameness) {
  switch (sameness) {
    case PTRKIND_SAMENESS_DIFFERENT: return "different";
    case PTRKIND_SAMENESS_UNKNOWN: return "unknown";
    case PTRKIND_SAMENESS_LIKELY: return "likely";
    case PTRKIND_SAMENESS_CERTAIN: return "certain";
  }
  return "invalid";
}

PTRKIND_END_C

#endif
