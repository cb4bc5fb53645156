// Machine profiles, faults, switches and counters of the emulated drivers. For the HIP vendors
// these concern HIP itself; pass Vendor::hsa for the HSA runtime beneath it.
#ifndef PTRKIND_TESTING_EMULATION_HPP
#define PTRKIND_TESTING_EMULATION_HPP

#include <cstdint>
#include <string>
#include <vector>

#include <ptrkind/testing/driver.hpp>
#include <ptrkind/testing/emulator.h>

namespace ptrkind::testing {

// <ptrkind/testing/emulator.h> describes each.
enum class Machine : std::uint8_t {
  mixed,
  fast_peers,
  pcie_peers,
  no_peers,
  grace_hopper,
  mi300a,
  mi300a_xnack
};

const char *name_of(Machine machine);
std::vector<Machine> every_machine();

// Devices cannot change under a running driver, so this throws if one has been initialised.
void use_machine(Machine machine);

// While it lives, the nth driver call from now fails. A driver has one fault at a time.
class Fault {
 public:
  static constexpr std::uint64_t kEveryCall = PTRKIND_EMULATOR_EVERY_CALL;

  // Only calls to `function` count, unless it is null. With no `code`, the vendor's unknown error.
  explicit Fault(Vendor vendor, const char *function = nullptr, std::uint64_t nth = kEveryCall,
                 int code = 0);
  Fault(const Fault &) = delete;
  Fault &operator=(const Fault &) = delete;
  ~Fault();

  [[nodiscard]] int code() const { return code_; }
  [[nodiscard]] bool struck() const;

 private:
  ptrkind_emulator_driver driver_;
  int code_;
  std::uint64_t failures_before_;
};

// While it lives, the driver is a stub, has no device, has a sticky error or has shut down.
class DriverState {
 public:
  DriverState(Vendor vendor, ptrkind_emulator_state state);
  DriverState(const DriverState &) = delete;
  DriverState &operator=(const DriverState &) = delete;
  ~DriverState();

 private:
  ptrkind_emulator_driver driver_;
};

// While it lives, one of PTRKIND_EMULATOR_SWITCH_LIST is set.
class Switch {
 public:
  explicit Switch(std::string name, bool on = true);
  Switch(const Switch &) = delete;
  Switch &operator=(const Switch &) = delete;
  ~Switch();

 private:
  std::string name_;
  bool was_on_;
};

// The totals since the process began.
ptrkind_emulator_counters counters(Vendor vendor);

// Counts from its construction: Meter meter(vendor); ...; EXPECT_EQ(meter.read().calls, 0U);
class Meter {
 public:
  explicit Meter(Vendor vendor) : vendor_(vendor), start_(counters(vendor)) {}

  // The change in every counter. One that has fallen wraps around.
  [[nodiscard]] ptrkind_emulator_counters read() const;

 private:
  Vendor vendor_;
  ptrkind_emulator_counters start_;
};

}  // namespace ptrkind::testing

#endif
