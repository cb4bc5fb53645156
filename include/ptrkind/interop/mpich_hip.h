/* The former name of hip_attributes.h. The header that MPICH includes is mpl_hip.h. */
#ifndef PTRKIND_INTEROP_MPICH_HIP_H
#define PTRKIND_INTEROP_MPICH_HIP_H

#include <ptrkind/interop/hip_attributes.h>
#include <ptrkind/interop/mpich.h>

#endif
