#pragma once

// The entry points of the driver that libcudart has under another name:
// X(the runtime's name, the driver's, what the runtime sets up first, parameters, arguments)
// clang-format off
#define PTRKIND_EMULATOR_CUDART_FORWARDS(X) \
  X(cudaDriverGetVersion, cuDriverGetVersion, kNothing, (int *out), (out)) \
  X(cudaGetDeviceCount, cuDeviceGetCount, kDriver, (int *out), (out)) \
  X(cudaDeviceGetAttribute, cuDeviceGetAttribute, kDriver, (int *out, int attribute, int device), (out, attribute, device)) \
  X(cudaDeviceGetPCIBusId, cuDeviceGetPCIBusId, kDriver, (char *out, int size, int device), (out, size, device)) \
  X(cudaDeviceGetByPCIBusId, cuDeviceGetByPCIBusId, kDriver, (int *out, const char *address), (out, address)) \
  X(cudaDeviceCanAccessPeer, cuDeviceCanAccessPeer, kDriver, (int *out, int device, int peer), (out, device, peer)) \
  X(cudaDeviceGetP2PAttribute, cuDeviceGetP2PAttribute, kDriver, (int *out, int attribute, int device, int peer), (out, attribute, device, peer)) \
  X(cudaDeviceGetDefaultMemPool, cuDeviceGetDefaultMemPool, kDriver, (Resource **out, int device), (out, device)) \
  X(cudaDeviceGetMemPool, cuDeviceGetMemPool, kDriver, (Resource **out, int device), (out, device)) \
  X(cudaThreadExchangeStreamCaptureMode, cuThreadExchangeStreamCaptureMode, kDriver, (int *mode), (mode)) \
  X(cudaDeviceSynchronize, cuCtxSynchronize, kContext, (), ()) \
  X(cudaGetDeviceFlags, cuCtxGetFlags, kContext, (unsigned *out), (out)) \
  X(cudaDeviceGetStreamPriorityRange, cuCtxGetStreamPriorityRange, kContext, (int *lowest, int *highest), (lowest, highest)) \
  X(cudaMemGetInfo, cuMemGetInfo_v2, kContext, (size_t *free, size_t *total), (free, total)) \
  X(cudaMallocManaged, cuMemAllocManaged, kContext, (void **out, size_t size, unsigned flags), (out, size, flags)) \
  X(cudaFree, cuMemFree_v2, kContext, (void *ptr), (ptr)) \
  X(cudaFreeHost, cuMemFreeHost, kContext, (void *ptr), (ptr)) \
  X(cudaHostRegister, cuMemHostRegister_v2, kContext, (void *ptr, size_t size, unsigned flags), (ptr, size, flags)) \
  X(cudaHostUnregister, cuMemHostUnregister, kContext, (void *ptr), (ptr)) \
  X(cudaHostGetDevicePointer, cuMemHostGetDevicePointer_v2, kContext, (void **out, void *ptr, unsigned flags), (out, ptr, flags)) \
  X(cudaHostGetFlags, cuMemHostGetFlags, kContext, (unsigned *out, void *ptr), (out, ptr)) \
  X(cudaMallocAsync, cuMemAllocAsync, kContext, (void **out, size_t size, Resource *stream), (out, size, stream)) \
  X(cudaMallocFromPoolAsync, cuMemAllocFromPoolAsync, kContext, (void **out, size_t size, Resource *pool, Resource *stream), (out, size, pool, stream)) \
  X(cudaFreeAsync, cuMemFreeAsync, kContext, (void *ptr, Resource *stream), (ptr, stream)) \
  X(cudaMemPoolCreate, cuMemPoolCreate, kContext, (Resource **out, const Properties *properties), (out, properties)) \
  X(cudaMemPoolDestroy, cuMemPoolDestroy, kContext, (Resource *pool), (pool)) \
  X(cudaMemPoolTrimTo, cuMemPoolTrimTo, kContext, (Resource *pool, size_t kept), (pool, kept)) \
  X(cudaMemPoolSetAccess, cuMemPoolSetAccess, kContext, (Resource *pool, const AccessDescription *list, size_t count), (pool, list, count)) \
  X(cudaMemPoolGetAccess, cuMemPoolGetAccess, kContext, (int *out, Resource *pool, const Location *location), (out, pool, location)) \
  X(cudaMemPoolSetAttribute, cuMemPoolSetAttribute, kContext, (Resource *pool, int attribute, const void *value), (pool, attribute, value)) \
  X(cudaMemPoolGetAttribute, cuMemPoolGetAttribute, kContext, (Resource *pool, int attribute, void *out), (pool, attribute, out)) \
  X(cudaMemset, cuMemsetD8_v2, kContext, (uintptr_t dst, uint8_t value, size_t size), (dst, value, size)) \
  X(cudaMemsetAsync, cuMemsetD8Async, kContext, (uintptr_t dst, uint8_t value, size_t size, Resource *stream), (dst, value, size, stream)) \
  X(cudaMemset2D, cuMemsetD2D8_v2, kContext, (uintptr_t dst, size_t pitch, uint8_t value, size_t width, size_t height), (dst, pitch, value, width, height)) \
  X(cudaMemset2DAsync, cuMemsetD2D8Async, kContext, (uintptr_t dst, size_t pitch, uint8_t value, size_t width, size_t height, Resource *stream), (dst, pitch, value, width, height, stream)) \
  X(cudaIpcGetMemHandle, cuIpcGetMemHandle, kContext, (IpcHandle *out, void *ptr), (out, ptr)) \
  X(cudaIpcOpenMemHandle, cuIpcOpenMemHandle_v2, kContext, (void **out, IpcHandle handle, unsigned flags), (out, handle, flags)) \
  X(cudaIpcCloseMemHandle, cuIpcCloseMemHandle, kContext, (void *ptr), (ptr)) \
  X(cudaIpcGetEventHandle, cuIpcGetEventHandle, kContext, (IpcHandle *out, Resource *event), (out, event)) \
  X(cudaIpcOpenEventHandle, cuIpcOpenEventHandle, kContext, (Resource **out, IpcHandle handle), (out, handle)) \
  X(cudaStreamCreateWithFlags, cuStreamCreate, kContext, (Resource **out, unsigned flags), (out, flags)) \
  X(cudaStreamCreateWithPriority, cuStreamCreateWithPriority, kContext, (Resource **out, unsigned flags, int priority), (out, flags, priority)) \
  X(cudaStreamDestroy, cuStreamDestroy_v2, kDriver, (Resource *stream), (stream)) \
  X(cudaStreamGetFlags, cuStreamGetFlags, kContext, (Resource *stream, unsigned *out), (stream, out)) \
  X(cudaStreamGetPriority, cuStreamGetPriority, kContext, (Resource *stream, int *out), (stream, out)) \
  X(cudaStreamGetId, cuStreamGetId, kContext, (Resource *stream, uint64_t *out), (stream, out)) \
  X(cudaStreamQuery, cuStreamQuery, kContext, (Resource *stream), (stream)) \
  X(cudaStreamSynchronize, cuStreamSynchronize, kContext, (Resource *stream), (stream)) \
  X(cudaStreamWaitEvent, cuStreamWaitEvent, kContext, (Resource *stream, Resource *event, unsigned flags), (stream, event, flags)) \
  X(cudaStreamAddCallback, cuStreamAddCallback, kContext, (Resource *stream, StreamCallback callback, void *data, unsigned flags), (stream, callback, data, flags)) \
  X(cudaStreamAttachMemAsync, cuStreamAttachMemAsync, kContext, (Resource *stream, const void *ptr, size_t size, unsigned flags), (stream, ptr, size, flags)) \
  X(cudaLaunchHostFunc, cuLaunchHostFunc, kContext, (Resource *stream, HostFunction function, void *data), (stream, function, data)) \
  X(cudaStreamBeginCapture, cuStreamBeginCapture_v2, kContext, (Resource *stream, int mode), (stream, mode)) \
  X(cudaStreamEndCapture, cuStreamEndCapture, kContext, (Resource *stream, Resource **graph), (stream, graph)) \
  X(cudaStreamIsCapturing, cuStreamIsCapturing, kContext, (Resource *stream, int *status), (stream, status)) \
  X(cudaGraphInstantiateWithFlags, cuGraphInstantiateWithFlags, kContext, (Resource **out, Resource *graph, uint64_t flags), (out, graph, flags)) \
  X(cudaGraphLaunch, cuGraphLaunch, kContext, (Resource *runnable, Resource *stream), (runnable, stream)) \
  X(cudaGraphExecDestroy, cuGraphExecDestroy, kDriver, (Resource *runnable), (runnable)) \
  X(cudaGraphDestroy, cuGraphDestroy, kDriver, (Resource *graph), (graph)) \
  X(cudaEventCreateWithFlags, cuEventCreate, kContext, (Resource **out, unsigned flags), (out, flags)) \
  X(cudaEventDestroy, cuEventDestroy_v2, kDriver, (Resource *event), (event)) \
  X(cudaEventRecord, cuEventRecord, kContext, (Resource *event, Resource *stream), (event, stream)) \
  X(cudaEventRecordWithFlags, cuEventRecordWithFlags, kContext, (Resource *event, Resource *stream, unsigned flags), (event, stream, flags)) \
  X(cudaEventQuery, cuEventQuery, kDriver, (Resource *event), (event)) \
  X(cudaEventSynchronize, cuEventSynchronize, kDriver, (Resource *event), (event)) \
  X(cudaEventElapsedTime, cuEventElapsedTime, kDriver, (float *out, Resource *start, Resource *end), (out, start, end))
// clang-format on
