#include <atomic>

#include "cuda/transfer_abi.hpp"
#include "os/base.hpp"
#include "transfer_backend.hpp"

namespace ptrkind::transfer::cuda {
namespace {

struct Api {
  void *library = nullptr;
  PTRKIND_CUDA_TRANSFER_REQUIRED(PTRKIND_DECLARE_POINTER)
  PTRKIND_CUDA_TRANSFER_OPTIONAL(PTRKIND_DECLARE_POINTER)
  PTRKIND_CUDA_TRANSFER_RENAMED(PTRKIND_DECLARE_POINTER)

  static bool find(Api &api, const ptrkind_backend_info & /*info*/) {
    void *library = api.library;
    bool complete = true;
    PTRKIND_CUDA_TRANSFER_REQUIRED(PTRKIND_FIND_REQUIRED)
    PTRKIND_CUDA_TRANSFER_OPTIONAL(PTRKIND_FIND_OPTIONAL)
    PTRKIND_CUDA_TRANSFER_RENAMED(PTRKIND_FIND_OPTIONAL)
    return complete;
  }
};

Binding<Api> binding;
std::atomic<uint64_t> kept_primaries{0};  // bit n: we hold a reference to device n's

Outcome bind() { return bind_once(binding, PTRKIND_BACKEND_CUDA, &ptrkind_backend_info::library); }
const Api &api() { return *binding.get(); }
Outcome check(int code) { return outcome_of(code, kOutOfMemory); }

// The first reference is kept, or each copy would create and destroy a context. Later calls still
// retain, because that revives a context that the application has reset.
bool keeps_reference(int32_t ordinal) {
  if (ordinal >= kMaxPeers) return false;
  const uint64_t bit = uint64_t{1} << ordinal;
  return (kept_primaries.load() & bit) == 0 && (kept_primaries.fetch_or(bit) & bit) == 0;
}

template <class Work>
Outcome in_context(void *context, const Work &work) {
  if (const int code = api().cuCtxPushCurrent_v2(context)) return check(code);
  const Outcome outcome = work(context);
  return first_failure(outcome, check(api().cuCtxPopCurrent_v2(&context)));
}

// Runs `work` in the site's context; else in the thread's, if that is on the site's device; else in
// the device's primary context.
template <class Work>
Outcome at_site(const Site &site, const Work &work) {
  if (const Outcome bound = bind(); bound.failed()) return bound;
  if (site.context != nullptr) return in_context(site.context, work);

  int device = 0;
  void *context = nullptr;
  if (const int code = api().cuDeviceGet(&device, site.device)) return check(code);
  if (const int code = api().cuCtxGetCurrent(&context)) return check(code);
  if (context != nullptr) {
    int current_device = 0;
    if (const int code = api().cuCtxGetDevice(&current_device)) return check(code);
    if (current_device == device) return work(context);
  }

  if (const int code = api().cuDevicePrimaryCtxRetain(&context, device)) return check(code);
  const bool kept = keeps_reference(site.device);
  const Outcome outcome = in_context(context, work);
  return kept ? outcome : first_failure(outcome, check(api().cuDevicePrimaryCtxRelease_v2(device)));
}

// cuMemcpy returns early from device to device, and from pageable memory to a device.
Outcome then_synchronize(int code) {
  return check(code != 0 ? code : api().cuStreamSynchronize(nullptr));
}

// Memory that the driver does not know leaves `out` null.
Outcome read_handle(int attribute, const void *ptr, void *&out) {
  void *slot = static_cast<void *>(&out);
  const int code = api().cuPointerGetAttributes(1, &attribute, &slot, os::address_of(ptr));
  return code == kInvalidValue ? Outcome{} : check(code);
}

Outcome copy(const Site &site, void *dst, const void *src, size_t size) {
  return at_site(site, [&](void *) {
    return then_synchronize(api().cuMemcpy(os::address_of(dst), os::address_of(src), size));
  });
}

Outcome unpin(const Site & /*site*/, void *ptr) {
  // A registration ends with its context, so only the driver knows whether that still exists.
  void *context = nullptr;
  const Outcome found = read_handle(kPointerContext, ptr, context);
  if (found.failed() || context == nullptr) return found;
  return in_context(context, [&](void *) { return check(api().cuMemHostUnregister(ptr)); });
}

Outcome pin(Site &site, void *ptr, size_t size, bool &pinned) {
  return at_site(site, [&](void *) {
    const int code = api().cuMemHostRegister_v2(ptr, size, kRegisterPortable);
    pinned = code == 0;
    return code == kNotSupported ? Outcome{PTRKIND_ERROR_UNSUPPORTED} : check(code);
  });
}

Outcome allocate(Site &site, size_t size, void *&out) {
  return at_site(site, [&](void *context) {
    Address address = 0;
    if (const int code = api().cuMemAlloc_v2(&address, size)) return check(code);
    site.context = context;
    out = os::pointer_to(address);
    return Outcome{};
  });
}

Outcome release(const Site &site, void *ptr) {
  bool tried = false;
  const auto free_it = [&](void *) {
    tried = true;
    return check(api().cuMemFree_v2(os::address_of(ptr)));
  };
  const Outcome outcome = at_site(site, free_it);
  // The caller gets no second chance, and the driver finds the context from the address.
  return tried ? outcome : first_failure(outcome, free_it(nullptr));
}

Outcome prefetch(const Site &site, const void *ptr, size_t size, Towards towards) {
  ptrkind_device_info device;
  const ptrkind_status status = ptrkind_query_device(site.backend, site.device, &device);
  if (status != PTRKIND_OK || (device.capabilities & PTRKIND_CAP_CONCURRENT_MANAGED) == 0) {
    return {status};
  }
  return at_site(site, [&](void *) {
    if (api().cuMemPrefetchAsync == nullptr) return Outcome{};
    const int target = towards == Towards::host ? kCpuDevice : site.device;
    return then_synchronize(api().cuMemPrefetchAsync(os::address_of(ptr), size, target, nullptr));
  });
}

// Pools and virtual memory grant access to a device, not to a context.
Outcome read_access(ptrkind_origin origin, int32_t ordinal, const void *ptr, bool &granted) {
  Location location{kLocationDevice, ordinal};
  if (origin == PTRKIND_ORIGIN_VIRTUAL) {
    if (api().cuMemGetAccess == nullptr) return {PTRKIND_ERROR_MISSING_SYMBOL};
    uint64_t flags = 0;
    const int code = api().cuMemGetAccess(&flags, &location, os::address_of(ptr));
    granted = code == 0 && flags == kAccessReadWrite;
    return check(code);
  }
  if (api().cuMemPoolGetAccess == nullptr) return {PTRKIND_ERROR_MISSING_SYMBOL};
  void *pool = nullptr;
  if (const Outcome found = read_handle(kPointerPool, ptr, pool); found.failed()) return found;
  int flags = 0;
  const int code = api().cuMemPoolGetAccess(&flags, pool, &location);
  granted = code == 0 && flags == kAccessReadWrite;
  return check(code);
}

Outcome find_address(const ptrkind_device_info &device, const ptrkind_allocation &allocation,
                     const void *ptr, void *&out) {
  if (const Outcome bound = bind(); bound.failed()) return bound;
  if (allocation.attr.kind == PTRKIND_KIND_MANAGED) {
    if ((device.capabilities & PTRKIND_CAP_MANAGED) != 0) out = mutable_pointer(ptr);
    return {};
  }
  if (allocation.origin == PTRKIND_ORIGIN_VIRTUAL || allocation.origin == PTRKIND_ORIGIN_POOL) {
    bool granted = false;
    const Outcome outcome = read_access(allocation.origin, device.ordinal, ptr, granted);
    if (granted) out = mutable_pointer(ptr);
    return outcome;
  }
  return at_site({PTRKIND_BACKEND_CUDA, device.ordinal}, [&](void *) {
    Address address = 0;
    const int code =
        api().cuPointerGetAttribute(&address, kPointerDeviceAddress, os::address_of(ptr));
    if (code == 0) out = os::pointer_to(address);
    return code == kInvalidValue ? Outcome{} : check(code);
  });
}

}  // namespace

extern const Operations kOperations = {copy,     pin,          unpin,   allocate, release,
                                       prefetch, find_address, nullptr, nullptr};

}  // namespace ptrkind::transfer::cuda
