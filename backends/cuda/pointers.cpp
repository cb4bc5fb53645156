// Asking the CUDA driver about a pointer. Nothing here depends on a current context.
#include <iterator>

#include "cuda/driver.hpp"
#include "cuda/mapping.hpp"
#include "os/base.hpp"

namespace ptrkind::cuda {
namespace {

ptrkind_status fail_call(ptrkind_attr &out, int result) {
  return fail(out, PTRKIND_ERROR_DRIVER_FAILED, PTRKIND_BACKEND_CUDA, result);
}

// For attributes that older drivers lack, or that the plural call is not documented to take.
bool ask_one(const Api &api, uint64_t address, int attribute, uint64_t &out) {
  out = 0;
  return api.cuPointerGetAttribute != nullptr &&
         api.cuPointerGetAttribute(&out, attribute, address) == kSuccess;
}

void *pool_of(const Api &api, uint64_t address) {
  int attribute = kPointerPool;
  void *pool = nullptr;
  void *slot = static_cast<void *>(&pool);
  return api.cuPointerGetAttributes(1, &attribute, &slot, address) == kSuccess ? pool : nullptr;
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

__attribute__((noinline)) ptrkind_status probe_cpu_access(const Api &api, uint64_t address,
                                                          ptrkind_attr &out) {
  uint64_t access = 0;
  if (void *pool = pool_of(api, address)) {
    // A driver that takes no host location leaves the documented default: the CPU has access.
    Location host{kLocationHost, 0};
    int flags = 0;
    const int result = api.cuMemPoolGetAccess == nullptr
                           ? kInvalidValue
                           : api.cuMemPoolGetAccess(&flags, pool, &host);
    if (result != kSuccess && result != kInvalidValue) return fail_call(out, result);
    access = static_cast<uint64_t>(result == kSuccess ? flags : kAccessReadWrite);
  } else if (!can_probe_virtual(api) || api.cuMemGetAccess == nullptr) {
    return fail(out, PTRKIND_ERROR_MISSING_SYMBOL, PTRKIND_BACKEND_CUDA);
  } else {
    AllocationProperties properties{};
    int result = ask_virtual(api, address, properties);
    if (result == kSuccess) result = api.cuMemGetAccess(&access, &properties.location, address);
    if (result != kSuccess) return fail_call(out, result);
  }
  if (access != kAccessReadWrite) out = with_flags(out, PTRKIND_FLAG_CPU_DENIED);
  return PTRKIND_OK;
}

// The plural query is documented to succeed on plain memory, but peers have seen it refuse. From
// the singular query, that refusal is the documented way to say "not mine".
bool is_disowned(const Api &api, uint64_t address) {
  uint64_t type = 0;
  return api.cuPointerGetAttribute != nullptr &&
         api.cuPointerGetAttribute(&type, kPointerType, address) == kInvalidValue;
}

__attribute__((noinline)) ptrkind_status interpret_error(const Api &api, uint64_t address,
                                                         int result, bool had_answered,
                                                         ptrkind_attr &out) {
  const ptrkind_status status = result == kInvalidValue && is_disowned(api, address)
                                    ? PTRKIND_OK
                                    : status_of_error(result, had_answered);
  out = status == PTRKIND_OK ? kPlainHost : unknown_attr(PTRKIND_BACKEND_CUDA, result);
  return status;
}

inline ptrkind_status ask(const Api &api, uint64_t address, Answer &answer, ptrkind_attr &out) {
  static int attributes[] = {kPointerContext, kPointerType, kPointerIsManaged, kPointerOrdinal,
                             kPointerHostAddress};
  void *slots[] = {&answer.context, &answer.type, &answer.managed, &answer.ordinal,
                   &answer.host_address};
  const bool had_answered = was_active.load(std::memory_order_acquire);
  const int result = api.cuPointerGetAttributes(std::size(slots), attributes, slots, address);
  if (__builtin_expect(result != kSuccess, 0)) {
    return interpret_error(api, address, result, had_answered, out);
  }
  if (!had_answered) was_active = true;
  out = map_answer(answer, address);
  if (out.kind == PTRKIND_KIND_UNKNOWN) return PTRKIND_ERROR_UNRECOGNIZED;
  return needs_access_probe(answer) ? probe_cpu_access(api, address, out) : PTRKIND_OK;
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
  const int result = api.cuPointerGetAttributes(std::size(slots), attributes, slots, address);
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
