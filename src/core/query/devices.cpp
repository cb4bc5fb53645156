// The queries on backends and devices.
#include <ptrkind/device.h>

#include "query/roster.hpp"

using namespace ptrkind;

namespace {

ptrkind_status check_ze_usable() {
  ptrkind_backend_info info;
  ptrkind_query_backend(PTRKIND_BACKEND_ZE, &info);
  if (info.state == PTRKIND_STATE_ACTIVE) return PTRKIND_OK;
  return info.state == PTRKIND_STATE_FAILED ? info.failure : PTRKIND_ERROR_NO_SUCH_DEVICE;
}

}  // namespace

ptrkind_status ptrkind_query_backend(ptrkind_backend backend, ptrkind_backend_info *out) {
  if (out == nullptr) return PTRKIND_ERROR_INVALID_ARGUMENT;
  *out = {};
  if (backend == PTRKIND_BACKEND_HOST) {
    out->state = PTRKIND_STATE_ACTIVE;
    return PTRKIND_OK;
  }
  const Vendor *vendor = find_vendor(backend);
  if (vendor == nullptr) return out->failure = PTRKIND_ERROR_INVALID_ARGUMENT;

  const core::Roster roster = core::current_roster();
  out->backend = backend;
  if (core::is_switched_off(backend)) {
    out->state = PTRKIND_STATE_SWITCHED_OFF;
  } else if ((roster.to_ask() & bit_of(backend)) != 0) {
    out->runtime = backend;
    vendor->backend->report(*out);
  } else {
    out->state = vendor->backend == nullptr ? PTRKIND_STATE_NOT_BUILT : PTRKIND_STATE_NOT_LOADED;
  }
  if (roster.flaw(backend) != PTRKIND_OK) {
    out->failure = roster.flaw(backend);
    if (out->state != PTRKIND_STATE_ACTIVE) out->state = PTRKIND_STATE_FAILED;
  }
  return PTRKIND_OK;
}

ptrkind_status ptrkind_query_device(ptrkind_backend backend, int32_t ordinal,
                                    ptrkind_device_info *out) {
  if (out == nullptr) return PTRKIND_ERROR_INVALID_ARGUMENT;
  *out = {};
  out->ordinal = out->root = -1;
  ptrkind_backend_info info;
  ptrkind_query_backend(backend, &info);
  if (info.state == PTRKIND_STATE_FAILED) return info.failure;
  if (ordinal < 0 || ordinal >= info.device_count) return PTRKIND_ERROR_NO_SUCH_DEVICE;
  out->backend = backend;
  out->ordinal = out->root = ordinal;
  return find_vendor(backend)->backend->describe_device(ordinal, *out);
}

ptrkind_status ptrkind_query_runtime(uint32_t runtime, ptrkind_backend_info *out) {
  const ptrkind_status status = ptrkind_query_backend(static_cast<ptrkind_backend>(runtime), out);
  return out != nullptr && out->runtime == 0 ? PTRKIND_ERROR_NOT_FOUND : status;
}

ptrkind_status ptrkind_query_runtime_device(uint32_t runtime, int32_t ordinal,
                                            ptrkind_device_info *out) {
  return ptrkind_query_device(static_cast<ptrkind_backend>(runtime), ordinal, out);
}

ptrkind_status ptrkind_add_ze_context(void *ze_driver, void *ze_context) {
  if (ze_driver == nullptr || ze_context == nullptr) return PTRKIND_ERROR_INVALID_ARGUMENT;
  const ptrkind_status status = check_ze_usable();
  return status == PTRKIND_OK
             ? find_vendor(PTRKIND_BACKEND_ZE)->backend->add_context(ze_driver, ze_context)
             : status;
}

ptrkind_status ptrkind_remove_ze_context(void *ze_context) {
  if (ze_context == nullptr) return PTRKIND_ERROR_INVALID_ARGUMENT;
  const Backend *backend = find_vendor(PTRKIND_BACKEND_ZE)->backend;
  return backend == nullptr ? PTRKIND_ERROR_NOT_FOUND : backend->remove_context(ze_context);
}
