// The list of vendors: the one place that knows which backends are built.
#include "backend.hpp"
#include "cuda/cuda.hpp"
#include "hip/hip.hpp"
#include "ze/ze.hpp"

namespace ptrkind {

const Vendor kVendors[kVendorCount] = {
    {PTRKIND_BACKEND_CUDA, cuda::recognize, "libcuda.so.1",
#if PTRKIND_WITH_CUDA
     &cuda::kBackend
#else
     nullptr
#endif
    },
    {PTRKIND_BACKEND_HIP, hip::recognize, "libhsa-runtime64.so.1",
#if PTRKIND_WITH_HIP
     &hip::kBackend
#else
     nullptr
#endif
    },
    {PTRKIND_BACKEND_ZE, ze::recognize, "libze_loader.so.1",
#if PTRKIND_WITH_ZE
     &ze::kBackend
#else
     nullptr
#endif
    }};

#if PTRKIND_WITH_ZE
const ContextOps *const kZeContextOps = &ze::kContextOps;
#else
const ContextOps *const kZeContextOps = nullptr;
#endif

}  // namespace ptrkind
