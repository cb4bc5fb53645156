// The entry points that CUDA and HIP have alike. The including file is inside the vendor's
// namespace, and defines:
//   ENTRY(name)       the vendor's name for a function
//   ENTRY_V2(name)    the same, where CUDA's has a suffix
//   kDriver, kNeedsContext, kNeedsHandle, kNeedsNoDevice and kNeedsToDestroy
extern "C" {

int ENTRY(StreamCreateWithPriority)(Resource **out, unsigned flags, int priority) {
  return call(__func__, kNeedsContext,
              [&] { return create_stream(out, current_context(), flags, priority); });
}

int ENTRY_V2(StreamDestroy)(Resource *stream) {
  return call(
      __func__, kNeedsToDestroy, [&] { return destroy_stream(kDriver, stream); },
      Effect::kReleases);
}

int ENTRY(StreamGetFlags)(Resource *stream, unsigned *out) {
  return stream_call(__func__, stream,
                     [&](const Queue &queue) { return stream_flags(queue, out); });
}

int ENTRY(StreamGetPriority)(Resource *stream, int *out) {
  return call(__func__, kNeedsHandle, [&] { return stream_priority(kDriver, stream, out); });
}

int ENTRY(StreamQuery)(Resource *stream) {
  return stream_call(__func__, stream, query_stream, Effect::kPolls);
}

int ENTRY(StreamWaitEvent)(Resource *stream, Resource *event, unsigned /*flags*/) {
  return stream_call(__func__, stream,
                     [&](const Queue &queue) { return wait_for_event_on(queue, event); });
}

int ENTRY(StreamAddCallback)(Resource *stream, StreamCallback callback, void *data,
                             unsigned flags) {
  return stream_call(__func__, stream, [&](const Queue &queue) {
    return add_callback(queue, stream, callback, data, flags);
  });
}

int ENTRY(LaunchHostFunc)(Resource *stream, HostFunction function, void *data) {
  return stream_call(__func__, stream, [&](const Queue &queue) {
    return launch_host_function(queue, function, data);
  });
}

int ENTRY_V2(EventDestroy)(Resource *event) {
  return call(
      __func__, kNeedsToDestroy, [&] { return destroy_handle(kDriver, Type::kEvent, event); },
      Effect::kReleases);
}

int ENTRY(EventRecord)(Resource *event, Resource *stream) {
  return stream_call(__func__, stream,
                     [&](const Queue &queue) { return record_event(event, queue); });
}

int ENTRY(EventRecordWithFlags)(Resource *event, Resource *stream, unsigned /*flags*/) {
  return stream_call(__func__, stream,
                     [&](const Queue &queue) { return record_event(event, queue); });
}

int ENTRY(EventQuery)(Resource *event) {
  return call(__func__, kNeedsHandle, [&] { return query_event(kDriver, event); }, Effect::kPolls);
}

int ENTRY(EventSynchronize)(Resource *event) {
  return call(
      __func__, kNeedsHandle, [&] { return synchronize_event(kDriver, event); }, Effect::kReleases);
}

int ENTRY(EventElapsedTime)(float *out, Resource *start, Resource *end) {
  return call(__func__, kNeedsHandle, [&] { return elapsed_time(kDriver, out, start, end); });
}

int ENTRY_V2(StreamBeginCapture)(Resource *stream, int mode) {
  return stream_call(__func__, stream,
                     [&](const Queue &queue) { return begin_capture(queue, mode); });
}

int ENTRY(StreamEndCapture)(Resource *stream, Resource **graph) {
  return stream_call(__func__, stream,
                     [&](const Queue &queue) { return end_capture(queue, graph); });
}

int ENTRY(StreamIsCapturing)(Resource *stream, int *status) {
  return stream_call(__func__, stream,
                     [&](const Queue &queue) { return capture_status(queue, status); });
}

int ENTRY(ThreadExchangeStreamCaptureMode)(int *mode) {
  return call(__func__, kNeedsNoDevice, [&] { return exchange_capture_mode(kDriver, mode); });
}

int ENTRY(GraphInstantiateWithFlags)(Resource **out, Resource *graph, uint64_t /*flags*/) {
  return call(__func__, kNeedsHandle, [&] { return instantiate_graph(kDriver, out, graph); });
}

int ENTRY(GraphLaunch)(Resource *runnable, Resource *stream) {
  return stream_call(__func__, stream,
                     [&](const Queue &queue) { return launch_graph(runnable, queue); });
}

int ENTRY(GraphExecDestroy)(Resource *runnable) {
  return call(
      __func__, kNeedsToDestroy,
      [&] { return destroy_handle(kDriver, Type::kRunnableGraph, runnable); }, Effect::kReleases);
}

int ENTRY(GraphDestroy)(Resource *graph) {
  return call(
      __func__, kNeedsToDestroy, [&] { return destroy_handle(kDriver, Type::kGraph, graph); },
      Effect::kReleases);
}

int ENTRY(IpcGetMemHandle)(IpcHandle *out, void *ptr) {
  return call(__func__, kNeedsContext, [&] { return export_memory(kDriver, out, ptr); });
}

int ENTRY_V2(IpcOpenMemHandle)(void **out, IpcHandle handle, unsigned /*flags*/) {
  return call(__func__, kNeedsContext, [&] { return open_memory(current_context(), out, handle); });
}

int ENTRY(IpcCloseMemHandle)(void *ptr) {
  return call(
      __func__, kNeedsHandle, [&] { return close_imported(kDriver, ptr); }, Effect::kReleases);
}

int ENTRY(IpcGetEventHandle)(IpcHandle *out, Resource *event) {
  return call(__func__, kNeedsHandle, [&] { return export_event(kDriver, out, event); });
}

int ENTRY(IpcOpenEventHandle)(Resource **out, IpcHandle handle) {
  return call(__func__, kNeedsContext, [&] { return open_event(current_context(), out, handle); });
}

int ENTRY(MemExportToShareableHandle)(int *out, Resource *physical, int handle_type,
                                      uint64_t /*flags*/) {
  return call(__func__, kNeedsHandle,
              [&] { return export_descriptor(kDriver, out, physical, handle_type); });
}

int ENTRY(MemImportFromShareableHandle)(Resource **out, intptr_t descriptor, int handle_type) {
  return call(__func__, kNeedsHandle,
              [&] { return import_descriptor(kDriver, out, descriptor, handle_type); });
}

int ENTRY_V2(MemGetInfo)(size_t *free, size_t *total) {
  return call(__func__, kNeedsContext,
              [&] { return memory_info(*current_context(), free, total); });
}

int ENTRY(MemAdvise)(const void *ptr, size_t size, int /*advice*/, int /*ordinal*/) {
  return call(__func__, kNeedsContext, [&] { return advise(kDriver, ptr, size); });
}

int ENTRY(StreamAttachMemAsync)(Resource *stream, const void *ptr, size_t size,
                                unsigned /*flags*/) {
  return stream_call(__func__, stream,
                     [&](const Queue & /*queue*/) { return advise(kDriver, ptr, size); });
}

int ENTRY(DeviceGetMemPool)(Resource **out, int ordinal) {
  return call(__func__, kNeedsNoDevice, [&] { return default_pool(kDriver, out, ordinal); });
}

int ENTRY(MemPoolSetAttribute)(Resource *pool, int attribute, const void *value) {
  return call(__func__, kNeedsHandle,
              [&] { return set_pool_attribute(kDriver, pool, attribute, value); });
}

int ENTRY(MemPoolGetAttribute)(Resource *pool, int attribute, void *out) {
  return call(__func__, kNeedsHandle,
              [&] { return get_pool_attribute(kDriver, pool, attribute, out); });
}

int ENTRY(DeviceGetByPCIBusId)(int *out, const char *address) {
  return call(__func__, kNeedsNoDevice,
              [&] { return device_by_pci_address(kDriver, out, address); });
}

int ENTRY(ModuleGetFunction)(const void **out, Resource *module, const char *name) {
  return call(__func__, kNeedsContext, [&] { return module_function(kDriver, out, module, name); });
}

}  // extern "C"
