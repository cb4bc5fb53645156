/* Backends and their devices. These calls are as passive as a query. */
#ifndef PTRKIND_DEVICE_H
#define PTRKIND_DEVICE_H

#include <ptrkind/attr.h>
#include <ptrkind/status.h>

PTRKIND_BEGIN_C

PTRKIND_BYTE_ENUM(ptrkind_state) {
  PTRKIND_STATE_FAILED = 0, /* it may own memory but cannot be asked; see `failure` */
  PTRKIND_STATE_ACTIVE,
  PTRKIND_STATE_NOT_LOADED,
  PTRKIND_STATE_NOT_INITIALIZED,
  PTRKIND_STATE_STUB,
  PTRKIND_STATE_NO_DEVICE,
  PTRKIND_STATE_SWITCHED_OFF, /* by PTRKIND_BACKENDS */
  PTRKIND_STATE_NOT_BUILT     /* compiled out, and its runtime is not loaded */
} ptrkind_state;

typedef struct ptrkind_backend_info {
  ptrkind_state state;
  ptrkind_status failure;
  int32_t vendor_code;   /* what the driver returned, where that explains the state */
  int32_t device_count;  /* sub-devices included */
  int32_t version_major; /* of the CUDA driver API, of HIP, or of the Level Zero API; 0: unknown */
  int32_t version_minor; /* -1: unknown */
  void *library;         /* dlsym handle of libcuda, libamdhip64 or libze_loader; or NULL */
  void *base_library;    /* the same for the HSA runtime under HIP */
  uint32_t runtime;      /* the loaded copy that this describes; 0: none */
  ptrkind_backend backend;
  uint64_t reserved[2];
} ptrkind_backend_info;

/* An inactive backend is no error: `state` says why it is inactive. Of several loaded copies of
 * the vendor's runtime, this and ptrkind_query_device describe the first that is active. */
PTRKIND_API ptrkind_status ptrkind_query_backend(ptrkind_backend backend,
                                                 ptrkind_backend_info *out);

#define PTRKIND_CAP_INTEGRATED 0x1U         /* shares physical memory with the CPU (an APU) */
#define PTRKIND_CAP_MALLOC_MEMORY 0x2U      /* can use malloc memory (HMM, ATS, XNACK) */
#define PTRKIND_CAP_MANAGED 0x4U            /* supports managed memory */
#define PTRKIND_CAP_CONCURRENT_MANAGED 0x8U /* may use managed memory while the CPU does */

typedef struct ptrkind_device_info {
  ptrkind_backend backend;
  int32_t ordinal; /* means nothing in another process: send the UUID or the PCI address */
  int32_t root;    /* the ordinal of the device that this is part of, else its own */
  uint32_t capabilities;
  /* Level Zero has to run a copy to find a peer, so there these hold only one card's own parts. */
  uint64_t peers;      /* bit n: peer access to device n's memory is possible, if not enabled */
  uint64_t fast_peers; /* the peers behind NVLink, xGMI or the like */
  void *device_handle; /* as in ptrkind_allocation */
  void *driver_handle; /* ze_driver_handle_t, or NULL */
  uint8_t uuid[16];
  char pci_address[16]; /* "0000:3b:00.0"; empty: not known */
  char name[128];       /* the driver's own bytes, terminated; escape them before printing */
  uint64_t reserved[4];
} ptrkind_device_info;

PTRKIND_API ptrkind_status ptrkind_query_device(ptrkind_backend backend, int32_t ordinal,
                                                ptrkind_device_info *out);

/* The same two for one loaded copy, such as ptrkind_allocation's `runtime`. Each copy numbers its
 * own devices. Copies have numbers from 1 to PTRKIND_MAX_RUNTIMES, and one that has been active
 * keeps its number for good. NOT_FOUND if no copy has that number. */
#define PTRKIND_MAX_RUNTIMES 32
PTRKIND_API ptrkind_status ptrkind_query_runtime(uint32_t runtime, ptrkind_backend_info *out);
PTRKIND_API ptrkind_status ptrkind_query_runtime_device(uint32_t runtime, int32_t ordinal,
                                                        ptrkind_device_info *out);

/* Hands over an application's Level Zero context, for a driver that answers only for the context
 * that allocated (Intel's needs none). Hand over every context of that driver: memory in the
 * others would read as host. Calls nest. */
#define PTRKIND_MAX_ZE_CONTEXTS 64
PTRKIND_API ptrkind_status ptrkind_add_ze_context(void *ze_driver, void *ze_context);

/* Before destroying the context, remove it and let queries on other threads return. */
PTRKIND_API ptrkind_status ptrkind_remove_ze_context(void *ze_context);

PTRKIND_PURE const char *ptrkind_state_name(ptrkind_state state) {
  switch (state) {
    case PTRKIND_STATE_FAILED: return "failed";
    case PTRKIND_STATE_ACTIVE: return "active";
    case PTRKIND_STATE_NOT_LOADED: return "not loaded";
    case PTRKIND_STATE_NOT_INITIALIZED: return "not initialized";
    case PTRKIND_STATE_STUB: return "stub";
    case PTRKIND_STATE_NO_DEVICE: return "no device";
    case PTRKIND_STATE_SWITCHED_OFF: return "switched off";
    case PTRKIND_STATE_NOT_BUILT: return "not built";
  }
  return "invalid";
}

PTRKIND_END_C

#endif
