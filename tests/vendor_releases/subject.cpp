#include "vendor_releases/subject.hpp"

#include <array>

namespace ptrkind::testing {

std::vector<Vendor> subjects(const std::vector<Vendor> &vendors) {
  const char *chosen = getenv("PTRKIND_TEST_VENDOR");
  if (chosen == nullptr) return vendors;
  for (const Vendor vendor : vendors) {
    if (name_of(vendor) == std::string(chosen)) return {vendor};
  }
  return {};
}

std::vector<Vendor> hip_subjects() { return subjects({Vendor::hip5, Vendor::hip6, Vendor::hip7}); }

Source subject_source() {
  return getenv("STAND_IN_FILES") != nullptr ? Source::real : Source::emulated;
}

bool not_checked_if(bool condition, const std::string &reason) {
  if (!condition) return false;
  EXPECT_NE(getenv("PTRKIND_TEST_VENDOR"), nullptr) << reason;
  printf("NOT CHECKED: %s\n", reason.c_str());
  return true;
}

int rocm_release(const Driver &hip) {
  int version = 0;
  hip.check("hipRuntimeGetVersion", &version);
  return version / 10000000 * 10 + version / 100000 % 100;
}

int hsa_type_of(const Driver &driver, const void *ptr) {
  alignas(8) std::array<int, 14> info{sizeof info};
  driver.check("hsa_amd_pointer_info", ptr, info.data(), nullptr, nullptr, nullptr);
  return info[1];
}

std::optional<Buffer> SubjectTest::try_buffer(Memory memory, size_t size, int device) {
  try {
    return buffer(memory, size, device);
  } catch (const Error &error) {
    if (memory == Memory::device || memory == Memory::pinned) throw;
    not_checked_if(true, name_of(memory) + std::string(": ") + error.what());
    return std::nullopt;
  }
}

bool SubjectTest::is_unrecorded(const Buffer &buffer) {
  const bool can_be = buffer.memory_case().memory == Memory::registered ||
                      buffer.truth().attr.kind == PTRKIND_KIND_MANAGED;
  return can_be && backend() == PTRKIND_BACKEND_HIP && hsa_type_of(driver(), buffer.data()) == 0;
}

}  // namespace ptrkind::testing
