// Asking the CUDA driver about a pointer. Nothing here needs a current context, or takes a stream
// or a pool, which a capture might be using.
#include <iterator>

#include "cuda/driver.hpp"
#include "os/address_space.hpp"
#include "os/base.hpp"

namespace ptrkind::cuda {
namespace {

int answer_attributes[] = {kPointerType, kPointerContext, kPointerIsManaged, kPointerOrdinal,
                           kPointerHostAddress};

struct AnswerSlots {
  void *slots[std::size(answer_attributes)];

  explicit AnswerSlots(Answer &answer)
      : slots{&answer.type, &answer.context, &answer.managed, &answer.ordinal,
              &answer.host_address} {}
};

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

// Without concurrent access, as on WSL 2 and Jetson, the CPU faults while any kernel runs.
ptrkind_status Driver::check_managed_access(ptrkind_attr &out) {
  const int32_t device = out.device < 0 ? 0 : out.device;
  Access access = device < kMaxPeers ? managed_access_[device].load() : Access::unasked;
  if (access == Access::unasked && api_.cuDeviceGetAttribute != nullptr) {
    int value = 0;
    const int result = api_.cuDeviceGetAttribute(&value, kDeviceConcurrent, device);
    if (result != kSuccess)
      return fail_call(out, PTRKIND_BACKEND_CUDA, "cuDeviceGetAttribute", result);
    access = value != 0 ? Access::concurrent : Access::exclusive;
    if (device < kMaxPeers) managed_access_[device] = access;
  }
  if (access != Access::concurrent) out = with_flags(out, PTRKIND_FLAG_CPU_DENIED);
  return PTRKIND_OK;
}

__attribute__((noinline)) ptrkind_status Driver::interpret(uint64_t address, int result,
                                                           bool had_answered, Answer &answer,
                                                           ptrkind_attr &out) {
  if (result == kInvalidValue) {
    result = ask_singly(api_, address, std::size(answer_attributes), answer_attributes,
                        AnswerSlots(answer).slots);
  }
  if (result != kSuccess) {
    out = kPlainHost;
    const ptrkind_status status = status_of_error(result, had_answered);
    if (status == PTRKIND_OK) return status;
    return fail_call(out, PTRKIND_BACKEND_CUDA, "cuPointerGetAttributes", result, status);
  }
  if (!had_answered) was_active_ = true;
  out = map_answer(answer, address);
  if (out.kind == PTRKIND_KIND_UNKNOWN) return PTRKIND_ERROR_UNRECOGNIZED;
  if (out.kind == PTRKIND_KIND_MANAGED) return check_managed_access(out);
  if (needs_access_probe(answer) && !os::is_readable(address)) {
    out = with_flags(out, PTRKIND_FLAG_CPU_DENIED);
  }
  return PTRKIND_OK;
}

inline ptrkind_status Driver::ask(uint64_t address, Answer &answer, ptrkind_attr &out) {
  const bool had_answered = was_active_.load(std::memory_order_acquire);
  const int result = api_.cuPointerGetAttributes(std::size(answer_attributes), answer_attributes,
                                                 AnswerSlots(answer).slots, address);
  // Plain host and device memory need no more.
  if (__builtin_expect(result != kSuccess || !had_answered || answer.managed != 0 ||
                           (answer.type != 0 && answer.type != kTypeDevice),
                       0)) {
    return interpret(address, result, had_answered, answer, out);
  }
  out = map_answer(answer, address);
  return PTRKIND_OK;
}

ptrkind_status Driver::classify(const void *ptr, Need /*need*/, ptrkind_attr &out) {
  Answer answer;
  return ask(os::address_of(ptr), answer, out);
}

__attribute__((noinline)) Verdict Driver::judge(uint64_t address, int result, Answer &answer) {
  ptrkind_attr attr;
  const ptrkind_status status = interpret(address, result, true, answer, attr);
  return {attr, status};
}

Verdict Driver::test(const void *ptr) {
  if (!was_active_.load(std::memory_order_acquire)) return Runtime::test(ptr);
  Answer answer;
  answer.ordinal = 0;                  // no predicate needs it
  Driver *volatile const self = this;  // These cost less in the frame than in saved registers.
  const volatile uint64_t address = os::address_of(ptr);
  const int result = api_.cuPointerGetAttributes(std::size(answer_attributes), answer_attributes,
                                                 AnswerSlots(answer).slots, os::address_of(ptr));
  if (__builtin_expect((static_cast<uint32_t>(result) | answer.managed) == 0, 1)) {
    if (answer.type == 0) return kPlainHost;
    if (answer.type == kTypeDevice)
      return ptrkind_attr_make(PTRKIND_KIND_DEVICE, PTRKIND_BACKEND_CUDA, -1);
  }
  return self->judge(address, result, answer);
}

ptrkind_status Driver::describe(const void *ptr, ptrkind_allocation &out) {
  const Api &api = api_;
  const uint64_t address = os::address_of(ptr);
  Answer answer;
  const ptrkind_status status = ask(address, answer, out.attr);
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
  if (result != kSuccess)
    return fail_call(out.attr, PTRKIND_BACKEND_CUDA, "cuPointerGetAttributes", result);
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

void Driver::place(const void *ptr, ptrkind_placement &out) {
  const Api &api = api_;
  AllocationProperties properties{};
  if (can_probe_virtual(api) && ask_virtual(api, os::address_of(ptr), properties) == kSuccess &&
      properties.location.type == kLocationHostNuma) {
    out.numa_node = properties.location.id;
  }
}

}  // namespace ptrkind::cuda
