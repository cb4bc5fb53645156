#include "compare.hpp"

#include <iostream>
#include <map>
#include <sstream>

#include <ptrkind/testing/process.hpp>

namespace ptrkind::cli {

Comparison compare_with_emulator(testing::Vendor vendor, const std::vector<MemoryCheck> &checks) {
  const testing::ProcessResult child = testing::run_process(
      {testing::this_program(), "internal-answers", "--vendor", name_of(vendor)},
      {"PTRKIND_EMULATOR_SWITCHES"});
  if (child.exit_code != 0) {
    throw std::runtime_error(
        std::string("the ") + name_of(vendor) +
        " emulator could not be run for --compare: " + child.err.substr(0, child.err.find('\n')));
  }
  std::map<std::pair<std::string, std::string>, std::string> emulated;
  std::istringstream lines(child.out);
  for (std::string memory, field, value;
       std::getline(lines >> memory >> field >> std::ws, value);) {
    emulated[{memory, field}] = value;
  }

  Comparison comparison;
  for (const MemoryCheck &check : checks) {
    if (check.device != 0) continue;
    for (const auto &[field, value] : check.raw.fields) {
      const auto other = emulated.find({check.memory, field});
      if (other == emulated.end()) continue;
      ++comparison.compared;
      if (other->second != value) {
        comparison.differences.push_back({check.memory, field, value, other->second});
      }
    }
  }
  return comparison;
}

void print_emulated_answers(testing::Vendor vendor) {
  for (const MemoryCheck &check : check_memory(testing::Driver::start(vendor), true)) {
    if (check.device != 0) continue;
    for (const auto &[field, value] : check.raw.fields) {
      std::cout << check.memory << ' ' << field << ' ' << value << '\n';
    }
  }
}

}  // namespace ptrkind::cli
