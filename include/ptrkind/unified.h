/* Unified memory: when a device uses the host's own address. */
#ifndef PTRKIND_UNIFIED_H
#define PTRKIND_UNIFIED_H

#include <ptrkind/device.h>
#include <ptrkind/policy.h>

PTRKIND_BEGIN_C

/* Whether a device with these PTRKIND_CAP_* bits uses plain host memory in place. */
PTRKIND_PURE bool ptrkind_is_zero_copy(uint32_t capabilities, ptrkind_policy policy) {
  if (!ptrkind_detail_policy_is_valid(policy)) return false;
  if ((capabilities & PTRKIND_CAP_MALLOC_MEMORY) == 0) return false;
  if (policy.requirement == PTRKIND_REQUIRE_SELF_MAPS) return true;
  if (policy.unified != PTRKIND_UNIFIED_AUTO) return policy.unified == PTRKIND_UNIFIED_ZERO_COPY;
  return policy.requirement == PTRKIND_REQUIRE_UNIFIED_MEMORY ||
         (capabilities & PTRKIND_CAP_INTEGRATED) != 0;
}

PTRKIND_PURE bool ptrkind_detail_meets_requirement(uint32_t capabilities, ptrkind_policy policy) {
  return policy.requirement == PTRKIND_REQUIRE_NOTHING ||
         (capabilities & PTRKIND_CAP_MALLOC_MEMORY) != 0;
}

/* How a variable is declared, in the terms of OpenMP's `declare target`. */
PTRKIND_BYTE_ENUM(ptrkind_variable) {
  PTRKIND_VARIABLE_ORDINARY = 0,
  PTRKIND_VARIABLE_LINK,
  PTRKIND_VARIABLE_ENTER
} ptrkind_variable;

typedef struct ptrkind_variable_plan {
  ptrkind_status status;  /* NO_UNIFIED_MEMORY if the device cannot meet the requirement */
  bool uses_host_address; /* else the device has a copy that must be kept in step */
} ptrkind_variable_plan;

PTRKIND_PURE ptrkind_variable_plan ptrkind_plan_variable(ptrkind_variable variable,
                                                         uint32_t capabilities,
                                                         ptrkind_policy policy) {
  ptrkind_variable_plan plan = {PTRKIND_OK, false};
  if (variable > PTRKIND_VARIABLE_ENTER || !ptrkind_detail_policy_is_valid(policy)) {
    plan.status = PTRKIND_ERROR_INVALID_ARGUMENT;
  } else if (!ptrkind_detail_meets_requirement(capabilities, policy)) {
    plan.status = PTRKIND_ERROR_NO_UNIFIED_MEMORY;
  } else if (variable != PTRKIND_VARIABLE_ENTER) {
    /* Device code holds `enter` variables itself, and `link` variables through a pointer. */
    plan.uses_host_address =
        ptrkind_is_zero_copy(capabilities, policy) ||
        (variable == PTRKIND_VARIABLE_LINK && policy.requirement != PTRKIND_REQUIRE_NOTHING);
  }
  return plan;
}

PTRKIND_PURE const char *ptrkind_variable_name(ptrkind_variable variable) {
  switch (variable) {
    case PTRKIND_VARIABLE_ORDINARY: return "ordinary";
    case PTRKIND_VARIABLE_LINK: return "link";
    case PTRKIND_VARIABLE_ENTER: return "enter";
  }
  return "invalid";
}

PTRKIND_END_C

#endif
