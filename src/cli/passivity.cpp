#include "passivity.hpp"

#include <dlfcn.h>

#include <fstream>
#include <map>
#include <sstream>

#include <ptrkind/ptrkind.h>
#include <ptrkind/testing/buffer.hpp>
#include <ptrkind/testing/emulation.hpp>

#include "driver_calls.hpp"
#include "vendor_numbers.hpp"

namespace ptrkind::cli {
namespace {

using testing::Buffer;
using testing::Driver;
using testing::Memory;
using testing::Vendor;

// Facts by name, to be compared before and after.
using Snapshot = std::map<std::string, std::string>;

void expect_unchanged(Snapshot before, Snapshot after, const std::string &cause) {
  for (const auto &fact : after) before.emplace(fact.first, "absent");
  for (const auto &[name, was] : before) {
    const std::string &now = after.emplace(name, "absent").first->second;
    if (now != was) throw Mismatch(cause + " changed " + name + " from " + was + " to " + now);
  }
}

// Every form of query. What they answer is checked elsewhere.
void ask_everything(const Driver &driver, const void *ptr) {
  ptrkind_attr attr;
  ptrkind_allocation allocation;
  ptrkind_placement placement;
  ptrkind_backend_info backend;
  ptrkind_device_info device;
  const iovec block{nullptr, 64};
  (void)ptrkind_is_host(ptr);
  (void)ptrkind_is_device(ptr);
  (void)ptrkind_is_cpu_accessible(ptr);
  ptrkind_query_attr(ptr, &attr);
  ptrkind_query_allocation(ptr, &allocation);
  ptrkind_query_range(ptr, block.iov_len, &attr);
  ptrkind_query_blocks(ptr, &block, 1, nullptr, &attr);
  ptrkind_query_placement(ptr, &placement);
  ptrkind_query_backend(backend_of(driver.vendor()), &backend);
  for (int ordinal = 0; ordinal < backend.device_count; ++ordinal) {
    ptrkind_query_device(backend_of(driver.vendor()), ordinal, &device);
  }
}

// Anonymous memory is left out: malloc and the driver's own threads change it at any time.
void add_mappings(Snapshot &snapshot) {
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    if (line.find('/') == std::string::npos) continue;
    const std::size_t space = line.find(' ');
    snapshot["the mapping " + line.substr(0, space)] = line.substr(space + 1, 4);
  }
}

void add_contexts(const Driver &cuda, Snapshot &snapshot) {
  void *current = nullptr;
  cuda.check("cuCtxGetCurrent", &current);
  snapshot["the current context"] = std::to_string(PTRKIND_ADDRESS(current));
  for (int device = 0; device < cuda.device_count(); ++device) {
    unsigned flags = 0;
    int active = 0;
    cuda.check("cuDevicePrimaryCtxGetState", device, &flags, &active);
    snapshot["primary context " + std::to_string(device)] = active != 0 ? "active" : "inactive";
  }
}

// Taken on the thread that queries. It makes no call that would give that thread a device.
Snapshot snapshot_of_thread(const Driver &driver, int device, Platform platform) {
  Snapshot snapshot;
  add_mappings(snapshot);
  if (is_cuda(driver)) add_contexts(driver, snapshot);
  if (is_hip(driver) && device != kNoDevice) {
    int current = 0;
    snapshot["the last error"] = std::to_string(driver.call("hipPeekAtLastError"));
    driver.check("hipGetDevice", &current);
    snapshot["the current device"] = std::to_string(current);
  }
  if (void *requests = dlsym(RTLD_DEFAULT, "stand_in_requests")) {
    snapshot["the requests to the kernel"] =
        std::to_string(reinterpret_cast<unsigned long (*)()>(requests)());
  }
  if (platform == Platform::emulator) {
    snapshot["the count of allocations"] = std::to_string(counters(driver.vendor()).allocations);
  }
  return snapshot;
}

Snapshot snapshot_of_memory(Driver &driver, const void *ptr) {
  const RawAnswers raw = ask_driver(driver, 0, ptr);
  Snapshot snapshot(raw.fields.begin(), raw.fields.end());
  snapshot["the CPU's access"] = testing::cpu_can_read(ptr) ? "yes" : "no";
  return snapshot;
}

Snapshot snapshot_of_free_memory(Driver &driver) {
  Snapshot snapshot;
  const char *function = is_cuda(driver) ? "cuMemGetInfo_v2" : "hipMemGetInfo";
  for (int device = 0; driver.find(function) != nullptr && device < driver.device_count();
       ++device) {
    on_thread(driver, device, [&] {
      std::size_t free = 0;
      std::size_t total = 0;
      driver.check(function, &free, &total);
      snapshot["the free memory of device " + std::to_string(device)] = std::to_string(free);
    });
  }
  return snapshot;
}

void expect_no_trace(Driver &driver, int device, Platform platform, const Buffer &buffer) {
  const std::string cause = "querying " + name_of(buffer.memory_case()) +
                            (device == kNoDevice ? "" : " from device " + std::to_string(device));
  on_thread(driver, device, [&] {
    const Snapshot before = snapshot_of_thread(driver, device, platform);
    ask_everything(driver, buffer.data());
    expect_unchanged(before, snapshot_of_thread(driver, device, platform), cause);
  });
}

std::vector<Buffer> every_buffer(const Driver &driver) {
  std::vector<Buffer> buffers;
  buffers.emplace_back(driver.vendor(), Memory::mapped);
  for (const Memory memory : every_memory(driver.vendor())) {
    for (int device = 0; device < driver.device_count(); ++device) {
      try {
        buffers.emplace_back(driver.vendor(), memory, Buffer::kDefaultSize, device);
      } catch (const testing::Error &) {  // NOLINT(bugprone-empty-catch): check_memory tells.
      }
    }
  }
  return buffers;
}

void check_every_thread(Driver &driver, Platform platform, const std::vector<Buffer> &buffers,
                        Outcome &outcome) {
  const int devices = is_cuda(driver) || is_hip(driver) ? driver.device_count() : 0;
  for (const Buffer &buffer : buffers) {
    const Snapshot before = snapshot_of_memory(driver, buffer.data());
    const Snapshot free_before = snapshot_of_free_memory(driver);
    for (int device = devices - 1; device >= kNoDevice; --device) {
      expect_no_trace(driver, device, platform, buffer);
    }
    const std::string cause = "querying " + name_of(buffer.memory_case());
    try {
      expect_unchanged(free_before, snapshot_of_free_memory(driver), cause);
    } catch (const Mismatch &mismatch) {
      if (platform != Platform::hardware) throw;
      outcome = {Verdict::not_checked, std::string(mismatch.what()) + ", or another process did"};
    }
    expect_unchanged(before, snapshot_of_memory(driver, buffer.data()), cause);
  }
}

// In global mode, an unsafe call on any thread spoils the capture.
void check_capture(Driver &driver, const std::vector<Buffer> &buffers) {
  const bool cuda = is_cuda(driver);
  const auto ask_about_all = [&] {
    for (const Buffer &buffer : buffers) ask_everything(driver, buffer.data());
  };
  on_thread(driver, 0, [&] {
    void *stream = nullptr;
    void *graph = nullptr;
    driver.check(cuda ? "cuStreamCreate" : "hipStreamCreateWithFlags", &stream, 0);
    driver.check(cuda ? "cuStreamBeginCapture_v2" : "hipStreamBeginCapture", stream,
                 cuda_like::kCaptureGlobal);
    ask_about_all();
    on_thread(driver, kNoDevice, ask_about_all);
    const int code =
        driver.call(cuda ? "cuStreamEndCapture" : "hipStreamEndCapture", stream, &graph);
    if (code != 0) throw Mismatch("ending the capture gave " + std::to_string(code));
    driver.check(cuda ? "cuGraphDestroy" : "hipGraphDestroy", graph);
    driver.check(cuda ? "cuStreamDestroy_v2" : "hipStreamDestroy", stream);
  });
}

}  // namespace

NamedCheck check_first_queries(Driver &driver, Platform platform) {
  NamedCheck check{"before any allocation", {}};
  const Buffer plain(driver.vendor(), Memory::mapped);
  judge(check.outcome, [&] { expect_no_trace(driver, kNoDevice, platform, plain); });
  return check;
}

std::vector<NamedCheck> check_passivity(Driver &driver, Platform platform) {
  std::vector<NamedCheck> checks;
  const auto add = [&](const char *name) -> Outcome & {
    return checks.emplace_back(NamedCheck{name, {}}).outcome;
  };
  const std::vector<Buffer> buffers = every_buffer(driver);
  Outcome &outcome = add("on every kind, from every device");
  judge(outcome, [&] { check_every_thread(driver, platform, buffers, outcome); });
  if (is_cuda(driver) || is_hip(driver)) {
    judge(add("during a stream capture"), [&] { check_capture(driver, buffers); });
  }
  return checks;
}

}  // namespace ptrkind::cli
