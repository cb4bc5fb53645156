#include "testing/emulator/core/release.hpp"

#include <map>
#include <sstream>

namespace ptrkind::emulator {

Release &emulated_release() {
  static Release release;
  return release;
}

bool choose_release(const std::string &names) {
  const std::map<std::string, int> rocm = {{"rocm-5.2", 52}, {"rocm-6.0", 60}, {"rocm-6.1", 61},
                                           {"rocm-6.3", 63}, {"rocm-6.4", 64}, {"rocm-7.2", 72}};
  Release chosen;
  std::istringstream list(names);
  for (std::string name; std::getline(list, name, ',');) {
    if (rocm.count(name) != 0) {
      chosen.rocm = rocm.at(name);
    } else if (name == "no-svm") {
      chosen.rocm_has_svm = false;
    } else if (name == "intel-22" || name == "intel-26") {
      chosen.intel = name == "intel-22" ? 22 : 26;
    } else if (name == "pools") {
      chosen.intel_pools = true;
    } else if (name == "cuda-11.0") {
      chosen.cuda_is_old = true;
    } else if (name == "no-concurrent-managed") {
      chosen.cuda_has_concurrent_managed = false;
    } else if (!name.empty()) {
      return false;
    }
  }
  emulated_release() = chosen;
  return true;
}

}  // namespace ptrkind::emulator
