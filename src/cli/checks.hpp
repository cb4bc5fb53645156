// The selftest's checks.
#pragma once

#include <optional>

#include <ptrkind/status.h>

#include "raw.hpp"

namespace ptrkind::cli {

// What lies under a driver's API. A kernel stand-in runs no GPU work.
enum class Platform : std::uint8_t { emulator, stand_in, hardware };

enum class Verdict : std::uint8_t { ok, unsupported, not_checked, mismatch };

const char *name_of(Verdict verdict);

struct Outcome {
  Verdict verdict = Verdict::ok;
  std::string detail;  // the first thing wrong, or a remark
};

class Mismatch : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A driver that will not allocate what it should counts as a mismatch too.
template <class Check>
void judge(Outcome &outcome, const Check &check) {
  try {
    check();
  } catch (const testing::Unsupported &error) {
    outcome = {Verdict::unsupported, error.what()};
  } catch (const std::runtime_error &error) {
    outcome = {Verdict::mismatch, error.what()};
  }
}

// Throws unless the status is OK.
void expect_ok(ptrkind_status status, const std::string &what);

struct NamedCheck {
  std::string name;
  Outcome outcome;
};

struct MemoryCheck {
  std::string memory;
  int device = 0;
  std::string expected;
  std::string answer;
  std::string domain;
  std::optional<bool> cpu_can_read;  // found by trying
  bool copies_checked = false;
  RawAnswers raw;
  Outcome outcome;
};

// Every kind of the started driver's memory on each of its devices, then freed memory. A real
// device may be readable where ptrkind promises nothing; an emulated one may not.
std::vector<MemoryCheck> check_memory(testing::Driver &driver, Platform platform);

struct CopyCheck {
  testing::Vendor from;
  testing::Vendor to;
  int copies = 0;  // that were checked
  Outcome outcome;
};

// ptrkind_copy between every two ordinary kinds of these started vendors.
std::vector<CopyCheck> check_copies(const std::vector<testing::Vendor> &vendors,
                                    bool over_stand_in);

}  // namespace ptrkind::cli
