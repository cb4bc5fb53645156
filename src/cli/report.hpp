// What the selftest found, as text or as JSON.
#pragma once

#include "compare.hpp"
#include "drivers.hpp"
#include "timings.hpp"

namespace ptrkind::cli {

struct VendorReport {
  testing::Vendor vendor;
  Platform platform = Platform::hardware;
  int devices = 0;
  std::string untested;  // the reason, if so
  std::string failure;   // of a real driver that is present
  std::vector<NamedCheck> passivity;
  std::vector<MemoryCheck> checks;
  std::vector<NamedCheck> hazards;
  std::vector<Timing> timings;
  std::optional<Comparison> comparison;
};

struct Report {
  std::vector<VendorReport> vendors;
  std::vector<CopyCheck> copies;
  std::string unfinished;  // the step that ran out of time, if one did

  [[nodiscard]] int count(Verdict verdict) const {
    int total = verdict == Verdict::mismatch && !unfinished.empty() ? 1 : 0;
    const auto add = [&](const auto &checks) {
      for (const auto &check : checks) total += check.outcome.verdict == verdict ? 1 : 0;
    };
    for (const VendorReport &vendor : vendors) {
      add(vendor.passivity);
      add(vendor.checks);
      add(vendor.hazards);
      total += verdict == Verdict::mismatch && !vendor.failure.empty() ? 1 : 0;
    }
    add(copies);
    return total;
  }
};

std::string text_of(const Drivers &drivers, const Report &report);
Json json_of(const Drivers &drivers, const Report &report);

}  // namespace ptrkind::cli
