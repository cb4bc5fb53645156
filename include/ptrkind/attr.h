/* The answer to a query, and the predicates on it. */
#ifndef PTRKIND_ATTR_H
#define PTRKIND_ATTR_H

#include <ptrkind/detail/config.h>

PTRKIND_BEGIN_C

PTRKIND_BYTE_ENUM(ptrkind_kind) {
  PTRKIND_KIND_UNKNOWN = 0, /* the query failed */
  PTRKIND_KIND_HOST,        /* no driver owns it */
  PTRKIND_KIND_PINNED,      /* host memory that a driver allocated or registered */
  PTRKIND_KIND_MANAGED,     /* migrates between host and devices */
  PTRKIND_KIND_DEVICE
} ptrkind_kind;

PTRKIND_BYTE_ENUM(ptrkind_domain) {
  PTRKIND_DOMAIN_NEITHER = 0,
  PTRKIND_DOMAIN_HOST, /* can be handled as ordinary host memory */
  PTRKIND_DOMAIN_DEVICE
} ptrkind_domain;

PTRKIND_BYTE_ENUM(ptrkind_backend) {
  PTRKIND_BACKEND_HOST = 0,
  PTRKIND_BACKEND_CUDA,
  PTRKIND_BACKEND_HIP, /* all of ROCm, HSA included */
  PTRKIND_BACKEND_ZE,
  /* A declared range on an accelerator that has no backend. The gap is for new backends. */
  PTRKIND_BACKEND_OTHER = 7
} ptrkind_backend;

/* Whether memory of this backend belongs to a vendor's driver. */
PTRKIND_PURE bool ptrkind_detail_is_vendor(ptrkind_backend backend) {
  return backend > PTRKIND_BACKEND_HOST && backend < PTRKIND_BACKEND_OTHER;
}

/* The MPI call that allocated a declared range. */
PTRKIND_BYTE_ENUM(ptrkind_mpi_allocator) {
  PTRKIND_MPI_NO_ALLOCATOR = 0,
  PTRKIND_MPI_ALLOC_MEM,
  PTRKIND_MPI_WIN_ALLOCATE,
  PTRKIND_MPI_WIN_ALLOCATE_SHARED
} ptrkind_mpi_allocator;

/* Exceptions to what the kind implies. Ordinary allocations have none. */
#define PTRKIND_FLAG_CPU_DENIED 0x1U /* pinned or managed, yet the CPU cannot use this address */
#define PTRKIND_FLAG_CPU_MAPPED 0x2U /* device memory that the CPU can load and store (MI300A) */
#define PTRKIND_FLAG_DECLARED 0x4U   /* the answer comes from ptrkind_declare */
#define PTRKIND_FLAG_HINTED 0x8U     /* the answer rests on a hint alone */

typedef struct ptrkind_attr {
  ptrkind_kind kind;
  ptrkind_backend backend; /* after a failure, the backend that failed */
  uint8_t flags;
  ptrkind_mpi_allocator mpi_allocator;
  int32_t device; /* ordinal in the backend, or -1; says where memory lies only for kind device */
  uint64_t tag;   /* of a declared range; after a failure, see ptrkind_attr_vendor_code */
} ptrkind_attr;

PTRKIND_PURE ptrkind_attr ptrkind_attr_make(ptrkind_kind kind, ptrkind_backend backend,
                                            int32_t device) {
  const ptrkind_attr attr = {kind, backend, 0, PTRKIND_MPI_NO_ALLOCATOR, device, 0};
  return attr;
}

PTRKIND_PURE bool ptrkind_attr_equal(ptrkind_attr a, ptrkind_attr b) {
  return a.kind == b.kind && a.backend == b.backend && a.flags == b.flags &&
         a.mpi_allocator == b.mpi_allocator && a.device == b.device && a.tag == b.tag;
}

/* Whether loads, stores and memcpy work. */
PTRKIND_PURE bool ptrkind_attr_is_cpu_accessible(ptrkind_attr attr) {
  if ((attr.flags & (PTRKIND_FLAG_CPU_DENIED | PTRKIND_FLAG_HINTED)) != 0) return false;
  if (attr.kind == PTRKIND_KIND_DEVICE) return (attr.flags & PTRKIND_FLAG_CPU_MAPPED) != 0;
  return attr.kind >= PTRKIND_KIND_HOST && attr.kind <= PTRKIND_KIND_MANAGED;
}

PTRKIND_PURE bool ptrkind_attr_is_device(ptrkind_attr attr) {
  return attr.kind == PTRKIND_KIND_DEVICE;
}

/* Level Zero's host and shared memory are driver objects, which XPMEM and the like cannot use. */
PTRKIND_PURE bool ptrkind_attr_is_host(ptrkind_attr attr) {
  return ptrkind_attr_is_cpu_accessible(attr) && attr.kind != PTRKIND_KIND_DEVICE &&
         attr.backend != PTRKIND_BACKEND_ZE;
}

PTRKIND_PURE ptrkind_domain ptrkind_attr_domain(ptrkind_attr attr) {
  if (ptrkind_attr_is_device(attr)) return PTRKIND_DOMAIN_DEVICE;
  return ptrkind_attr_is_host(attr) ? PTRKIND_DOMAIN_HOST : PTRKIND_DOMAIN_NEITHER;
}

/* The CUresult, hipError_t, hsa_status_t or ze_result_t behind a failed query, or the value that
 * was not recognised. 0 if there is none. It travels in the attr, not in thread-local storage,
 * because user-level threads migrate. */
PTRKIND_PURE int32_t ptrkind_attr_vendor_code(ptrkind_attr attr) {
  return attr.kind == PTRKIND_KIND_UNKNOWN ? PTRKIND_CAST(int32_t, attr.tag) : 0;
}

PTRKIND_PURE const char *ptrkind_kind_name(ptrkind_kind kind) {
  switch (kind) {
    case PTRKIND_KIND_UNKNOWN: return "unknown";
    case PTRKIND_KIND_HOST: return "host";
    case PTRKIND_KIND_PINNED: return "pinned";
    case PTRKIND_KIND_MANAGED: return "managed";
    case PTRKIND_KIND_DEVICE: return "device";
  }
  return "invalid";
}

PTRKIND_PURE const char *ptrkind_domain_name(ptrkind_domain domain) {
  switch (domain) {
    case PTRKIND_DOMAIN_NEITHER: return "neither";
    case PTRKIND_DOMAIN_HOST: return "host";
    case PTRKIND_DOMAIN_DEVICE: return "device";
  }
  return "invalid";
}

PTRKIND_PURE const char *ptrkind_backend_name(ptrkind_backend backend) {
  switch (backend) {
    case PTRKIND_BACKEND_HOST: return "host";
    case PTRKIND_BACKEND_CUDA: return "cuda";
    case PTRKIND_BACKEND_HIP: return "hip";
    case PTRKIND_BACKEND_ZE: return "ze";
    case PTRKIND_BACKEND_OTHER: return "other";
  }
  return "invalid";
}

PTRKIND_PURE const char *ptrkind_mpi_allocator_name(ptrkind_mpi_allocator allocator) {
  switch (allocator) {
    case PTRKIND_MPI_NO_ALLOCATOR: return "none";
    case PTRKIND_MPI_ALLOC_MEM: return "alloc_mem";
    case PTRKIND_MPI_WIN_ALLOCATE: return "win_allocate";
    case PTRKIND_MPI_WIN_ALLOCATE_SHARED: return "win_allocate_shared";
  }
  return "invalid";
}

PTRKIND_END_C

#endif
