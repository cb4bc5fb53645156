// ptrkind info: what the library says of each backend and device.
#include <array>
#include <cstdio>
#include <iostream>

#include <ptrkind/device.h>

#include "commands.hpp"
#include "drivers.hpp"
#include "table.hpp"

namespace ptrkind::cli {
namespace {

using Words = std::vector<std::string>;

struct BackendReport {
  const char *name;
  ptrkind_backend_info info;
  std::string source;  // each of these three is empty if there is none
  std::string version;
  std::string reason;
  std::vector<ptrkind_device_info> devices;
};

std::string version_of(const ptrkind_backend_info &info) {
  if (info.version_major == 0) return {};
  const std::string major = std::to_string(info.version_major);
  return info.version_minor < 0 ? major : major + "." + std::to_string(info.version_minor);
}

BackendReport report_on(ptrkind_backend backend, const Choice *choice) {
  BackendReport report{ptrkind_backend_name(backend), {}, {}, {}, {}, {}};
  ptrkind_query_backend(backend, &report.info);
  report.version = version_of(report.info);
  if (choice != nullptr) report.reason = choice->problem;
  if (choice != nullptr && choice->driver != nullptr) {
    report.source = choice->is_emulated() ? "emulated" : "real";
  }
  if (report.info.state == PTRKIND_STATE_FAILED)
    report.reason = ptrkind_status_text(report.info.failure);
  for (int ordinal = 0; ordinal < report.info.device_count; ++ordinal) {
    ptrkind_device_info device;
    const ptrkind_status status = ptrkind_query_device(backend, ordinal, &device);
    if (status == PTRKIND_OK) {
      report.devices.push_back(device);
    } else {
      report.reason = "device " + std::to_string(ordinal) + ": " + ptrkind_status_text(status);
    }
  }
  return report;
}

std::string uuid_of(const ptrkind_device_info &device) {
  std::string text;
  for (std::size_t index = 0; index < sizeof device.uuid; ++index) {
    std::array<char, 3> digits{};
    std::snprintf(digits.data(), digits.size(), "%02x", device.uuid[index]);
    if (index == 4 || index == 6 || index == 8 || index == 10) text += '-';
    text += digits.data();
  }
  return text;
}

Words capabilities_of(const ptrkind_device_info &device) {
  Words words;
  for (const auto &[bit, name] :
       {std::pair{PTRKIND_CAP_INTEGRATED, "integrated"},
        std::pair{PTRKIND_CAP_MALLOC_MEMORY, "malloc-memory"},
        std::pair{PTRKIND_CAP_MANAGED, "managed"},
        std::pair{PTRKIND_CAP_CONCURRENT_MANAGED, "concurrent-managed"}}) {
    if ((device.capabilities & bit) != 0) words.emplace_back(name);
  }
  return words;
}

std::vector<int> ordinals_in(std::uint64_t mask) {
  std::vector<int> ordinals;
  for (int ordinal = 0; mask != 0; ++ordinal, mask >>= 1) {
    if ((mask & 1) != 0) ordinals.push_back(ordinal);
  }
  return ordinals;
}

Json string_or_null(const std::string &text) {
  return text.empty() ? Json::null() : Json::string(text);
}

Json json_of_peers(std::uint64_t mask) {
  Json peers = Json::array();
  for (const int peer : ordinals_in(mask)) peers.push(Json::integer(peer));
  return peers;
}

Json json_of(const ptrkind_device_info &device) {
  Json capabilities = Json::array();
  for (const std::string &word : capabilities_of(device)) capabilities.push(Json::string(word));
  return Json::object()
      .set("ordinal", Json::integer(device.ordinal))
      .set("root", Json::integer(device.root))
      .set("name", device.name)
      .set("uuid", uuid_of(device))
      .set("pci_address", string_or_null(device.pci_address))
      .set("capabilities", capabilities)
      .set("peers", json_of_peers(device.peers))
      .set("fast_peers", json_of_peers(device.fast_peers));
}

Json json_of(const BackendReport &report) {
  Json devices = Json::array();
  for (const ptrkind_device_info &device : report.devices) devices.push(json_of(device));
  return Json::object()
      .set("backend", report.name)
      .set("state", ptrkind_state_name(report.info.state))
      .set("reason", string_or_null(report.reason))
      .set("vendor_code", Json::integer(report.info.vendor_code))
      .set("driver", string_or_null(report.source))
      .set("version", string_or_null(report.version))
      .set("devices", devices);
}

std::string join(const Words &words) {
  std::string text;
  for (const std::string &word : words) text += (text.empty() ? "" : ", ") + word;
  return text.empty() ? "none" : text;
}

void add_rows(Table &table, const ptrkind_device_info &device) {
  Words peers;
  for (const int peer : ordinals_in(device.peers)) {
    const bool fast = (device.fast_peers >> peer & 1) != 0;
    peers.push_back(std::to_string(peer) + (fast ? " (fast link)" : ""));
  }
  table.push_back({"device " + std::to_string(device.ordinal), device.name});
  if (device.root != device.ordinal) {
    table.push_back({"  part of", "device " + std::to_string(device.root)});
  }
  table.push_back({"  UUID", uuid_of(device)});
  table.push_back(
      {"  PCI address", device.pci_address[0] == '\0' ? "unknown" : device.pci_address});
  table.push_back({"  capabilities", join(capabilities_of(device))});
  table.push_back({"  peers", join(peers)});
}

std::string text_of(const BackendReport &report) {
  std::string text = std::string(report.name) + ": " + ptrkind_state_name(report.info.state);
  if (!report.source.empty()) text += ", " + report.source + " driver";
  if (!report.version.empty()) text += ", version " + report.version;
  if (!report.reason.empty()) text += " (" + printable(report.reason) + ")";
  Table table;
  for (const ptrkind_device_info &device : report.devices) add_rows(table, device);
  return text + '\n' + render(table);
}

}  // namespace

int run_info(const Options &options) {
  const Drivers drivers = start_drivers(options);
  std::vector<BackendReport> reports = {report_on(PTRKIND_BACKEND_HOST, nullptr)};
  for (const Choice &choice : drivers.choices) {
    reports.push_back(report_on(backend_of(choice.vendor), &choice));
  }

  if (options.json) {
    Json backends = Json::array();
    for (const BackendReport &report : reports) backends.push(json_of(report));
    std::cout << drivers.json_header().set("backends", backends).text() << '\n';
  } else {
    std::cout << drivers.banner();
    for (const BackendReport &report : reports) std::cout << '\n' << text_of(report);
  }
  return kExitSuccess;
}

}  // namespace ptrkind::cli
