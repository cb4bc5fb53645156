// Asking HSA, and then HIP, about a pointer.
#include <ptrkind/learn.h>

#include "hip/agents.hpp"
#include "hip/virtual_memory.hpp"
#include "os/exit.hpp"

namespace ptrkind::hip {
namespace {

// What is known of one address so far.
struct Answer {
  Answer() {}  // With no constructor, GCC clears it by a string instruction that takes 10 ns.

  hsa::PointerInfo info{};
  const Agent *owner = nullptr;
  bool hip_was_asked = false;
  Record record;
  bool in_reservation = false;
  hsa::Handle cpu{};
  uintptr_t mapping_base = 0;  // if it was searched for
};

ptrkind_status unconfirmed(ptrkind_attr &out) {
  return fail(out, PTRKIND_ERROR_UNCONFIRMED, PTRKIND_BACKEND_HIP);
}

void ask_hip(const HipCalls &hip, uintptr_t address, Answer &answer) {
  answer.record = hip.find(address);
  answer.hip_was_asked = true;
}

ptrkind_status classify_by_owner(Instance &rocm, uintptr_t address, Need need, const Answer &answer,
                                 ptrkind_attr &out) {
  out = map_owner(answer.info.type, owner_of(answer.owner));
  if (out.kind == PTRKIND_KIND_UNKNOWN) return unconfirmed(out);
  if (out.kind == PTRKIND_KIND_DEVICE && need != Need::predicate) {
    number_gpus(rocm);
    out.device = answer.owner->ordinal;
  }
  // A mapping of the host's memory faults unless the CPU was granted access.
  const bool is_mapping = answer.in_reservation || answer.info.type == hsa::kTypeVirtual;
  if (out.kind == PTRKIND_KIND_PINNED && is_mapping && !os::is_readable(address)) {
    out = with_flags(out, PTRKIND_FLAG_CPU_DENIED);
  }
  return PTRKIND_OK;
}

// Before ROCm 7.2 HSA describes the reservation, whatever is mapped in it. Up to 6.3 that has the
// type "unknown", like the padding of an allocation, and the CPU can read it.
ptrkind_status classify_reserved(Instance &rocm, uintptr_t address, Need need, Answer &answer,
                                 ptrkind_attr &out) {
  const hsa::PointerInfo &info = answer.info;
  const uintptr_t base = os::address_of(info.agent_base);
  if (info.type == hsa::kTypeUnknown && owner_of(answer.owner).type == Owner::gpu)
    return PTRKIND_OK;
  if (info.type == hsa::kTypeUnknown && rocm.hsa().hsa_amd_vmem_get_access == nullptr) {
    return PTRKIND_OK;
  }
  int result = answer.owner == nullptr ? list_agents(rocm) : hsa::kSuccess;
  answer.cpu = {rocm.agents[0].handle};
  Mapped mapped = Mapped::no;
  if (result == hsa::kSuccess) result = check_mapped(rocm, address, answer.cpu, mapped);
  if (result != hsa::kSuccess)
    return fail_call(out, PTRKIND_BACKEND_HIP, "hsa_amd_vmem_get_access", result);
  if (mapped == Mapped::no) {
    const bool is_padding = info.type == hsa::kTypeUnknown && peek(rocm, base).type > 0;
    return is_padding ? PTRKIND_OK : unconfirmed(out);
  }

  answer.in_reservation = true;
  if (mapped == Mapped::on_a_gpu) {
    if (need != Need::predicate) ask_hip(HipCalls(rocm), address, answer);
    if (need == Need::predicate || answer.record.known) {
      out = owned(PTRKIND_KIND_DEVICE, answer.record.ordinal);
      return PTRKIND_OK;
    }
  }
  answer.mapping_base = search_mapping(rocm, address, base, answer.owner);
  return answer.mapping_base != 0 ? classify_by_owner(rocm, address, need, answer, out)
                                  : unconfirmed(out);
}

// Only HIP tells managed memory from pinned, where both come from the CPU's pool, and names a
// device for them.
ptrkind_status add_hips_view(Instance &rocm, uintptr_t address, Need need, Answer &answer,
                             ptrkind_attr &out) {
  if (need == Need::attr) ask_hip(HipCalls(rocm), address, answer);
  if (answer.record.managed) out.kind = PTRKIND_KIND_MANAGED;
  out.device = answer.record.ordinal;
  return PTRKIND_OK;
}

ptrkind_status interpret(Instance &rocm, uintptr_t address, Need need, Answer &answer,
                         ptrkind_attr &out) {
  hsa::PointerInfo &info = answer.info;
  // ROCm 7 counts the first byte after a reservation, such as managed memory's, as part of it.
  if (info.type == hsa::kTypeReserved && address == os::address_of(info.host_base) + info.bytes) {
    info = peek(rocm, address + 1);
    if (is_unknown(info)) return PTRKIND_OK;
  }
  if (info.type < 0 || info.type > hsa::kTypeVirtual) {
    return fail(out, PTRKIND_ERROR_UNRECOGNIZED, PTRKIND_BACKEND_HIP, info.type);
  }
  if (info.type == hsa::kTypeLocked) {
    // Locked memory has a second address that only GPUs may use.
    const bool alias = address - os::address_of(info.host_base) >= info.bytes;
    out = owned(PTRKIND_KIND_PINNED, -1, alias ? PTRKIND_FLAG_CPU_DENIED : 0);
    return PTRKIND_OK;
  }
  if (looks_managed(info)) {
    out = owned(PTRKIND_KIND_MANAGED, -1);
    return add_hips_view(rocm, address, need, answer, out);
  }

  int result = find_agent(rocm, info.owner, need == Need::attr, answer.owner);
  // A predicate trusts the handle, except where "host" would be said of what looks like a GPU's.
  if (need != Need::attr && owner_of(answer.owner).type == Owner::cpu &&
      (info.global_flags & hsa::kCoarseGrained) != 0) {
    result = find_agent(rocm, info.owner, true, answer.owner);
  }
  if (result != hsa::kSuccess)
    return fail_call(out, PTRKIND_BACKEND_HIP, "hsa_agent_get_info", result);
  if (info.type == hsa::kTypeUnknown || info.type == hsa::kTypeReserved) {
    return classify_reserved(rocm, address, need, answer, out);
  }
  const ptrkind_status status = classify_by_owner(rocm, address, need, answer, out);
  return out.kind == PTRKIND_KIND_PINNED && info.type == hsa::kTypeAllocated
             ? add_hips_view(rocm, address, need, answer, out)
             : status;
}

ptrkind_status ask(Instance &rocm, const void *ptr, Need need, Answer &answer, ptrkind_attr &out) {
  answer.info.size = sizeof answer.info;
  const int result = rocm.hsa().hsa_amd_pointer_info(ptr, &answer.info, nullptr, nullptr, nullptr);
  out = kPlainHost;
  if (result == hsa::kSuccess) {
    return is_unknown(answer.info) ? PTRKIND_OK
                                   : interpret(rocm, os::address_of(ptr), need, answer, out);
  }
  const bool is_closed = result == hsa::kNotInitialized;
  if (is_closed && !closed_by_exit(rocm)) return PTRKIND_OK;
  return fail_call(out, PTRKIND_BACKEND_HIP, "hsa_amd_pointer_info", result,
                   is_closed ? PTRKIND_ERROR_SHUT_DOWN : PTRKIND_ERROR_DRIVER_FAILED);
}

void on_deallocation(void *ptr, void *size) { ptrkind_invalidate(ptr, os::address_of(size)); }

void describe_with_hip(Instance &rocm, const void *ptr, Answer &answer, ptrkind_allocation &out) {
  const uintptr_t address = os::address_of(ptr);
  const HipCalls hip(rocm);
  if (!answer.hip_was_asked) ask_hip(hip, address, answer);
  set_id(out, answer.record);
  if (!answer.record.known || !hip.can_ask()) return;
  const os::Span bounds = hip.bounds(address);
  set_bounds(out, ptr, bounds.begin, bounds.size());
}

}  // namespace

ptrkind_status Instance::classify(const void *ptr, Need need, ptrkind_attr &out) {
  Answer answer;
  return ask(*this, ptr, need, answer, out);
}

bool Instance::has_reserved(const void *ptr) { return peek(*this, os::address_of(ptr)).bytes != 0; }

bool Instance::report_end_of(const ptrkind_allocation &allocation, bool is_on) {
  const auto add = hsa_api.hsa_amd_register_deallocation_callback;
  const auto remove = hsa_api.hsa_amd_deregister_deallocation_callback;
  if (add == nullptr || remove == nullptr || os::is_exiting()) return false;
  remove(allocation.base, on_deallocation);  // HSA would keep each one that it is given.
  return is_on &&
         add(allocation.base, on_deallocation, os::pointer_to(allocation.size)) == hsa::kSuccess;
}

ptrkind_status Instance::describe(const void *ptr, ptrkind_allocation &out) {
  Instance &rocm = *this;
  Answer answer;
  const ptrkind_status status = ask(rocm, ptr, Need::attr, answer, out.attr);
  if (out.attr.kind <= PTRKIND_KIND_HOST) return status;

  const hsa::PointerInfo &info = answer.info;
  if (info.type == hsa::kTypeVirtual) {
    describe_typed_mapping(rocm, ptr, info, out);
  } else if (answer.in_reservation) {
    out.origin = PTRKIND_ORIGIN_VIRTUAL;
    if (const uintptr_t base = answer.mapping_base; base == 0) {
      describe_with_hip(rocm, ptr, answer, out);
    } else if (const uintptr_t end = search_mapping_end(rocm, os::address_of(ptr), answer.cpu)) {
      set_bounds(out, ptr, base, end - base);
    }
  } else {
    out.origin = map_origin(info.type, out.attr.kind, rocm.hip_is_loaded());
    describe_with_hip(rocm, ptr, answer, out);
    if (out.size == 0 && !set_bounds(out, ptr, os::address_of(info.host_base), info.bytes)) {
      set_bounds(out, ptr, os::address_of(info.agent_base), info.bytes);
    }
  }
  out.ipc = map_export(out.origin, info.type, out.attr.kind);

  const Agent *gpu = out.attr.kind == PTRKIND_KIND_DEVICE ? answer.owner : nullptr;
  if (owner_of(gpu).type != Owner::gpu && out.attr.device >= 0) {
    if (rocm.numbering == Numbering::none) list_agents(rocm);
    number_gpus(rocm);
    gpu = first_agent(rocm, [&](const Agent &agent) { return agent.ordinal == out.attr.device; });
  }
  if (gpu != nullptr) out.device_handle = os::pointer_to(gpu->handle);
  return PTRKIND_OK;
}

}  // namespace ptrkind::hip
