#include "hip/driver.hpp"

#include <cstring>

#include "hip/agents.hpp"
#include "os/exit.hpp"

namespace ptrkind::hip {

Instance instance;

namespace {

// hipRuntimeGetVersion would start HIP. A symbol tells 6 from 5; only the soname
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
  const ptrkind_status status = instance.hip_binding.publish(api);
  if (status != PTRKIND_ERROR_SECOND_RUNTIME) return status;
  instance.has_second_hip = true;  // HSA still sees the memory of both
  return PTRKIND_OK;
}

ptrkind_status bind_hsa(void *library) {
  hsa::Api api{library};
  bool complete = true;
  PTRKIND_HSA_REQUIRED(PTRKIND_FIND_REQUIRED)
  PTRKIND_HSA_OPTIONAL(PTRKIND_FIND_OPTIONAL)
  PTRKIND_HSA_RECENT_OPTIONAL(PTRKIND_FIND_OPTIONAL)
  return complete ? instance.hsa_binding.publish(api) : PTRKIND_ERROR_MISSING_SYMBOL;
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

bool is_closed(const Instance &rocm) {
  const hsa::Api *api = rocm.hsa_binding.get();
  // Listing agents takes none of the locks that HSA's own fork handler may be holding.
  const auto ignore = [](hsa::Handle, void *) { return hsa::kSuccess; };
  return api == nullptr || api->hsa_iterate_agents(ignore, nullptr) == hsa::kNotInitialized;
}

void look_before_exit(void *self) {
  Instance &rocm = *static_cast<Instance *>(self);
  if (rocm.at_exit == AtExit::unseen)
    rocm.at_exit = is_closed(rocm) ? AtExit::closed : AtExit::open;
}

}  // namespace

bool closed_by_exit(const Instance &rocm) {
  return os::is_exiting() && rocm.hip_is_loaded() && rocm.at_exit != AtExit::closed;
}

ptrkind_status bind(Role role, void *library, const char *name) {
  os::watch_exit(look_before_exit, &instance);
  return role == Role::base ? bind_hsa(library) : bind_hip(library, name);
}

bool is_idle() { return is_closed(instance) && !closed_by_exit(instance); }

void report(ptrkind_backend_info &out) {
  Instance &rocm = instance;
  if (const Api *hip = rocm.hip_binding.get()) {
    out.library = hip->library;
    out.version_major = hip->major_version;
  }
  out.version_minor = -1;
  out.state = PTRKIND_STATE_NOT_INITIALIZED;
  if (rocm.hsa_binding.get() == nullptr) return;
  out.base_library = rocm.hsa().library;
  out.vendor_code = list_agents(rocm);
  if (out.vendor_code == hsa::kSuccess) {
    out.device_count = count_gpus(rocm);
    out.state = out.device_count == 0 ? PTRKIND_STATE_NO_DEVICE : PTRKIND_STATE_ACTIVE;
  } else if (const bool failed = out.vendor_code != hsa::kNotInitialized;
             failed || closed_by_exit(rocm)) {
    out.state = PTRKIND_STATE_FAILED;
    out.failure = failed ? PTRKIND_ERROR_DRIVER_FAILED : PTRKIND_ERROR_SHUT_DOWN;
  } else if (rocm.init_result != hsa::kSuccess) {
    out.vendor_code = rocm.init_result;
    if (rocm.init_result == hsa::kOutOfResources) out.state = PTRKIND_STATE_NO_DEVICE;
  }
}

ptrkind_status describe_device(int32_t ordinal, ptrkind_device_info &out) {
  Instance &rocm = instance;
  const hsa::Api &api = rocm.hsa();
  number_gpus(rocm);
  const Agent *gpu =
      first_agent(rocm, [&](const Agent &agent) { return agent.ordinal == ordinal; });
  if (gpu == nullptr) return PTRKIND_ERROR_UNDETERMINED;
  const hsa::Handle agent{gpu->handle};
  if (api.hsa_agent_get_info(agent, hsa::kAgentProductName, out.name) != hsa::kSuccess) {
    return PTRKIND_ERROR_DRIVER_FAILED;
  }
  out.device_handle = os::pointer_to(agent.handle);
  read_identity(rocm, *gpu, out);
  out.capabilities = capabilities_of(api, agent);
  first_agent(rocm, [&](const Agent &peer) {
    const int32_t bit = peer.ordinal;
    if (&peer == gpu || bit < 0 || bit >= kMaxPeers) return false;
    const Link link = link_between(api, agent, {peer.handle});
    if (link != Link::none) out.peers |= uint64_t{1} << bit;
    if (link == Link::fast) out.fast_peers |= uint64_t{1} << bit;
    return false;
  });
  return PTRKIND_OK;
}

ptrkind_status start() {
  const hsa::Api *api = instance.hsa_binding.get();
  if (api == nullptr || api->hsa_init == nullptr) return PTRKIND_ERROR_UNDETERMINED;
  if (!is_idle()) return PTRKIND_OK;  // a second hsa_init would outlast the application's shutdown
  const int result = api->hsa_init();
  instance.init_result = result;
  if (result == hsa::kSuccess) return PTRKIND_OK;
  // HSA's word for a machine with no AMD GPU driver.
  return result == hsa::kOutOfResources ? PTRKIND_ERROR_UNAVAILABLE : PTRKIND_ERROR_UNDETERMINED;
}

}  // namespace ptrkind::hip
