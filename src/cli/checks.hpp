// The selftest's checks.
#pragma once

#include <optional>

#include "raw.hpp"

namespace ptrkind::cli {

enum class Verdict : std::uint8_t { ok, unsupported, mismatch };

const char *name_of(Verdict verdict);

struct Outcome {
  Verdict verdict = Verdict::ok;
  std::string detail;  // the first thing wrong, or a remark
};

struct MemoryCheck {
  std::string memory;
  int device = 0;
  std::string expected;
  std::string answer;
  std::string domain;
  std::optional<bool> cpu_can_read;  // found by trying
  RawAnswers raw;
  Outcome outcome;
};

// Every kind of the started driver's memory on each of its devices, then freed memory. A real
// device may be readable where ptrkind promises nothing; an emulated one may not.
std::vector<MemoryCheck> check_memory(testing::Driver &driver, bool emulated);

struct CopyCheck {
  testing::Vendor from;
  testing::Vendor to;
  int copies = 0;
  Outcome outcome;
};

// ptrkind_copy between every two ordinary kinds of these started vendors.
std::vector<CopyCheck> check_copies(const std::vector<testing::Vendor> &vendors);

}  // namespace ptrkind::cli
