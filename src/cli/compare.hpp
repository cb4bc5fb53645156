// Where a real driver's raw answers differ from its emulator's.
#pragma once

#include "checks.hpp"

namespace ptrkind::cli {

struct Difference {
  std::string memory;
  std::string field;
  std::string real;
  std::string emulated;
};

struct Comparison {
  std::string release;  // as PTRKIND_EMULATOR_RELEASE names it
  int compared = 0;
  std::vector<Difference> differences;
};

// Compares the checks on device 0. The emulator runs in a child process, because it has
// the real driver's soname. It is set to the driver's release, with no switch.
Comparison compare_with_emulator(const testing::Driver &driver, Platform platform,
                                 const std::vector<MemoryCheck> &checks);

// What that child does.
void print_emulated_answers(testing::Vendor vendor);

}  // namespace ptrkind::cli
