// Asking HSA, and then HIP, about a pointer.
#include "hip/agents.hpp"
#include "hip/driver.hpp"
#include "os/base.hpp"

namespace ptrkind::hip {
namespace {

// Calls to HIP that leave the thread's last error as the application left it.
class HipCalls {
 public:
  HipCalls() : api_(usable_hip()) {
    if (api_ == nullptr) return;
    pending_ = api_->hipPeekAtLastError();
    if (pending_ != kSuccess && api_->major_version < 7) api_ = nullptr;
  }

  // Unknown if HIP cannot be asked, or fails.
  [[nodiscard]] ptrkind_attr classify(const void *ptr) const {
    if (api_ == nullptr) return unknown_attr(PTRKIND_BACKEND_HIP, pending_);
    PointerAttributes answer{};
    const int result = settle(api_->hipPointerGetAttributes(&answer, ptr));
    if (result == kInvalidValue && api_->major_version < 6) return kPlainHost;
    return result == kSuccess ? map_hip_answer(answer, api_->major_version)
                              : unknown_attr(PTRKIND_BACKEND_HIP, result);
  }

  // For memory that `classify` knows. False if HIP only pretends to: whatever was allocated
  // straight from HSA matches one object, of the largest size, on device 0.
  bool describe(const void *ptr, ptrkind_allocation &out) const {
    void *address = const_cast<void *>(ptr);
    void *base = nullptr;
    size_t size = 0;  // the size attribute has only 32 bits
    if (settle(api_->hipMemGetAddressRange(&base, &size, address)) != kSuccess ||
        size == SIZE_MAX) {
      return false;
    }
    uint64_t start = 0;  // the call above has no base for registered memory
    if (api_->hipDrvPointerGetAttributes != nullptr) {
      int attributes[] = {kPointerRangeStart, kPointerBufferId};
      void *slots[] = {&start, &out.id};
      if (settle(api_->hipDrvPointerGetAttributes(2, attributes, slots, address)) == kSuccess) {
        out.id_quality = PTRKIND_ID_WRAPS;
      }
    }
    if (!set_bounds(out, ptr, start, size)) set_bounds(out, ptr, os::address_of(base), size);
    return true;
  }

 private:
  [[nodiscard]] int settle(int result) const {
    if (result != kSuccess && pending_ == kSuccess) api_->hipGetLastError();
    return result;
  }

