/* Alias or copy, to make a buffer available at a place: the decision alone. */
#ifndef PTRKIND_VIEW_PLAN_H
#define PTRKIND_VIEW_PLAN_H

#include <ptrkind/copy_plan.h>
#include <ptrkind/reach.h>
#include <ptrkind/unified.h>

/* READ, WRITE or both. Add REPEATED for data to be worked on, not passed over once. */
typedef uint32_t ptrkind_use;
#define PTRKIND_USE_READ 0x1U
#define PTRKIND_USE_WRITE 0x2U
#define PTRKIND_USE_REPEATED 0x4U

PTRKIND_BEGIN_C

typedef struct ptrkind_view_plan {
  ptrkind_status status;
  bool aliases;  /* else the place gets memory of its own */
  bool prefetch; /* migrate the aliased pages to the place first */
  bool copy_in;  /* fill that memory from the buffer first */
} ptrkind_view_plan;

PTRKIND_PURE bool ptrkind_detail_should_alias(ptrkind_attr attr, ptrkind_place place,
                                              ptrkind_route route, bool repeated,
                                              ptrkind_policy policy) {
  const ptrkind_reach reach = ptrkind_plan_reach(attr, place, route);
  if (reach == PTRKIND_REACH_NONE) return false;
  if (policy.requirement == PTRKIND_REQUIRE_SELF_MAPS) return true;
  if (place.backend == PTRKIND_BACKEND_HOST) return !ptrkind_needs_staging(attr, policy);
  if (attr.kind == PTRKIND_KIND_MANAGED) return true;
  if (attr.kind == PTRKIND_KIND_DEVICE) {
    return reach == PTRKIND_REACH_LOCAL || !repeated || route.fast;
  }
  return ptrkind_is_zero_copy(route.capabilities, policy) ||
         (attr.kind == PTRKIND_KIND_PINNED && !repeated);
}

PTRKIND_PURE ptrkind_view_plan ptrkind_plan_view(ptrkind_attr attr, ptrkind_place place,
                                                 ptrkind_route route, ptrkind_use use,
                                                 ptrkind_policy policy) {
  const bool repeated = (use & PTRKIND_USE_REPEATED) != 0;
  const ptrkind_use access = use & ~PTRKIND_USE_REPEATED;
  ptrkind_view_plan plan = {PTRKIND_OK, false, false, false};
  if (access == 0 || access > (PTRKIND_USE_READ | PTRKIND_USE_WRITE) ||
      !ptrkind_detail_place_is_valid(place) || !ptrkind_detail_policy_is_valid(policy)) {
    plan.status = PTRKIND_ERROR_INVALID_ARGUMENT;
  } else if (!ptrkind_detail_is_copyable(attr)) {
    plan.status = PTRKIND_ERROR_UNSUPPORTED;
  } else if (place.backend != PTRKIND_BACKEND_HOST &&
             !ptrkind_detail_meets_requirement(route.capabilities, policy)) {
    plan.status = PTRKIND_ERROR_NO_UNIFIED_MEMORY;
  } else if (ptrkind_detail_should_alias(attr, place, route, repeated, policy)) {
    plan.aliases = true;
    plan.prefetch = repeated && ptrkind_plan_reach(attr, place, route) == PTRKIND_REACH_MIGRATION;
  } else if (policy.requirement == PTRKIND_REQUIRE_SELF_MAPS) {
    plan.status = PTRKIND_ERROR_COPY_FORBIDDEN;
  } else {
    plan.copy_in = (use & PTRKIND_USE_READ) != 0;
  }
  return plan;
}

PTRKIND_END_C

#endif
