// What a Buffer needs of a vendor's driver.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include <ptrkind/testing/memory.hpp>

namespace ptrkind::testing::detail {

// A request for memory, what the vendor made of it, and the steps that give it back.
struct Block {
  Block(Memory kind, std::size_t bytes, int ordinal) : memory(kind), size(bytes), device(ordinal) {}
  Block(const Block &) = delete;
  Block &operator=(const Block &) = delete;
  ~Block();

  Memory memory;
  std::size_t size;  // grows where the vendor's API makes the caller round
  int device;        // becomes ptrkind's ordinal, where that differs
  void *data = nullptr;
  bool cpu_mapped = false;                  // device memory that the CPU can use
  bool cpu_denied = false;                  // managed memory that it cannot use while a kernel runs
  std::vector<std::function<void()>> undo;  // run last first, also after a half-done allocation

  // Moves bytes in or out where the CPU cannot. Complete on return.
  std::function<void(void *dst, const void *src, std::size_t size)> copy;
};

class Allocator : public Driver {
 public:
  // The memory is one that every_memory lists, and the device exists.
  virtual void allocate(Block &block) = 0;

 protected:
  using Driver::Driver;

  // Makes `block` call this entry point when it is freed.
  template <class... Args>
  void on_free(Block &block, const char *name, Args... args) {
    block.undo.emplace_back([this, name, args...] { call(name, args...); });
  }
};

// The constructors of the vendors' drivers. `library` is a dlopen handle.
std::unique_ptr<Allocator> make_cuda_driver(Source source, void *library);
std::unique_ptr<Allocator> make_hip_driver(Vendor vendor, Source source, void *library);
std::unique_ptr<Allocator> make_hsa_driver(Source source, void *library);
std::unique_ptr<Allocator> make_ze_driver(Source source, void *library);

// Memory::heap, mapped or static_data.
void allocate_plain(Block &block);

// Gives the block fresh anonymous pages.
void map_pages(Block &block);

// Even on an APU, mappings and imports are made for the GPU alone.
constexpr bool is_cpu_mapped_on_apu(Memory memory) {
  return memory != Memory::virtual_device && memory != Memory::ipc_opened;
}

// Runs `last` after `work`, even if that throws.
template <class Work, class Last>
void finally(const Work &work, const Last &last) {
  try {
    work();
  } catch (...) {
    last();
    throw;
  }
  last();
}

constexpr std::size_t round_up(std::size_t size, std::size_t granule) {
  return (size + granule - 1) / granule * granule;
}

}  // namespace ptrkind::testing::detail