  const Api *api_;
  int pending_ = kSuccess;
};

bool is_owned(ptrkind_attr attr) { return attr.kind > PTRKIND_KIND_HOST; }

ptrkind_status fail_call(ptrkind_attr &out, int result) {
  return fail(out, PTRKIND_ERROR_DRIVER_FAILED, PTRKIND_BACKEND_HIP, result);
}

// The type is -1 if the call fails.
hsa::PointerInfo peek(const hsa::Api &api, uintptr_t address) {
  hsa::PointerInfo info{};
  info.size = sizeof info;
  if (api.hsa_amd_pointer_info(os::pointer_to(address), &info, nullptr, nullptr, nullptr) !=
      hsa::kSuccess) {
    info.type = -1;
  }
  return info;
}

// Virtual memory on the host faults unless the CPU was granted access.
ptrkind_status probe_cpu_access(const hsa::Api &api, const void *ptr, hsa::Handle cpu,
                                bool is_confirmed, ptrkind_attr &out) {
  if (api.hsa_amd_vmem_get_access == nullptr) {
    return fail(out, PTRKIND_ERROR_MISSING_SYMBOL, PTRKIND_BACKEND_HIP);
  }
  int permission = 0;
  const int result = api.hsa_amd_vmem_get_access(const_cast<void *>(ptr), &permission, cpu);
  if (result == hsa::kInvalidAllocation && is_confirmed) return PTRKIND_OK;  // not a mapping
  if (result != hsa::kSuccess) return fail_call(out, result);
  if (permission != hsa::kPermissionReadWrite) out = with_flags(out, PTRKIND_FLAG_CPU_DENIED);
  return PTRKIND_OK;
}

// For memory that HSA knows but cannot place.
ptrkind_status confirm_with_hip(const void *ptr, ptrkind_attr &out) {
  const HipCalls hip;
  const ptrkind_attr answer = hip.classify(ptr);
  ptrkind_allocation unused{};
  if (is_owned(answer) && (answer.kind == PTRKIND_KIND_MANAGED || hip.describe(ptr, unused))) {
    out = answer;
    return PTRKIND_OK;
  }
  return fail(out, PTRKIND_ERROR_UNCONFIRMED, PTRKIND_BACKEND_HIP,
              ptrkind_attr_vendor_code(answer));
}

__attribute__((noinline)) ptrkind_status interpret(const hsa::Api &api, const void *ptr, Need need,
                                                   const hsa::PointerInfo &info,
                                                   ptrkind_attr &out) {
  if (info.type < 0 || info.type > hsa::kTypeVirtual) {
    return fail(out, PTRKIND_ERROR_UNRECOGNIZED, PTRKIND_BACKEND_HIP, info.type);
  }
  // ROCm 7 counts the first byte after a reservation, such as managed memory's, as part of it.
  if (info.type == hsa::kTypeReserved && info.registered == 0 &&
      os::address_of(ptr) == os::address_of(info.host_base) + info.bytes &&
      peek(api, os::address_of(ptr) + 1).type == hsa::kTypeUnknown) {
    return PTRKIND_OK;
  }
  if (info.type == hsa::kTypeLocked) {
    // Locked memory has a second address that only GPUs may use.
    const bool alias = os::address_of(ptr) - os::address_of(info.host_base) >= info.bytes;
    out = owned(PTRKIND_KIND_PINNED, -1, alias ? PTRKIND_FLAG_CPU_DENIED : 0);
    return PTRKIND_OK;
  }
  Owner owner;
  int result = find_owner(api, info.owner, need == Need::attr, owner);
  // A predicate trusts the handle, except where "host" would be said of what looks like a GPU's.
  if (need == Need::predicate && owner.type == Owner::cpu &&
      (info.global_flags & hsa::kCoarseGrained) != 0) {
    result = find_owner(api, info.owner, true, owner);
  }
  if (result != hsa::kSuccess) return fail_call(out, result);

  out = map_hsa_answer(info.type, owner);
  if (out.kind == PTRKIND_KIND_UNKNOWN) {
    if (const ptrkind_status status = confirm_with_hip(ptr, out); status != PTRKIND_OK)
      return status;
  } else if (out.kind == PTRKIND_KIND_PINNED && info.type == hsa::kTypeAllocated &&
             need == Need::attr) {
    // Managed memory can come from the same pool of the CPU. Both are in the host domain.
    const ptrkind_attr answer = HipCalls().classify(ptr);
    if (answer.kind == PTRKIND_KIND_PINNED || answer.kind == PTRKIND_KIND_MANAGED) out = answer;
  }
  if (out.kind != PTRKIND_KIND_PINNED || info.type < hsa::kTypeReserved) return PTRKIND_OK;
  return probe_cpu_access(api, ptr, owner.type == Owner::cpu ? info.owner : cpu_agent(api),
                          info.type == hsa::kTypeReserved, out);
}

inline ptrkind_status ask(const void *ptr, Need need, hsa::PointerInfo &info, ptrkind_attr &out) {
  const hsa::Api *api = hsa_binding.get();
  out = kPlainHost;
  if (api == nullptr) return PTRKIND_OK;
  info.size = sizeof info;
  const int result = api->hsa_amd_pointer_info(ptr, &info, nullptr, nullptr, nullptr);
  if (result != hsa::kSuccess) {
    return result == hsa::kNotInitialized ? PTRKIND_OK : fail_call(out, result);
  }
  return info.type == hsa::kTypeUnknown ? PTRKIND_OK : interpret(*api, ptr, need, info, out);
}

// ROCm 7 gives a mapping's size, but the queried pointer as its base. The base is then the address
// at which that answer begins. 0 if a like mapping lies before it, which hides the edge.
uintptr_t find_mapping_base(const hsa::Api &api, const void *ptr, const hsa::PointerInfo &info) {
  uintptr_t inside = os::address_of(ptr);
  const uintptr_t given = os::address_of(info.agent_base);
  if (given != inside || peek(api, inside + 1).agent_base == ptr) return given;
  const auto is_alike = [&](uintptr_t address) {
    const hsa::PointerInfo other = peek(api, address);
    return other.type == info.type && other.bytes == info.bytes &&
           other.owner.handle == info.owner.handle;
  };
  uintptr_t outside = inside - info.bytes;
  if (is_alike(outside)) return 0;
  while (inside - outside > 1) {
    const uintptr_t middle = outside + (inside - outside) / 2;
    (is_alike(middle) ? inside : outside) = middle;
  }
  return inside;
}

}  // namespace

ptrkind_status classify(const void *ptr, Need need, ptrkind_attr &out) {
  hsa::PointerInfo info{};
  return ask(ptr, need, info, out);
}

ptrkind_status describe(const void *ptr, ptrkind_allocation &out) {
  hsa::PointerInfo info{};
  const ptrkind_status status = ask(ptr, Need::attr, info, out.attr);
  if (!is_owned(out.attr)) return status;

  const HipCalls hip;
  if (is_owned(hip.classify(ptr))) hip.describe(ptr, out);
  // Either may give the reservation's bounds, not the mapping's: HSA does for a reserved address.
  const bool hsa_knows_better =
      (info.type == hsa::kTypeVirtual && info.bytes < out.size) ||
      (out.size == 0 && (info.type != hsa::kTypeReserved || out.attr.kind == PTRKIND_KIND_MANAGED));
  if (hsa_knows_better && info.type == hsa::kTypeVirtual) {
    out.base = nullptr;
    out.size = 0;
    set_bounds(out, ptr, find_mapping_base(*hsa_binding.get(), ptr, info), info.bytes);
  } else if (hsa_knows_better &&
             !set_bounds(out, ptr, os::address_of(info.host_base), info.bytes)) {
    set_bounds(out, ptr, os::address_of(info.agent_base), info.bytes);
  }
  if (out.attr.device >= 0) out.device_handle = os::pointer_to(gpu_agent(out.attr.device).handle);
  out.origin = map_origin(info.type, out.attr.kind, hip_is_loaded());
  out.ipc = map_export(out.origin, info.type, out.attr.kind);
  return PTRKIND_OK;
}

}  // namespace ptrkind::hip
