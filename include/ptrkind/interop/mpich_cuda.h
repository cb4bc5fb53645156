/* The former name of cuda_attributes.h. The header that MPICH includes is mpl_cuda.h. */
#ifndef PTRKIND_INTEROP_MPICH_CUDA_H
#define PTRKIND_INTEROP_MPICH_CUDA_H

#include <ptrkind/interop/cuda_attributes.h>
#include <ptrkind/interop/mpich.h>

#endif
