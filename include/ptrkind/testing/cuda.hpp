// Device memory that CUDA's driver disowns: it answers as it does for plain host memory, but the
// CPU faults there. These work on the emulator and on a GPU, and leave the current context alone.
#ifndef PTRKIND_TESTING_CUDA_HPP
#define PTRKIND_TESTING_CUDA_HPP

#include <cstddef>
#include <functional>
#include <memory>

#include <ptrkind/testing/buffer.hpp>

namespace ptrkind::testing {

// What malloc gives inside a kernel. A device's heap holds 8 MiB.
class KernelAllocation {
 public:
  explicit KernelAllocation(std::size_t size = Buffer::kDefaultSize, int device = 0);
  ~KernelAllocation();

  [[nodiscard]] void *data() const;

 private:
  std::unique_ptr<detail::Block> block_;
};

// What cuMemAllocAsync gives during a stream capture. The driver owns up to it only between
// launch() and trim().
class GraphAllocation {
 public:
  // `during_capture` gets the address before the capture ends.
  explicit GraphAllocation(std::size_t size = Buffer::kDefaultSize, int device = 0,
                           const std::function<void(void *)> &during_capture = {});
  ~GraphAllocation();

  [[nodiscard]] void *data() const;

  // Complete on return. After trim(), which frees the memory, it can be launched again.
  void launch();
  void trim();

 private:
  std::unique_ptr<detail::Block> block_;
  void *stream_ = nullptr;
  void *runnable_ = nullptr;
  bool is_launched_ = false;
};

}  // namespace ptrkind::testing

#endif
