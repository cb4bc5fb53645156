#include "hip/driver.hpp"

#include <cstring>

#include "hip/agents.hpp"
#include "os/base.hpp"

namespace ptrkind::hip {

Binding<hsa::Api> hsa_binding;

namespace {

Binding<Api> hip_binding;
std::atomic<bool> has_second_hip{false};
std::atomic<int> init_result{hsa::kSuccess};

// hipRuntimeGetVersion would start HIP. A symbol tells the numbering of types; only the soname
// tells 7 from 6, and taking 7 for 6 is safe.
int major_version_of(void *library, const char *name) {
  if (dlsym(library, "hipGetDevicePropertiesR0600") == nullptr) return 5;
  const char *suffix = strstr(name, ".so.");
  const long major = suffix == nullptr ? 0 : strtol(suffix + 4, nullptr, 10);
  return major > 6 && major < 100 ? static_cast<int>(major) : 6;
}

ptrkind_status bind_hip(void *library, const char *name) {
  Api api{library, major_version_of(library, name)};
  bool complete = true;
  PTRKIND_HIP_REQUIRED(PTRKIND_FIND_REQUIRED)
  PTRKIND_HIP_OPTIONAL(PTRKIND_FIND_OPTIONAL)
  api.complete = complete;
  const ptrkind_status status = hip_binding.publish(api);
  if (status != PTRKIND_ERROR_SECOND_RUNTIME) return status;
  has_second_hip = true;  // HSA still sees the memory of both
  return PTRKIND_OK;
}

ptrkind_status bind_hsa(void *library) {
  hsa::Api api{library};
  bool complete = true;
  PTRKIND_HSA_REQUIRED(PTRKIND_FIND_REQUIRED)
  PTRKIND_HSA_OPTIONAL(PTRKIND_FIND_OPTIONAL)
  PTRKIND_HSA_RECENT_OPTIONAL(PTRKIND_FIND_OPTIONAL)
  return complete ? hsa_binding.publish(api) : PTRKIND_ERROR_MISSING_SYMBOL;
}

uint32_t capabilities_of(const hsa::Api &api, hsa::Handle agent) {
  const auto flag = [&](int attribute, uint32_t capability) {
    bool value = false;
    if (api.hsa_system_get_info != nullptr) api.hsa_system_get_info(attribute, &value);
    return value ? capability : 0;
  };
  // Where pages cannot migrate, HIP serves managed memory from the host.
  return PTRKIND_CAP_MANAGED | (is_apu(api, agent) ? PTRKIND_CAP_INTEGRATED : 0) |
         flag(hsa::kSystemSvm, PTRKIND_CAP_CONCURRENT_MANAGED) |
         flag(hsa::kSystemSvmByDefault, PTRKIND_CAP_MALLOC_MEMORY);
}

}  // namespace

const Api *usable_hip() {
  const Api *api = hip_binding.get();
  return api != nullptr && api->complete && !has_second_hip ? api : nullptr;
}

bool hip_is_loaded() { return hip_binding.get() != nullptr; }

ptrkind_status bind(Role role, void *library, const char *name) {
  return role == Role::base ? bind_hsa(library) : bind_hip(library, name);
}

bool is_idle() {
  const hsa::Api *api = hsa_binding.get();
  // Listing agents takes none of the locks that HSA's own fork handler may be holding.
  const auto ignore = [](hsa::Handle, void *) { return hsa::kSuccess; };
  return api == nullptr || api->hsa_iterate_agents(ignore, nullptr) == hsa::kNotInitialized;
}

void report(ptrkind_backend_info &out) {
  if (const Api *hip = hip_binding.get()) {
    out.library = hip->library;
    out.version_major = hip->major_version;
  }
  out.version_minor = -1;
  out.state = PTRKIND_STATE_NOT_INITIALIZED;
  const hsa::Api *api = hsa_binding.get();
  if (api == nullptr) return;
  out.base_library = api->library;
  out.vendor_code = count_gpus(*api, out.device_count);
  if (out.vendor_code == hsa::kSuccess) {
    out.state = out.device_count == 0 ? PTRKIND_STATE_NO_DEVICE : PTRKIND_STATE_ACTIVE;
  } else if (out.vendor_code != hsa::kNotInitialized) {
    out.state = PTRKIND_STATE_FAILED;
    out.failure = PTRKIND_ERROR_DRIVER_FAILED;
  } else if (init_result != hsa::kSuccess) {
    out.vendor_code = init_result;
    if (init_result == hsa::kOutOfResources) out.state = PTRKIND_STATE_NO_DEVICE;
  }
}

ptrkind_status describe_device(int32_t ordinal, ptrkind_device_info &out) {
  const hsa::Api &api = *hsa_binding.get();
  const hsa::Handle agent = gpu_agent(ordinal);
  if (api.hsa_agent_get_info(agent, hsa::kAgentProductName, out.name) != hsa::kSuccess) {
    return PTRKIND_ERROR_DRIVER_FAILED;
  }
  out.device_handle = os::pointer_to(agent.handle);
  // Like hipDeviceGetUuid, give the sixteen characters after "GPU-".
  char uuid[32] = {};
  api.hsa_agent_get_info(agent, hsa::kAgentUuid, uuid);
  memcpy(out.uuid, uuid + 4, sizeof out.uuid);
  uint32_t id = 0;
  uint32_t domain = 0;
  if (api.hsa_agent_get_info(agent, hsa::kAgentPciId, &id) == hsa::kSuccess &&
      api.hsa_agent_get_info(agent, hsa::kAgentPciDomain, &domain) == hsa::kSuccess) {
    set_pci_address(out, domain, id >> 8, id >> 3, id);
  }
  out.capabilities = capabilities_of(api, agent);
  for (int32_t peer = 0; peer < kMaxPeers && gpu_agent(peer).handle != 0; ++peer) {
    const Link link = peer == ordinal ? Link::none : link_between(api, agent, gpu_agent(peer));
    if (link != Link::none) out.peers |= uint64_t{1} << peer;
    if (link == Link::fast) out.fast_peers |= uint64_t{1} << peer;
  }
  return PTRKIND_OK;
}

ptrkind_status start() {
  const hsa::Api *api = hsa_binding.get();
  if (api == nullptr || api->hsa_init == nullptr) return PTRKIND_ERROR_UNDETERMINED;
  if (!is_idle()) return PTRKIND_OK;  // a second hsa_init would outlast the application's shutdown
  const int result = api->hsa_init();
  init_result = result;
  if (result == hsa::kSuccess) return PTRKIND_OK;
  // HSA's word for a machine with no AMD GPU driver.
  return result == hsa::kOutOfResources ? PTRKIND_ERROR_UNAVAILABLE : PTRKIND_ERROR_UNDETERMINED;
}

}  // namespace ptrkind::hip
