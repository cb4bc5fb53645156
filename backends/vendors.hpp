// The list of vendors: the one place that knows which backends are built.
#pragma once

#include "backend.hpp"
#include "cuda/cuda.hpp"
#include "hip/hip.hpp"
#include "ze/ze.hpp"

namespace ptrkind {

// In the order of their ids. Known at compile time, so that queries call the backends directly.
constexpr size_t kVendorCount = 3;
inline constexpr Vendor kVendors[kVendorCount] = {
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

inline const Vendor *find_vendor(ptrkind_backend id) {
  return id >= 1 && id <= kVendorCount ? &kVendors[id - 1] : nullptr;
}

}  // namespace ptrkind
