#include "hip/hip_calls.hpp"

#include <iterator>

#include "os/exit.hpp"

namespace ptrkind::hip {
namespace {

// Only this call neither starts HIP nor touches its last error. It tells whether this thread has a
// device, as it has from its first HIP call; one such thread proves it for all.
bool is_running(Instance &rocm, const Api &api) {
  if (rocm.hip_has_run) return true;
  if (api.hipGetStreamDeviceId != nullptr && api.hipGetStreamDeviceId(nullptr) < 0) return false;
  if (!rocm.hip_has_run.exchange(true)) os::watch_exit();
  return true;
}

}  // namespace

HipCalls::HipCalls(Instance &rocm, IfIdle if_idle) : api_(rocm.hip()) {
  if (api_ == nullptr) return;
  if (os::is_exiting() || (!is_running(rocm, *api_) && if_idle == IfIdle::leave)) {
    api_ = nullptr;
    return;
  }
  pending_ = api_->hipPeekAtLastError();
  if (pending_ != kSuccess && api_->major_version < 7) api_ = nullptr;
}

bool HipCalls::succeeded(int result) const {
  if (result != kSuccess && pending_ == kSuccess) api_->hipGetLastError();
  return result == kSuccess;
}

Record HipCalls::find(uintptr_t address) const {
  // Each output is narrower than its slot. The call succeeds on unknown memory too.
  uint64_t managed = 0;
  int64_t ordinal = -1;
  uint64_t id = 0;
  uint64_t size = 0;
  int attributes[] = {kPointerIsManaged, kPointerOrdinal, kPointerBufferId, kPointerRangeSize};
  void *slots[] = {&managed, &ordinal, &id, &size};
  if (api_ == nullptr ||
      !succeeded(api_->hipDrvPointerGetAttributes(std::size(slots), attributes, slots,
                                                  os::pointer_to(address))) ||
      static_cast<int32_t>(ordinal) < 0) {
    return {};
  }
  if (static_cast<uint32_t>(size) == UINT32_MAX) return {false, true};
  return {true, false, managed != 0, static_cast<int32_t>(ordinal), static_cast<uint32_t>(id)};
}

os::Span HipCalls::bounds(uintptr_t address) const {
  void *base = nullptr;
  size_t size = 0;
  const bool found = succeeded(api_->hipMemGetAddressRange(&base, &size, os::pointer_to(address)));
  const os::Span span{os::address_of(base), os::address_of(base) + size};
  return found && base != nullptr && span.contains(address) ? span : os::Span{};
}

int HipCalls::device_count() const {
  int count = 0;
  return succeeded(api_->hipGetDeviceCount(&count)) ? count : -1;
}

bool HipCalls::identify(int ordinal, Identity &out) const {
  out = {};
  return succeeded(api_->hipDeviceGetPCIBusId(out.pci_address, sizeof out.pci_address, ordinal)) &&
         (api_->hipDeviceGetUuid == nullptr ||
          succeeded(api_->hipDeviceGetUuid(&out.uuid, ordinal)));
}

}  // namespace ptrkind::hip
