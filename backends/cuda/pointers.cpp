// Asking the CUDA driver about a pointer. Nothing here needs a current context, or takes a stream
// or a pool, which a capture might be using.
#include <iterator>

#include "cuda/driver.hpp"
#include "cuda/mapping.hpp"
#include "os/address_space.hpp"
#include "os/base.hpp"

namespace ptrkind::cuda {
namespace {

ptrkind_status fail_call(ptrkind_attr &out, int result) {
  return fail(out, PTRKIND_ERROR_DRIVER_FAILED, PTRKIND_BACKEND_CUDA, result);
}

// For attributes that the plural call is not documented to take.
bool ask_one(const Api &api, uint64_t address, int attribute, uint64_t &out) {
  out = 0;
  return api.cuPointerGetAttribute != nullptr &&
         api.cuPointerGetAttribute(&out, attribute, address) == kSuccess;
}

bool can_probe_virtual(const Api &api) {
  return api.cuMemRetainAllocationHandle != nullptr && api.cuMemRelease != nullptr &&
         api.cuMemGetAllocationPropertiesFromHandle != nullptr;
}

// Succeeds only for mapped virtual memory.
int ask_virtual(const Api &api, uint64_t address, AllocationProperties &out) {
  uint64_t handle = 0;
  int result = api.cuMemRetainAllocationHandle(&handle, os::pointer_to(address));
  if (result != kSuccess) return result;
  result = api.cuMemGetAllocationPropertiesFromHandle(&out, handle);
  api.cuMemRelease(handle);
  return result;
}

// After a refusal of the plural query. An older driver refuses an attribute that it lacks, and
// peers have seen one refuse plain memory. The singular query refuses only what has no value.
int ask_singly(const Api &api, uint64_t address, size_t count, const int *attributes,
               void *const *slots) {
  if (api.cuPointerGetAttribute == nullptr) return kInvalidValue;
  for (size_t i = 0; i < count; ++i) {
    const int result = api.cuPointerGetAttribute(slots[i], attributes[i], address);
    if (result == kInvalidValue && attributes[i] == kPointerType) break;
    if (result != kSuccess && result != kInvalidValue) return result;
  }
  return kSuccess;
}

// Without concurrent access, as on WSL 2 and Jetson, the CPU faults while any kernel runs.
__attribute__((noinline)) ptrkind_status check_managed_access(const Api &api, ptrkind_attr &out) {
  enum Access : uint8_t { unasked, concurrent, exclusive };
  static std::atomic<Access> of_device[kMaxPeers];
  const int32_t device = out.device < 0 ? 0 : out.device;
  Access access = device < kMaxPeers ? of_device[device].load() : unasked;
  if (access == unasked && api.cuDeviceGetAttribute != nullptr) {
    int value = 0;
    const int result = api.cuDeviceGetAttribute(&value, kDeviceConcurrent, device);
    if (result != kSuccess) return fail_call(out, result);
    access = value != 0 ? concurrent : exclusive;
    if (device < kMaxPeers) of_device[device] = access;
  }
  if (access != concurrent) out = with_flags(out, PTRKIND_FLAG_CPU_DENIED);
  return PTRKIND_OK;
}

inline ptrkind_status ask(const Api &api, uint64_t address, Answer &answer, ptrkind_attr &out) {
  static int attributes[] = {kPointerType, kPointerContext, kPointerIsManaged, kPointerOrdinal,
                             kPointerHostAddress};
  void *slots[] = {&answer.type, &answer.context, &answer.managed, &answer.ordinal,
                   &answer.host_address};
  const bool had_answered = was_active.load(std::memory_order_acquire);
  int result = api.cuPointerGetAttributes(std::size(slots), attributes, slots, address);
  if (__builtin_expect(result != kSuccess, 0)) {
    if (result == kInvalidValue)
      result = ask_singly(api, address, std::size(slots), attributes, slots);
    if (result != kSuccess) {
      const ptrkind_status status = status_of_error(result, had_answered);
      out = status == PTRKIND_OK ? kPlainHost : unknown_attr(PTRKIND_BACKEND_CUDA, result);
      return status;
    }
  }
  if (!had_answered) was_active = true;
  out = map_answer(answer, address);
  if (out.kind == PTRKIND_KIND_UNKNOWN) return PTRKIND_ERROR_UNRECOGNIZED;
  if (out.kind == PTRKIND_KIND_MANAGED) return check_managed_access(api, out);
  if (needs_access_probe(answer) && !os::is_readable(address)) {
    out = with_flags(out, PTRKIND_FLAG_CPU_DENIED);
  }
  return PTRKIND_OK;
}

// The range attributes would give the whole reservation.
void describe_mapping(const Api &api, const void *ptr, ptrkind_allocation &out) {
  const uint64_t address = os::address_of(ptr);
  uint64_t base = 0;
  uint64_t size = 0;
  if ((ask_one(api, address, kPointerMappingBase, base) &&
       ask_one(api, address, kPointerMappingSize, size)) ||
      (api.cuMemGetAddressRange_v2 != nullptr &&
       api.cuMemGetAddressRange_v2(&base, &size, address) == kSuccess)) {
    set_bounds(out, ptr, base, size);
  }
  ask_one(api, address, kPointerBlockId, out.backing_id);
}

}  // namespace

ptrkind_status classify(const void *ptr, Need /*need*/, ptrkind_attr &out) {
  Answer answer;
  return ask(*binding.get(), os::address_of(ptr), answer, out);
}

ptrkind_status describe(const void *ptr, ptrkind_allocation &out) {
  const Api &api = *binding.get();
  const uint64_t address = os::address_of(ptr);
  Answer answer;
  const ptrkind_status status = ask(api, address, answer, out.attr);
  if (status != PTRKIND_OK || out.attr.kind == PTRKIND_KIND_HOST) return status;

  uint64_t base = 0;
  uint64_t size = 0;
  uint64_t legacy_ipc = 0;
  uint64_t handle_types = 0;
  uint64_t pool = 0;
  int attributes[] = {kPointerRangeStart, kPointerRangeSize,   kPointerBufferId,
                      kPointerLegacyIpc,  kPointerHandleTypes, kPointerPool};
  void *slots[] = {&base, &size, &out.id, &legacy_ipc, &handle_types, &pool};
  int result = api.cuPointerGetAttributes(std::size(slots), attributes, slots, address);
  if (result == kInvalidValue)
    result = ask_singly(api, address, std::size(slots), attributes, slots);
  if (result != kSuccess) return fail_call(out.attr, result);
  out.context = os::pointer_to(answer.context);
  out.id_quality = out.id == 0 ? PTRKIND_ID_NONE : PTRKIND_ID_UNIQUE;
  out.ipc = map_export(legacy_ipc != 0, handle_types);

  if (pool != 0) {
    out.origin = PTRKIND_ORIGIN_POOL;
  } else if (answer.context == 0 && out.attr.kind != PTRKIND_KIND_MANAGED) {
    AllocationProperties properties{};
    if (can_probe_virtual(api) && ask_virtual(api, address, properties) == kSuccess) {
      out.origin = PTRKIND_ORIGIN_VIRTUAL;
    }
    describe_mapping(api, ptr, out);
    return PTRKIND_OK;
  } else if (out.attr.kind != PTRKIND_KIND_DEVICE || legacy_ipc != 0) {
    out.origin = PTRKIND_ORIGIN_PLAIN;
  } else {
    // Imported, or a module's variable. But some drivers say the same of cuMemAlloc's memory.
    out.ipc |= PTRKIND_IPC_UNKNOWN;
  }
  set_bounds(out, ptr, base, size);
  return PTRKIND_OK;
}

void place(const void *ptr, ptrkind_placement &out) {
  const Api &api = *binding.get();
  AllocationProperties properties{};
  if (can_probe_virtual(api) && ask_virtual(api, os::address_of(ptr), properties) == kSuccess &&
      properties.location.type == kLocationHostNuma) {
    out.numa_node = properties.location.id;
  }
}

}  // namespace ptrkind::cuda
