// Which backends the transfer library is built with.
#include "transfer_backend.hpp"

namespace ptrkind::transfer {

namespace cuda {
extern const Operations kOperations;
}
namespace hip {
extern const Operations kOperations;
}
namespace ze {
extern const Operations kOperations;
}

const Operations *operations_of(ptrkind_backend backend) {
  switch (backend) {
#if PTRKIND_WITH_CUDA
    case PTRKIND_BACKEND_CUDA: return &cuda::kOperations;
#endif
#if PTRKIND_WITH_HIP
    case PTRKIND_BACKEND_HIP: return &hip::kOperations;
#endif
#if PTRKIND_WITH_ZE
    case PTRKIND_BACKEND_ZE: return &ze::kOperations;
#endif
    default: return nullptr;
  }
}

}  // namespace ptrkind::transfer
