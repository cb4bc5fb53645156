// A Level Zero driver for an NPU, with no memory: enough to be initialised apart from the GPU
// driver by a current loader. Like Intel's, it fails on a pointer that the context does not own.
#include <ze_ddi.h>

#include <atomic>

// Runs in the middle of the loader's initialisation, before it reaches the next driver.
extern "C" {
void (*during_initialization)() = nullptr;
}

namespace {

constexpr uint32_t kNpu = 2;

std::atomic<bool> initialized;
int driver_object;
int device_object;

ze_result_t initialize(ze_init_flags_t flags) {
  if (during_initialization != nullptr) during_initialization();
  if (flags != 0 && (flags & kNpu) == 0) return ZE_RESULT_ERROR_UNINITIALIZED;
  initialized = true;
  return ZE_RESULT_SUCCESS;
}

ze_result_t get_drivers(uint32_t *count, ze_driver_handle_t *out) {
  if (!initialized) return ZE_RESULT_ERROR_UNINITIALIZED;
  if (*count != 0 && out != nullptr) *out = reinterpret_cast<ze_driver_handle_t>(&driver_object);
  *count = 1;
  return ZE_RESULT_SUCCESS;
}

// The descriptor has the layout of a context's.
ze_result_t initialize_drivers(uint32_t *count, ze_driver_handle_t *out, ze_context_desc_t *type) {
  const ze_result_t result = initialize(type->flags);
  return result != ZE_RESULT_SUCCESS ? result : get_drivers(count, out);
}

ze_result_t get_devices(ze_driver_handle_t /*driver*/, uint32_t *count, ze_device_handle_t *out) {
  if (*count != 0 && out != nullptr) *out = reinterpret_cast<ze_device_handle_t>(&device_object);
  *count = 1;
  return ZE_RESULT_SUCCESS;
}

ze_result_t describe_device(ze_device_handle_t /*device*/, ze_device_properties_t *out) {
  out->type = ZE_DEVICE_TYPE_VPU;
  out->vendorId = 0x8086;
  out->flags = ZE_DEVICE_PROPERTY_FLAG_INTEGRATED;
  return ZE_RESULT_SUCCESS;
}

ze_result_t create_context(ze_driver_handle_t /*driver*/, const ze_context_desc_t * /*description*/,
                           ze_context_handle_t *out) {
  *out = reinterpret_cast<ze_context_handle_t>(&driver_object);
  return ZE_RESULT_SUCCESS;
}

template <class Item>
ze_result_t list_nothing(ze_driver_handle_t /*driver*/, uint32_t *count, Item * /*out*/) {
  *count = 0;
  return ZE_RESULT_SUCCESS;
}

template <class... Parameters>
ze_result_t succeed(Parameters... /*unused*/) {
  return ZE_RESULT_SUCCESS;
}

template <class... Parameters>
ze_result_t refuse(Parameters... /*unused*/) {
  return ZE_RESULT_ERROR_NOT_AVAILABLE;
}

}  // namespace

ze_result_t zeGetGlobalProcAddrTable(ze_api_version_t version, ze_global_dditable_t *table) {
  table->pfnInit = initialize;
  if (version >= ZE_MAKE_VERSION(1, 10)) {  // the slot is newer than Debian's headers
    reinterpret_cast<void **>(table)[1] = reinterpret_cast<void *>(initialize_drivers);
  }
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeGetDriverProcAddrTable(ze_api_version_t /*version*/, ze_driver_dditable_t *table) {
  table->pfnGet = get_drivers;
  table->pfnGetProperties = succeed;
  table->pfnGetExtensionProperties = list_nothing;
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeGetDeviceProcAddrTable(ze_api_version_t /*version*/, ze_device_dditable_t *table) {
  table->pfnGet = get_devices;
  table->pfnGetProperties = describe_device;
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeGetContextProcAddrTable(ze_api_version_t /*version*/, ze_context_dditable_t *table) {
  table->pfnCreate = create_context;
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeGetMemProcAddrTable(ze_api_version_t /*version*/, ze_mem_dditable_t *table) {
  table->pfnGetAllocProperties = refuse;
  return ZE_RESULT_SUCCESS;
}
