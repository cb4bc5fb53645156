// The few calls to HIP that change nothing.
#pragma once

#include "hip/driver.hpp"
#include "os/base.hpp"

namespace ptrkind::hip {

// An entry of HIP's own table.
struct Record {
  bool known = false;
  // Whatever was allocated straight from HSA matches one object, of the largest size, on device 0.
  bool catch_all = false;
  bool managed = false;
  int32_t ordinal = -1;
  uint32_t id = 0;
};

// Makes no call if HIP is idle, which a call would start on every GPU; if the process is exiting,
// when HIP may be destroyed; or if the call would erase a pending error, as it does before HIP 7.
class HipCalls {
 public:
  enum class IfIdle : uint8_t { leave, start };

  explicit HipCalls(Instance &rocm, IfIdle if_idle = IfIdle::leave);

  [[nodiscard]] bool can_ask() const { return api_ != nullptr; }

  [[nodiscard]] Record find(uintptr_t address) const;

  // Of a known record. Empty if the call fails, or gives no base, as for registered memory.
  [[nodiscard]] os::Span bounds(uintptr_t address) const;

  // -1 if the call fails.
  [[nodiscard]] int device_count() const;

  struct Identity {
    char pci_address[16];
    Uuid uuid;
  };
  [[nodiscard]] bool identify(int ordinal, Identity &out) const;

 private:
  [[nodiscard]] bool succeeded(int result) const;

  const Api *api_;
  int pending_ = kSuccess;
};

}  // namespace ptrkind::hip
