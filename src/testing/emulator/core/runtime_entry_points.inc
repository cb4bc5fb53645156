// The entry points that CUDA's runtime and HIP have alike, and build on their other ones. The
// including file is inside the vendor's namespace and extern "C", and defines:
//   ENTRY(name)                    the vendor's name for a function
//   context_call(function, body)   runs body(context) under the lock
//   fail_with(error)               records the thread's last error, and returns it

int ENTRY(GetSymbolAddress)(uintptr_t *out, const void *symbol) {
  return context_call(__func__, [&](Resource *context) {
    const Allocation *variable = find_variable(context, symbol);
    return variable == nullptr ? kInvalidSymbol : put(out, variable->base);
  });
}

int ENTRY(GetSymbolSize)(size_t *out, const void *symbol) {
  return context_call(__func__, [&](Resource *context) {
    const Allocation *variable = find_variable(context, symbol);
    return variable == nullptr ? kInvalidSymbol : put(out, variable->size);
  });
}

static int locate(uintptr_t *out, const void *symbol, size_t size, size_t offset) {
  size_t whole = 0;
  if (const int error = ENTRY(GetSymbolSize)(&whole, symbol)) return error;
  if (offset > whole || size > whole - offset) return fail_with(kInvalidValue);
  const int result = ENTRY(GetSymbolAddress)(out, symbol);
  *out += offset;
  return result;
}

int ENTRY(MemcpyToSymbol)(const void *symbol, uintptr_t src, size_t size, size_t offset,
                          int direction) {
  uintptr_t dst = 0;
  const int error = locate(&dst, symbol, size, offset);
  return error != 0 ? error : ENTRY(Memcpy)(dst, src, size, direction);
}

int ENTRY(MemcpyToSymbolAsync)(const void *symbol, uintptr_t src, size_t size, size_t offset,
                               int direction, Resource *stream) {
  uintptr_t dst = 0;
  const int error = locate(&dst, symbol, size, offset);
  return error != 0 ? error : ENTRY(MemcpyAsync)(dst, src, size, direction, stream);
}

int ENTRY(MemcpyFromSymbol)(uintptr_t dst, const void *symbol, size_t size, size_t offset,
                            int direction) {
  uintptr_t src = 0;
  const int error = locate(&src, symbol, size, offset);
  return error != 0 ? error : ENTRY(Memcpy)(dst, src, size, direction);
}

int ENTRY(MemcpyFromSymbolAsync)(uintptr_t dst, const void *symbol, size_t size, size_t offset,
                                 int direction, Resource *stream) {
  uintptr_t src = 0;
  const int error = locate(&src, symbol, size, offset);
  return error != 0 ? error : ENTRY(MemcpyAsync)(dst, src, size, direction, stream);
}

int ENTRY(Malloc3D)(PitchedPointer *out, Triple extent) {
  size_t rows = 0;
  if (out == nullptr || __builtin_mul_overflow(extent.y, extent.z, &rows))
    return fail_with(kInvalidValue);
  void *memory = nullptr;
  size_t pitch = 0;
  const int result = ENTRY(MallocPitch)(&memory, &pitch, extent.x, rows);
  *out = {to_address(memory), pitch, extent.x, extent.y};
  return result;
}

// Without a stream, it blocks.
static int copy_box(const BoxCopy *box, Resource *const *stream) {
  if (box == nullptr || box->src.array != nullptr || box->dst.array != nullptr)
    return fail_with(kInvalidValue);
  const auto &[src, dst, extent, direction] = *box;
  int result = kSuccess;
  for (size_t z = 0; z < extent.z && result == kSuccess; ++z) {
    result = stream == nullptr
                 ? ENTRY(Memcpy2D)(dst.slice(z), dst.memory.pitch, src.slice(z), src.memory.pitch,
                                   extent.x, extent.y, direction)
                 : ENTRY(Memcpy2DAsync)(dst.slice(z), dst.memory.pitch, src.slice(z),
                                        src.memory.pitch, extent.x, extent.y, direction, *stream);
  }
  return result;
}

int ENTRY(Memcpy3D)(const BoxCopy *box) { return copy_box(box, nullptr); }
int ENTRY(Memcpy3DAsync)(const BoxCopy *box, Resource *stream) { return copy_box(box, &stream); }

// The parameters after the first are not read.
int ENTRY(LaunchKernel)(const void *kernel) {
  return context_call(__func__,
                      [&](Resource *context) { return refuse_launch(context->driver, kernel); });
}

int ENTRY(LaunchCooperativeKernel)(const void *kernel) { return ENTRY(LaunchKernel)(kernel); }
