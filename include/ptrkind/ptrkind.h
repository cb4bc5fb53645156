/* ptrkind's C99 API: what is behind a pointer, and may it be memcpy'd? */
#ifndef PTRKIND_PTRKIND_H
#define PTRKIND_PTRKIND_H

#include <ptrkind/allocation.h>
#include <ptrkind/assertion.h>
#include <ptrkind/attr.h>
#include <ptrkind/copy_plan.h>
#include <ptrkind/device.h>
#include <ptrkind/explain.h>
#include <ptrkind/hint.h>
#include <ptrkind/learn.h>
#include <ptrkind/mpi_kinds.h>
#include <ptrkind/policy.h>
#include <ptrkind/query.h>
#include <ptrkind/reach.h>
#include <ptrkind/status.h>
#include <ptrkind/track.h>
#include <ptrkind/unified.h>
#include <ptrkind/view_plan.h>

#endif
