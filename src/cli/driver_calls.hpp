// What the checks share in calling a vendor's driver.
#pragma once

#include <functional>
#include <future>
#include <utility>

#include <ptrkind/testing/driver.hpp>

namespace ptrkind::cli {

inline bool is_cuda(const testing::Driver &driver) {
  return driver.vendor() == testing::Vendor::cuda;
}
inline bool is_hip(const testing::Driver &driver) { return driver.find("hipInit") != nullptr; }

constexpr int kNoDevice = -1;

// A new thread has no context or device but the one that it is given.
template <class Work>
void on_thread(testing::Driver &driver, int device, const Work &work) {
  std::async(std::launch::async, [&] {
    if (device != kNoDevice && is_cuda(driver)) {
      driver.check("cuCtxSetCurrent", driver.context(device));
    } else if (device != kNoDevice) {
      driver.check("hipSetDevice", device);
    }
    work();
  }).get();
}

// Cleans up after a check, however that ends.
class AtEnd {
 public:
  explicit AtEnd(std::function<void()> action) : action_(std::move(action)) {}
  AtEnd(const AtEnd &) = delete;
  AtEnd &operator=(const AtEnd &) = delete;
  ~AtEnd() { action_(); }

 private:
  std::function<void()> action_;
};

}  // namespace ptrkind::cli
