/* The former name of ze_properties.h. The header that MPICH includes is mpl_ze.h. */
#ifndef PTRKIND_INTEROP_MPICH_ZE_H
#define PTRKIND_INTEROP_MPICH_ZE_H

#include <ptrkind/interop/mpich.h>
#include <ptrkind/interop/ze_properties.h>

#endif
