// What the entry points of the emulated libcuda share. A CUdeviceptr is a void * here, and a
// handle a Resource *: both travel in the same register as the real type.
#pragma once

#include "testing/emulator/core/streams.hpp"

// clang-format off
#define PTRKIND_EMULATOR_CUDA_CONSTANTS(X) \
  X(kStubLibrary,            CUDA_ERROR_STUB_LIBRARY, 34) \
  X(kRegisterReadOnly,       CU_MEMHOSTREGISTER_READ_ONLY, 8) \
  X(kTypeHost,               CU_MEMORYTYPE_HOST, 1) \
  X(kTypeDevice,             CU_MEMORYTYPE_DEVICE, 2) \
  X(kTypeArray,              CU_MEMORYTYPE_ARRAY, 3) \
  X(kTypeUnified,            CU_MEMORYTYPE_UNIFIED, 4) \
  X(kAttrLegacyIpc,          CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE, 10) \
  X(kAttrHandleTypes,        CU_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES, 14) \
  X(kAttrRdmaCapable,        CU_POINTER_ATTRIBUTE_IS_GPU_DIRECT_RDMA_CAPABLE, 15) \
  X(kAttrAccessFlags,        CU_POINTER_ATTRIBUTE_ACCESS_FLAGS, 16) \
  X(kAttrMappingSize,        CU_POINTER_ATTRIBUTE_MAPPING_SIZE, 18) \
  X(kAttrMappingBase,        CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR, 19) \
  X(kAttrBlockId,            CU_POINTER_ATTRIBUTE_MEMORY_BLOCK_ID, 20) \
  X(kLookUpPerThread,        CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM, 2) \
  X(kPeerAccess,             CU_DEVICE_P2P_ATTRIBUTE_ACCESS_SUPPORTED, 2) \
  X(kPeerNativeAtomics,      CU_DEVICE_P2P_ATTRIBUTE_NATIVE_ATOMIC_SUPPORTED, 3)
// clang-format on

namespace ptrkind::emulator::cuda {

using namespace cuda_like;

PTRKIND_EMULATOR_CUDA_CONSTANTS(PTRKIND_EMULATOR_CONSTANT)

struct CopySide {
  size_t x;
  size_t y;
  int type;
  uintptr_t host;
  uintptr_t device;
  void *array;
  size_t pitch;
};

struct RectangleCopy {  // CUDA_MEMCPY2D
  CopySide src;
  CopySide dst;
  size_t width;
  size_t height;
};

struct ProcessorShare {  // CUdevResource
  int type;
  char reserved[92];
  unsigned count;
  unsigned smallest_share;
  unsigned alignment;
  char unused[36];
};

struct ContextState {
  unsigned flags = 0;
  bool is_reset = false;  // a primary context then stays inactive until it is retained again
};

inline Resource *primary_context(int device) { return builtin(kCuda, Type::kContext, device); }

inline bool is_active(Resource *context) {
  return is_live(kCuda, Type::kContext, context) && !detail_of<ContextState>(context).is_reset;
}

// A green context is a view of a primary context, which owns the memory.
inline bool is_green(const Resource &context) { return context.context != nullptr; }
inline Resource *regular_context(Resource *context) {
  return is_green(*context) ? context->context : context;
}

Resource *retain_primary(int device);
int release_context(Resource *context);

// Each need includes the ones before it.
enum class Needs { kLibrary, kInitialization, kHealthyDevice, kContext };

// The error of a call that does not have what it needs, or 0.
int check(Needs needs);
int check_query();

// The top of the thread's stack, which may be null or destroyed unless check(kContext) passed.
inline Resource *current_context() { return cuda_context_stack().top(); }

template <typename Body>
int call(const char *function, Needs needs, Body body, Effect effect = Effect::kOrdinary) {
  return enter(kCuda, function, effect, [&]() -> int {
    const int error = check(needs);
    return error != 0 ? error : body();
  });
}

template <typename Body>
int releasing_call(const char *function, Needs needs, Body body) {
  return call(function, needs, body, Effect::kReleases);
}

// A stream that was created knows its context; the default streams need a current one.
template <typename Body>
int stream_call(const char *function, const Resource *stream, Body body,
                Effect effect = Effect::kOrdinary) {
  const auto on_queue = [&]() -> int {
    if (const int error = is_default_stream(stream) ? kSuccess : check_stream(kCuda, stream)) {
      return error;
    }
    const std::optional<Queue> queue = find_queue(kCuda, current_context(), stream);
    return queue ? body(*queue) : kInvalidHandle;
  };
  return call(function, is_default_stream(stream) ? Needs::kContext : Needs::kHealthyDevice,
              on_queue, effect);
}

}  // namespace ptrkind::emulator::cuda
