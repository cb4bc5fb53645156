// Chooses between real and emulated drivers, and starts them.
#pragma once

#include "checks.hpp"
#include "json.hpp"
#include "options.hpp"

namespace ptrkind::cli {

// One GPU backend's driver.
struct Choice {
  testing::Vendor vendor;
  testing::Driver *driver = nullptr;  // null: not started
  std::string problem;                // why not
  std::string no_gpu;                 // why no real driver is used, if one was looked for
  std::string failure;                // of a real driver that is present
  bool has_broken_emulator = false;

  // An emulator is one also where it was found in place of a real driver.
  [[nodiscard]] Platform platform() const;
  [[nodiscard]] bool is_emulated() const { return platform() == Platform::emulator; }
};

struct Drivers {
  testing::Source source;
  std::vector<Choice> choices;

  // "real", "emulated", "mixed" or "none".
  [[nodiscard]] std::string summary() const;

  [[nodiscard]] bool has_stand_in() const;

  // Says plainly what is in use.
  [[nodiscard]] std::string banner() const;

  // A report's first members.
  [[nodiscard]] Json json_header() const;
};

Drivers start_drivers(const Options &options);

// Starts a real driver to see whether it has a GPU. It runs in a child process, because a driver
// that has none would stay loaded and keep its emulator out.
int run_probe(testing::Vendor vendor, unsigned time_limit);

}  // namespace ptrkind::cli
