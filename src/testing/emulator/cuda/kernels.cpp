// Kernel launches.
#include "testing/emulator/cuda/driver.hpp"

namespace ptrkind::emulator::cuda {

extern "C" {

// The parameters after the first are not read.
int cuLaunchKernel(const void *kernel) {
  return call(__func__, Needs::kContext, [&] { return refuse_launch(kCuda, kernel); });
}

int cuLaunchKernelEx(const void * /*configuration*/, const void *kernel) {
  return call(__func__, Needs::kContext, [&] { return refuse_launch(kCuda, kernel); });
}

int cuLaunchCooperativeKernel(const void *kernel) {
  return call(__func__, Needs::kContext, [&] { return refuse_launch(kCuda, kernel); });
}

}  // extern "C"

PTRKIND_PER_THREAD_FORM(cuLaunchKernel, _ptsz)
PTRKIND_PER_THREAD_FORM(cuLaunchKernelEx, _ptsz)
PTRKIND_PER_THREAD_FORM(cuLaunchCooperativeKernel, _ptsz)

}  // namespace ptrkind::emulator::cuda
