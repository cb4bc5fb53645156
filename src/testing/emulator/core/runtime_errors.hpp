// The names and texts of errors in CUDA's runtime and in HIP.
#pragma once

#include "testing/emulator/core/process.hpp"

// clang-format off
#define PTRKIND_EMULATOR_RUNTIME_ERRORS(X) \
  X(1, cudaErrorInvalidValue, hipErrorInvalidValue, "invalid argument") \
  X(2, cudaErrorMemoryAllocation, hipErrorOutOfMemory, "out of memory") \
  X(3, cudaErrorInitializationError, hipErrorNotInitialized, "initialization error") \
  X(4, cudaErrorCudartUnloading, hipErrorDeinitialized, "the driver is shutting down") \
  X(13, cudaErrorInvalidSymbol, hipErrorInvalidSymbol, "no such device variable") \
  X(17, cudaErrorInvalidDevicePointer, hipErrorInvalidDevicePointer, "invalid device pointer") \
  X(21, cudaErrorInvalidMemcpyDirection, hipErrorInvalidMemcpyDirection, "invalid direction of copy") \
  X(100, cudaErrorNoDevice, hipErrorNoDevice, "no device") \
  X(101, cudaErrorInvalidDevice, hipErrorInvalidDevice, "invalid device ordinal") \
  X(201, cudaErrorDeviceUninitialized, hipErrorInvalidContext, "invalid context") \
  X(217, cudaErrorPeerAccessUnsupported, hipErrorPeerAccessUnsupported, "the devices cannot reach each other") \
  X(400, cudaErrorInvalidResourceHandle, hipErrorInvalidHandle, "invalid handle") \
  X(401, cudaErrorIllegalState, hipErrorIllegalState, "not possible in this state") \
  X(500, cudaErrorSymbolNotFound, hipErrorNotFound, "not found") \
  X(600, cudaErrorNotReady, hipErrorNotReady, "not ready") \
  X(700, cudaErrorIllegalAddress, hipErrorIllegalAddress, "illegal memory access") \
  X(704, cudaErrorPeerAccessAlreadyEnabled, hipErrorPeerAccessAlreadyEnabled, "peer access is already enabled") \
  X(705, cudaErrorPeerAccessNotEnabled, hipErrorPeerAccessNotEnabled, "peer access is not enabled") \
  X(709, cudaErrorContextIsDestroyed, hipErrorContextIsDestroyed, "the context is destroyed") \
  X(712, cudaErrorHostMemoryAlreadyRegistered, hipErrorHostMemoryAlreadyRegistered, "the memory is already registered") \
  X(713, cudaErrorHostMemoryNotRegistered, hipErrorHostMemoryNotRegistered, "the memory is not registered") \
  X(801, cudaErrorNotSupported, hipErrorNotSupported, "not supported by the ptrkind emulator") \
  X(900, cudaErrorStreamCaptureUnsupported, hipErrorStreamCaptureUnsupported, "not permitted during a stream capture") \
  X(901, cudaErrorStreamCaptureInvalidated, hipErrorStreamCaptureInvalidated, "an earlier error invalidated the capture") \
  X(902, cudaErrorStreamCaptureMerge, hipErrorStreamCaptureMerge, "this would merge two captures") \
  X(903, cudaErrorStreamCaptureUnmatched, hipErrorStreamCaptureUnmatched, "the capture did not begin on this stream") \
  X(904, cudaErrorStreamCaptureUnjoined, hipErrorStreamCaptureUnjoined, "a stream of the capture was not joined") \
  X(905, cudaErrorStreamCaptureIsolation, hipErrorStreamCaptureIsolation, "a capture cannot wait for outside work") \
  X(906, cudaErrorStreamCaptureImplicit, hipErrorStreamCaptureImplicit, "the legacy stream would depend on a capture") \
  X(907, cudaErrorCapturedEvent, hipErrorCapturedEvent, "the event was last recorded in a capture") \
  X(908, cudaErrorStreamCaptureWrongThread, hipErrorStreamCaptureWrongThread, "the capture began on another thread") \
  X(0, cudaSuccess, hipSuccess, "no error")
// clang-format on

namespace ptrkind::emulator::cuda_like {

constexpr int kInvalidSymbol = 13;
constexpr int kInvalidDirection = 21;
constexpr int kInferDirection = 4;  // the last of the directions of a copy

struct ErrorText {
  const char *name;
  const char *text;
};

inline ErrorText describe_error(Driver driver, int code) {
  const bool cuda = driver == kCuda;
  if (cuda && code == 34) return {"cudaErrorStubLibrary", "the driver is a stub library"};
  if (cuda && code == 800) return {"cudaErrorNotPermitted", "not permitted in a callback"};
#define PTRKIND_DESCRIBE(value, cuda_name, hip_name, text) \
  if (code == (value)) return {cuda ? #cuda_name : #hip_name, text};
  PTRKIND_EMULATOR_RUNTIME_ERRORS(PTRKIND_DESCRIBE)
#undef PTRKIND_DESCRIBE
  return {cuda ? "cudaErrorUnknown" : "hipErrorUnknown", "unknown error"};
}

}  // namespace ptrkind::emulator::cuda_like
