// These tests serve emulators and real runtimes alike. PTRKIND_TEST_VENDOR names the one vendor to
// test: an emulator that PTRKIND_EMULATOR_RELEASE shapes, or, under tests/stacks/with, the real
// runtime. Without it, every vendor's emulator is tested as it is.
#pragma once

#include <optional>

#include "query/meanings.hpp"
#include "query/support.hpp"

namespace ptrkind::testing {

// Those of `vendors` that are under test.
std::vector<Vendor> subjects(const std::vector<Vendor> &vendors = every_gpu_vendor());
std::vector<Vendor> hip_subjects();

Source subject_source();

class SubjectTest : public VendorTest {
 protected:
  static Driver &driver() { return Driver::start(vendor(), subject_source()); }
  static int last_device() { return driver().device_count() - 1; }

  static Buffer buffer(Memory memory, size_t size = Buffer::kDefaultSize, int device = 0) {
    driver();
    return {vendor(), memory, size, device};
  }

  // Empty, and reported as not checked, if a given release lacks the kind.
  static std::optional<Buffer> try_buffer(Memory memory, size_t size = Buffer::kDefaultSize,
                                          int device = 0);

  // Where the kernel has its SVM interface, HSA keeps no record of some host memory.
  static bool is_unrecorded(const Buffer &buffer);
};

// Such as 63 for 6.3.
int rocm_release(const Driver &hip);

// hsa_amd_pointer_info's type, asked without ptrkind.
int hsa_type_of(const Driver &driver, const void *ptr);

// Prints what this release or machine cannot do. Gives `condition`, and fails if that is true of an
// emulator that stands for no release.
bool not_checked_if(bool condition, const std::string &reason);

}  // namespace ptrkind::testing

#define PTRKIND_INSTANTIATE_SUBJECTS(suite, list) \
  PTRKIND_INSTANTIATE(suite, list);               \
  GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(suite)
