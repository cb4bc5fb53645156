/* Who can reach what. */
#ifndef PTRKIND_REACH_H
#define PTRKIND_REACH_H

#include <ptrkind/device.h>

PTRKIND_BEGIN_C

/* The CPU or one device. A zeroed place is the CPU. */
typedef struct ptrkind_place {
  ptrkind_backend backend;
  int32_t device;
} ptrkind_place;

PTRKIND_PURE bool ptrkind_detail_place_is_valid(ptrkind_place place) {
  return place.backend == PTRKIND_BACKEND_HOST || ptrkind_detail_is_vendor(place.backend);
}

/* What lies between one buffer and one place. ptrkind_query_route fills it in. */
typedef struct ptrkind_route {
  uint32_t capabilities; /* of the place's device; for the CPU, of the buffer's device */
  bool granted;          /* the driver lets that device use the buffer now: a pinned or managed
                            buffer is mapped for it, or peer access is enabled */
  bool fast;             /* the two devices are fast peers */
} ptrkind_route;

PTRKIND_BYTE_ENUM(ptrkind_reach) {
  PTRKIND_REACH_NONE = 0,
  PTRKIND_REACH_REMOTE,
  PTRKIND_REACH_MIGRATION,
  PTRKIND_REACH_LOCAL
} ptrkind_reach;

PTRKIND_PURE ptrkind_reach ptrkind_plan_reach(ptrkind_attr attr, ptrkind_place place,
                                              ptrkind_route route) {
  const bool integrated = (route.capabilities & PTRKIND_CAP_INTEGRATED) != 0;
  const ptrkind_reach across = integrated ? PTRKIND_REACH_LOCAL : PTRKIND_REACH_REMOTE;
  const ptrkind_reach migrating = integrated ? PTRKIND_REACH_LOCAL : PTRKIND_REACH_MIGRATION;
  const bool in_host_memory = attr.kind == PTRKIND_KIND_HOST || attr.kind == PTRKIND_KIND_PINNED;

  if (place.backend > PTRKIND_BACKEND_OTHER) return PTRKIND_REACH_NONE;
  if (place.backend == PTRKIND_BACKEND_HOST) {
    if (!ptrkind_attr_is_cpu_accessible(attr)) return PTRKIND_REACH_NONE;
    if (in_host_memory) return PTRKIND_REACH_LOCAL;
    return attr.kind == PTRKIND_KIND_MANAGED ? migrating : across;
  }
  if (attr.backend == place.backend) {
    const bool own = attr.device == place.device;
    if (attr.kind == PTRKIND_KIND_DEVICE && own) return PTRKIND_REACH_LOCAL;
    if (attr.kind == PTRKIND_KIND_DEVICE && route.granted) return PTRKIND_REACH_REMOTE;
    if (attr.kind == PTRKIND_KIND_MANAGED && (own || route.granted)) return migrating;
    if (attr.kind == PTRKIND_KIND_PINNED && route.granted) return across;
  }
  /* To this device, what another vendor pinned is malloc memory like any other. */
  if (in_host_memory && ptrkind_attr_is_host(attr) && attr.backend != place.backend &&
      (route.capabilities & PTRKIND_CAP_MALLOC_MEMORY) != 0) {
    return across;
  }
  return PTRKIND_REACH_NONE;
}

PTRKIND_PURE const char *ptrkind_reach_name(ptrkind_reach reach) {
  switch (reach) {
    case PTRKIND_REACH_NONE: return "none";
    case PTRKIND_REACH_REMOTE: return "remote";
    case PTRKIND_REACH_MIGRATION: return "migration";
    case PTRKIND_REACH_LOCAL: return "local";
  }
  return "invalid";
}

PTRKIND_END_C

#endif
