#include "compare.hpp"

#include <cstdlib>
#include <iostream>
#include <map>
#include <sstream>

#include <ptrkind/testing/process.hpp>

#include "vendor_numbers.hpp"

namespace ptrkind::cli {

namespace {

// The newest release that the emulator knows, and that is not newer than this one.
std::string rocm_release(const testing::Driver &hip) {
  int version = 0;
  bool svm = false;
  hip.check("hipRuntimeGetVersion", &version);
  hip.check("hsa_system_get_info", hsa::kSystemSvmSupported, &svm);
  const int release = version / hip::kVersionMajorUnit * 10 +
                      version % hip::kVersionMajorUnit / hip::kVersionMinorUnit;
  int known = release >= 70 ? 72 : 52;
  for (const int candidate : {60, 61, 63, 64}) {
    if (release >= candidate && release < 70) known = candidate;
  }
  return "rocm-" + std::to_string(known / 10) + "." + std::to_string(known % 10) +
         (svm ? "" : ",no-svm");
}

std::string intel_release(const testing::Driver &ze) {
  int version = 0;
  ze.check("zeDriverGetApiVersion", ze.driver_handle(0), &version);
  if (version <= ze::kApiVersion13) return "intel-22";
  return ze.device_count() == 1 ? "intel-26,pools" : "intel-26";
}

std::string release_of(const testing::Driver &driver, Platform platform) {
  if (const char *chosen = std::getenv("PTRKIND_EMULATOR_RELEASE")) return chosen;
  if (platform == Platform::emulator) return "";
  if (driver.vendor() == testing::Vendor::ze) return intel_release(driver);
  return driver.find("hipInit") != nullptr ? rocm_release(driver) : "";
}

// These follow from the card, the compiler's layout of a module, or what was allocated before.
bool is_incidental(const std::string &memory, const std::string &field) {
  const auto has = [](const std::string &text, const char *part) {
    return text.find(part) != std::string::npos;
  };
  if (has(field, "zeMem")) {
    return memory == "freed_managed" ||
           (has(field, "page_size") && (has(memory, "pinned") || memory == "write_combined"));
  }
  if (has(field, "mapping_base")) return memory == "ipc_opened";
  if (!has(field, "hsa_") && !has(field, "hip")) return false;
  if (has(memory, "freed_")) return has(field, "_base");
  return has(memory, "_symbol") &&
         (has(field, "_base") || has(field, "hsa_amd_pointer_info.size") ||
          has(field, "allocation_flags"));
}

}  // namespace

Comparison compare_with_emulator(const testing::Driver &driver, Platform platform,
                                 const std::vector<MemoryCheck> &checks) {
  const testing::Vendor vendor = driver.vendor();
  Comparison comparison;
  comparison.release = release_of(driver, platform);
  const testing::ProcessResult child = testing::run_process(
      {testing::this_program(), "internal-answers", "--vendor", name_of(vendor)},
      {"PTRKIND_EMULATOR_SWITCHES", "PTRKIND_EMULATOR_RELEASE=" + comparison.release});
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

  for (const MemoryCheck &check : checks) {
    if (check.device != 0) continue;
    for (const auto &[field, value] : check.raw.fields) {
      const auto other = emulated.find({check.memory, field});
      if (other == emulated.end() || is_incidental(check.memory, field)) continue;
      ++comparison.compared;
      if (other->second != value) {
        comparison.differences.push_back({check.memory, field, value, other->second});
      }
    }
  }
  return comparison;
}

void print_emulated_answers(testing::Vendor vendor) {
  for (const MemoryCheck &check :
       check_memory(testing::Driver::start(vendor), Platform::emulator)) {
    if (check.device != 0) continue;
    for (const auto &[field, value] : check.raw.fields) {
      std::cout << check.memory << ' ' << field << ' ' << value << '\n';
    }
  }
}

}  // namespace ptrkind::cli
