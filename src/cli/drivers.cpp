#include "drivers.hpp"

#include <unistd.h>

#include <iostream>

#include <ptrkind/device.h>
#include <ptrkind/testing/emulation.hpp>
#include <ptrkind/testing/process.hpp>

#include "table.hpp"

namespace ptrkind::cli {
namespace {

using testing::Driver;
using testing::Source;
using testing::Vendor;

// How a probe ends. Its output gives the reason.
constexpr int kHasGpu = 0;
constexpr int kHasNoGpu = 10;
constexpr int kNotInstalled = 11;

struct Probe {
  Vendor vendor;
  int outcome;
  std::string reason;
};

Probe probe_in_child(Vendor vendor) {
  const testing::ProcessResult child = testing::run_process(
      {testing::this_program(), "internal-probe", "--vendor", name_of(vendor)});
  if (child.exit_code == kHasGpu || child.exit_code == kHasNoGpu ||
      child.exit_code == kNotInstalled) {
    // A driver may have printed something first.
    return {vendor, child.exit_code, child.out.substr(child.out.rfind('\n') + 1)};
  }
  return {vendor, child.exit_code,
          "starting it ended a trial process with status " + std::to_string(child.exit_code)};
}

// The first candidate with a GPU; else the first that is installed; else the first.
Probe probe_best(const std::vector<Vendor> &candidates) {
  std::optional<Probe> best;
  for (const Vendor vendor : candidates) {
    Probe probe = probe_in_child(vendor);
    if (probe.outcome == kHasGpu) return probe;
    if (!best || (best->outcome == kNotInstalled && probe.outcome != kNotInstalled)) best = probe;
  }
  return *best;
}

std::vector<Vendor> candidates_for(Vendor vendor, const Options &options) {
  if (vendor != Vendor::hip7 || !options.vendors.empty()) return {vendor};
  return {Vendor::hip7, Vendor::hip6, Vendor::hip5, Vendor::hsa};
}

// Why ptrkind was told not to answer for this vendor, or empty.
std::string exclusion_of(Vendor vendor) {
  ptrkind_backend_info info;
  ptrkind_query_backend(backend_of(vendor), &info);
  if (info.state == PTRKIND_STATE_SWITCHED_OFF) return "PTRKIND_BACKENDS does not list it";
  if (info.state == PTRKIND_STATE_NOT_BUILT) return "it was left out of this build";
  return {};
}

void start(Choice &choice, Source source) {
  try {
    Driver &driver = Driver::start(choice.vendor, source);
    if (driver.device_count() == 0) throw testing::Unsupported("the driver lists no GPU");
    choice.driver = &driver;
  } catch (const testing::Error &error) {
    choice.problem = error.what();
  }
}

}  // namespace

bool Choice::is_emulated() const { return testing::counters(vendor).calls != 0; }

Drivers start_drivers(const Options &options) {
  const std::vector<Vendor> wanted =
      options.vendors.empty() ? testing::gpu_vendors() : options.vendors;
  Drivers drivers{options.source.value_or(Source::emulated), {}};
  std::vector<Probe> probes;
  for (const Vendor vendor : wanted) {
    const bool look = options.source != Source::emulated && exclusion_of(vendor).empty();
    probes.push_back(look ? probe_best(candidates_for(vendor, options))
                          : Probe{vendor, kNotInstalled, {}});
    if (probes.back().outcome == kHasGpu) drivers.source = Source::real;
  }

  const bool real = drivers.source == Source::real;
  for (std::size_t index = 0; index < wanted.size(); ++index) {
    const Probe &probe = probes[index];
    Choice choice{real ? probe.vendor : wanted[index], nullptr, exclusion_of(wanted[index]),
                  probe.reason};
    if (choice.problem.empty()) {
      // A real driver with no GPU is started too, so that ptrkind meets it as in an application.
      if (!real || probe.outcome == kHasGpu || probe.outcome == kHasNoGpu) {
        start(choice, drivers.source);
      } else {
        choice.problem = probe.reason;
      }
    }
    drivers.choices.push_back(choice);
  }
  return drivers;
}

std::string Drivers::summary() const {
  bool real = false;
  bool emulated = false;
  for (const Choice &choice : choices) {
    if (choice.driver != nullptr) (choice.is_emulated() ? emulated : real) = true;
  }
  if (real) return emulated ? "mixed" : "real";
  return emulated ? "emulated" : "none";
}

std::string Drivers::banner() const {
  std::string text = "ptrkind " + version() + ": ";
  if (summary() == "none") return text + "no GPU driver could be started.\n";
  if (summary() == "real") return text + "using REAL GPUs.\n";
  if (summary() == "mixed") return text + "using REAL GPUs and EMULATED drivers.\n";
  text += "using EMULATED drivers, not real GPUs.\n";
  if (source == Source::real) return text + "They were found in place of the real drivers.\n";
  Table reasons;
  for (const Choice &choice : choices) {
    if (choice.no_gpu.empty()) continue;
    reasons.push_back({ptrkind_backend_name(backend_of(choice.vendor)), choice.no_gpu});
  }
  return reasons.empty() ? text : text + "No real GPU was found:\n" + render(reasons);
}

Json Drivers::json_header() const {
  Json no_gpu = Json::object();
  for (const Choice &choice : choices) {
    if (choice.no_gpu.empty()) continue;
    no_gpu.set(ptrkind_backend_name(backend_of(choice.vendor)), choice.no_gpu);
  }
  return Json::object()
      .set("version", version())
      .set("drivers", summary())
      .set("no_real_gpu", no_gpu);
}

int run_probe(Vendor vendor) {
  constexpr unsigned kPatienceSeconds = 120;  // A sick GPU can hang its driver for good.
  alarm(kPatienceSeconds);
  try {
    Driver::load(vendor, Source::real);
  } catch (const testing::Error &error) {
    std::cout << '\n' << error.what();
    return kNotInstalled;
  }
  Choice choice{vendor, nullptr, {}, {}};
  start(choice, Source::real);
  std::cout << '\n';
  if (choice.driver != nullptr) return kHasGpu;
  ptrkind_backend_info info;
  ptrkind_query_backend(backend_of(vendor), &info);
  const bool stub = info.state == PTRKIND_STATE_STUB;
  std::cout << (stub ? "only a stub library is installed: " : "a driver is installed, but ")
            << choice.problem;
  return kHasNoGpu;
}

std::string version() {
  return std::to_string(PTRKIND_VERSION_MAJOR) + "." + std::to_string(PTRKIND_VERSION_MINOR) + "." +
         std::to_string(PTRKIND_VERSION_PATCH);
}

}  // namespace ptrkind::cli
