// Memory of any kind in one line, and the truth about it.
#ifndef PTRKIND_TESTING_BUFFER_HPP
#define PTRKIND_TESTING_BUFFER_HPP

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include <ptrkind/allocation.h>
#include <ptrkind/testing/memory.hpp>

namespace ptrkind::testing {

// Follows from how a buffer was allocated. ptrkind is never asked.
struct Truth {
  ptrkind_attr attr;      // `device` is -1 for plain host memory, else the allocating device
  ptrkind_origin origin;  // unknown for plain host memory
  void *base;             // null for plain host memory
  std::size_t size;       // as the vendor rounded it for pitch, mappings and pages; or 0
};

namespace detail {
struct Block;
}

// Allocates through the vendor's own API, starting the emulated driver if none is loaded. Every
// member leaves the thread's current context and device as it found them.
class Buffer {
 public:
  static constexpr std::size_t kDefaultSize = 4096;

  // Throws Unsupported if the vendor or this machine has no such memory or device.
  Buffer(Vendor vendor, Memory memory, std::size_t size = kDefaultSize, int device = 0);
  explicit Buffer(MemoryCase memory_case, std::size_t size = kDefaultSize, int device = 0)
      : Buffer(memory_case.vendor, memory_case.memory, size, device) {}

  Buffer(Buffer &&other) noexcept;
  Buffer &operator=(Buffer &&other) noexcept;
  ~Buffer();

  // Frees the memory now. data() keeps the stale address, for tests of freed memory.
  void free();

  [[nodiscard]] void *data() const { return data_; }
  [[nodiscard]] void *at(std::size_t offset) const { return static_cast<char *>(data_) + offset; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] MemoryCase memory_case() const { return case_; }
  [[nodiscard]] const Truth &truth() const { return truth_; }

  // Complete on return. Memory that the CPU cannot touch goes through the vendor's copy.
  void write(const std::vector<std::uint8_t> &bytes, std::size_t offset = 0);
  [[nodiscard]] std::vector<std::uint8_t> read() const { return read(0, size_); }
  [[nodiscard]] std::vector<std::uint8_t> read(std::size_t offset, std::size_t size) const;

  // How an answer departs from the truth, in words; empty if it does not. The device counts only
  // for device memory, and the size may be rounded up to a granule of at most 2 MiB. An origin or
  // bounds that are not known are a departure, except where the driver does not tell them.
  [[nodiscard]] std::string mismatch(ptrkind_attr answer) const;
  [[nodiscard]] std::string mismatch(const ptrkind_allocation &answer) const;

 private:
  void check_range(std::size_t offset, std::size_t size) const;
  void copy(void *dst, const void *src, std::size_t size) const;

  MemoryCase case_;
  std::size_t size_;
  std::unique_ptr<detail::Block> block_;
  void *data_;
  Truth truth_;
};

// Bytes that differ with the seed and do not repeat at any power of two:
// source.write(pattern(n, 1)); ...; EXPECT_EQ(target.read(), pattern(n, 1));
std::vector<std::uint8_t> pattern(std::size_t size, unsigned seed = 0);

// Such as "cuda device 1", "ze pinned" or "cuda pinned, CPU denied".
std::string describe(ptrkind_attr attr);

// Whether a load from this address works. Finding out never crashes.
bool cpu_can_read(const void *ptr);

}  // namespace ptrkind::testing

#endif
