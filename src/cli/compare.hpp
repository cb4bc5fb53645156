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
  int compared = 0;
  std::vector<Difference> differences;
};

// Compares the checks on device 0. The emulator runs in a child process, with no switch set,
// because it has the real driver's soname.
Comparison compare_with_emulator(testing::Vendor vendor, const std::vector<MemoryCheck> &checks);

// What that child does.
void print_emulated_answers(testing::Vendor vendor);

}  // namespace ptrkind::cli
