// The same under nvcc, which also compiles the headers for the device, beside a kernel.
#include "classify.cpp"

__global__ void fill(int *values) { values[threadIdx.x] = 1; }
