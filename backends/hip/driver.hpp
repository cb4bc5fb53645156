// A loaded HSA runtime, the HIP above it, and what has been learnt of them.
#pragma once

#include "hip/mapping.hpp"
#include "os/base.hpp"

namespace ptrkind::hip {

struct Agent {
  std::atomic<uint64_t> handle{0};  // stored last; 0 ends the list
  std::atomic<uint32_t> node{0};    // the same in every opening of HSA
  std::atomic<Owner> owner{Owner{}};
  std::atomic<int16_t> ordinal{-1};
};

constexpr size_t kMaxAgents = 160;

enum class Numbering : uint8_t { none, by_environment, by_hip };
enum class AtExit : uint8_t { unseen, closed, open };

struct Instance {
  Binding<hsa::Api> hsa_binding;  // Empty while only HIP is loaded, which can then own no memory.
  Binding<Api> hip_binding;
  std::atomic<bool> has_second_hip{false};
  std::atomic<bool> hip_has_run{false};
  std::atomic<AtExit> at_exit{AtExit::unseen};
  std::atomic<int> init_result{hsa::kSuccess};
  std::atomic<Numbering> numbering{Numbering::none};
  os::Mutex lock;  // Taken only while HSA is open, and a child of such a process never comes here.
  Agent agents[kMaxAgents];

  [[nodiscard]] const hsa::Api &hsa() const { return *hsa_binding.get(); }
  [[nodiscard]] bool hip_is_loaded() const { return hip_binding.get() != nullptr; }

  // Null if HIP is absent or incomplete, or if two copies are loaded and either may be the idle
  // one.
  [[nodiscard]] const Api *hip() const {
    const Api *api = hip_binding.get();
    return api != nullptr && api->complete && !has_second_hip ? api : nullptr;
  }
};

extern Instance instance;

// From 6.3, HIP's destructor closes HSA and leaves device memory mapped.
bool closed_by_exit(const Instance &rocm);

// The type is -1 if the call fails.
inline hsa::PointerInfo peek(const Instance &rocm, uintptr_t address) {
  hsa::PointerInfo info{};
  info.size = sizeof info;
  if (rocm.hsa().hsa_amd_pointer_info(os::pointer_to(address), &info, nullptr, nullptr, nullptr) !=
      hsa::kSuccess) {
    info.type = -1;
  }
  return info;
}

inline ptrkind_status fail_call(ptrkind_attr &out, int result) {
  return fail(out, PTRKIND_ERROR_DRIVER_FAILED, PTRKIND_BACKEND_HIP, result);
}

}  // namespace ptrkind::hip
