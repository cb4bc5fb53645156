// Real CUDA and HIP refuse to open an IPC handle in the process that made it.
#pragma once

#include <cstddef>
#include <functional>
#include <mutex>

#include "vendor_abi.hpp"

namespace ptrkind::testing::detail {

// A child process that allocates and exports on request, and ends when this process does.
class Exporter {
 public:
  using Work = std::function<IpcHandle(std::size_t size, int device)>;

  // Forks, so it must come before the driver is initialised. `work` runs in the child.
  explicit Exporter(const Work &work);
  Exporter(const Exporter &) = delete;
  Exporter &operator=(const Exporter &) = delete;
  ~Exporter();

  IpcHandle request(std::size_t size, int device);

 private:
  std::mutex mutex_;
  int socket_ = -1;
  int child_ = -1;
};

}  // namespace ptrkind::testing::detail
