// HIP does the work where it can. HSA does it where HIP is absent, or where a HIP call would erase
// the application's pending error.
#include <algorithm>
#include <cstdlib>

#include "hip/transfer_abi.hpp"
#include "os/base.hpp"
#include "transfer_backend.hpp"

namespace ptrkind::transfer::hip {
namespace {

struct HipApi {
  void *library = nullptr;
  bool success_keeps_error = false;
  PTRKIND_HIP_TRANSFER_REQUIRED(PTRKIND_DECLARE_POINTER)

  static bool find(HipApi &api, const ptrkind_backend_info &info) {
    void *library = api.library;
    bool complete = true;
    PTRKIND_HIP_TRANSFER_REQUIRED(PTRKIND_FIND_REQUIRED)
    api.success_keeps_error = info.version_major >= 7;
    return complete;
  }
};

struct HsaApi {
  void *library = nullptr;
  PTRKIND_HSA_TRANSFER_REQUIRED(PTRKIND_DECLARE_POINTER)
  PTRKIND_HSA_TRANSFER_OPTIONAL(PTRKIND_DECLARE_POINTER)

  static bool find(HsaApi &api, const ptrkind_backend_info & /*info*/) {
    void *library = api.library;
    bool complete = true;
    PTRKIND_HSA_TRANSFER_REQUIRED(PTRKIND_FIND_REQUIRED)
    PTRKIND_HSA_TRANSFER_OPTIONAL(PTRKIND_FIND_OPTIONAL)
    return complete;
  }
};

Binding<HipApi> hip_binding;
Binding<HsaApi> hsa_binding;

// ROCm has no contexts. A site's context records that HSA, not HIP, made a pin or an allocation.
char made_by_hsa;

Outcome bind_hsa() {
  return bind_once(hsa_binding, PTRKIND_BACKEND_HIP, &ptrkind_backend_info::base_library);
}

const HipApi &hip() { return *hip_binding.get(); }
const HsaApi &hsa() { return *hsa_binding.get(); }
Outcome check_hip(int code) { return outcome_of(code, kOutOfMemory); }
Outcome check_hsa(int code) { return outcome_of(code, kOutOfResources); }

Handle agent_of(const ptrkind_device_info &device) {
  return {os::address_of(device.device_handle)};
}

// Runs `work`, then takes back any error that it planted.
template <class Work>
Outcome without_trace(int pending, const Work &work) {
  const int code = work();
  if (code != 0 && pending == 0) hip().hipGetLastError();
  return check_hip(code);
}

template <class Work>
int on_device(int32_t device, const Work &work) {
  int current = 0;
  if (const int code = hip().hipGetDevice(&current)) return code;
  if (current == device) return work();
  if (const int code = hip().hipSetDevice(device)) return code;
  const int code = work();
  const int restored = hip().hipSetDevice(current);
  // The application's next kernel would run on the wrong GPU, which is worth a second try.
  if (restored != 0) hip().hipSetDevice(current);
  return code != 0 ? code : restored;
}

template <class HipWork, class HsaWork>
Outcome at_site(const Site &site, const HipWork &with_hip, const HsaWork &with_hsa) {
  if (const Outcome bound = bind_hsa(); bound.failed()) return bound;
  // A GPU that HIP_VISIBLE_DEVICES hides has no ordinal.
  if (site.context == &made_by_hsa || site.device < 0) return with_hsa();
  const Outcome bound = bind_once(hip_binding, PTRKIND_BACKEND_HIP, &ptrkind_backend_info::library);
  if (bound.status == PTRKIND_ERROR_UNAVAILABLE) return with_hsa();
  if (bound.failed()) return bound;
  const int pending = hip().hipPeekAtLastError();
  if (pending != 0 && !hip().success_keeps_error) return with_hsa();
  return without_trace(pending, [&] { return on_device(site.device, with_hip); });
}

// hipMemcpy returns early from device to device.
int then_synchronize(int code) { return code != 0 ? code : hip().hipStreamSynchronize(nullptr); }

// Each layer takes memory that it does not know for the host's, and would use memcpy on it.
struct Known {
  bool to_hip = true;
  bool to_hsa = true;
};

Outcome look_up(const void *ptr, bool ask_hip, Known &known) {
  PointerInfo info{};
  info.size = sizeof info;
  const int code = hsa().hsa_amd_pointer_info(ptr, &info, nullptr, nullptr, nullptr);
  if (code != 0 || info.bytes == 0 || info.owner.handle == 0 || info.type == kTypeLocked) {
    return check_hsa(code);
  }
  // Before ROCm 7.2, HSA describes the reservation and not the mapping.
  known.to_hsa &= info.type != kTypeUnknown && info.type != kTypeReserved;
  void *base = nullptr;
  size_t size = 0;
  known.to_hip &= ask_hip && hip().hipMemGetAddressRange(&base, &size, mutable_pointer(ptr)) == 0;
  return {};
}

Outcome copy(const Site &site, void *dst, const void *src, size_t size) {
  Known known;
  Outcome looked_up;
  const auto look_up_both = [&](bool ask_hip) {
    looked_up = first_failure(look_up(dst, ask_hip, known), look_up(src, ask_hip, known));
    return !looked_up.failed();
  };
  const auto with_hsa = [&]() -> Outcome {
    if (!look_up_both(false)) return looked_up;
    if (!known.to_hsa) return {PTRKIND_ERROR_UNSUPPORTED};
    return check_hsa(hsa().hsa_memory_copy(dst, src, size));
  };
  bool hip_declined = false;
  const auto with_hip = [&] {
    hip_declined = !look_up_both(true) || !known.to_hip;
    return hip_declined ? kNotSupported
                        : then_synchronize(hip().hipMemcpy(dst, src, size, kInferDirection));
  };
  const Outcome outcome = at_site(site, with_hip, with_hsa);
  return !hip_declined ? outcome : looked_up.failed() ? looked_up : with_hsa();
}

// An earlier try may have taken effect although it failed.
Outcome unlock_with_hsa(void *ptr) {
  PointerInfo info{};
  info.size = sizeof info;
  const int code = hsa().hsa_amd_pointer_info(ptr, &info, nullptr, nullptr, nullptr);
  return check_hsa(code == 0 && info.type == kTypeLocked ? hsa().hsa_amd_memory_unlock(ptr) : code);
}

Outcome unpin(const Site &site, void *ptr) {
  if (site.context == &made_by_hsa) return unlock_with_hsa(ptr);
  const Outcome outcome =
      without_trace(hip().hipPeekAtLastError(), [&] { return hip().hipHostUnregister(ptr); });
  return outcome.vendor_code == kNotRegistered ? Outcome{} : outcome;  // after a device reset
}

Outcome pin(Site &site, void *ptr, size_t size, bool &pinned) {
  const Outcome outcome = at_site(
      site,
      [&] {
        const int code = hip().hipHostRegister(ptr, size, kRegisterPortable);
        pinned = code == 0;
        return code;
      },
      [&] {
        site.context = &made_by_hsa;
        void *device_address = nullptr;
        const int code = hsa().hsa_amd_memory_lock(ptr, size, nullptr, 0, &device_address);
        pinned = code == 0;
        return check_hsa(code);
      });
  return outcome.vendor_code == kNotSupported ? Outcome{PTRKIND_ERROR_UNSUPPORTED} : outcome;
}

// A GPU's first global pool is its ordinary memory.
int take_global_pool(Handle pool, void *out) {
  int segment = -1;
  if (const int code = hsa().hsa_amd_memory_pool_get_info(pool, kPoolSegment, &segment))
    return code;
  if (segment != kSegmentGlobal) return 0;
  *static_cast<Handle *>(out) = pool;
  return kStopIterating;
}

Outcome allocate_with_hsa(Site &site, size_t size, void *&out) {
  ptrkind_device_info device;
  const ptrkind_status status = ptrkind_query_device(site.backend, site.device, &device);
  if (status != PTRKIND_OK) return {status};
  Handle pool{};
  const int code =
      hsa().hsa_amd_agent_iterate_memory_pools(agent_of(device), take_global_pool, &pool);
  if (pool.handle == 0) return code == 0 ? Outcome{PTRKIND_ERROR_UNSUPPORTED} : check_hsa(code);
  site.context = &made_by_hsa;
  return check_hsa(hsa().hsa_amd_memory_pool_allocate(pool, size, 0, &out));
}

Outcome allocate(Site &site, size_t size, void *&out) {
  return at_site(
      site, [&] { return hip().hipMalloc(&out, size); },
      [&] { return allocate_with_hsa(site, size, out); });
}

Outcome release(const Site &site, void *ptr) {
  if (site.context == &made_by_hsa) return check_hsa(hsa().hsa_amd_memory_pool_free(ptr));
  return without_trace(hip().hipPeekAtLastError(), [&] { return hip().hipFree(ptr); });
}

Outcome prefetch(const Site &site, const void *ptr, size_t size, Towards towards) {
  const int target = towards == Towards::host ? kCpuDevice : site.device;
  return at_site(
      site, [&] { return then_synchronize(hip().hipMemPrefetchAsync(ptr, size, target, nullptr)); },
      [] { return Outcome{}; });
}

Outcome find_address(const ptrkind_device_info &device, const ptrkind_allocation &allocation,
                     const void *ptr, void *&out) {
  if (const Outcome bound = bind_hsa(); bound.failed()) return bound;
  const Handle agent = agent_of(device);
  if (allocation.attr.kind == PTRKIND_KIND_MANAGED) {
    out = mutable_pointer(ptr);
    return {};
  }
  // A pool is known as one only where it is made of mappings.
  const bool is_mapping =
      allocation.origin == PTRKIND_ORIGIN_VIRTUAL || allocation.origin == PTRKIND_ORIGIN_POOL;
  if (is_mapping && hsa().hsa_amd_vmem_get_access != nullptr) {
    int access = 0;
    const int code = hsa().hsa_amd_vmem_get_access(mutable_pointer(ptr), &access, agent);
    if (code == 0 && access == kPermissionReadWrite) out = mutable_pointer(ptr);
    return check_hsa(code);
  }

  // Enabling peer access adds the peer to the agents of every allocation.
  PointerInfo info{};
  info.size = sizeof info;
  uint32_t count = 0;
  Handle *agents = nullptr;
  const int code = hsa().hsa_amd_pointer_info(ptr, &info, malloc, &count, &agents);
  const bool listed =
      code == 0 && agents != nullptr &&
      std::any_of(agents, agents + count, [&](Handle each) { return each.handle == agent.handle; });
  free(agents);
  if (!listed) return check_hsa(code);
  const uintptr_t offset = os::address_of(ptr) - os::address_of(info.host_base);
  const bool has_alias = info.type == kTypeLocked && offset < info.bytes;
  out = has_alias ? static_cast<char *>(info.agent_base) + offset : mutable_pointer(ptr);
  return {};
}

}  // namespace

extern const Operations kOperations = {copy,     pin,          unpin,   allocate, release,
                                       prefetch, find_address, nullptr, nullptr};

}  // namespace ptrkind::transfer::hip
