// A real driver changes the address space through its own library's imports, where ptrkind's watch
// listens. The emulators' shared core therefore maps through the vendor library that is loaded.
#pragma once

#include <sys/mman.h>

#include "testing/emulator/core/process.hpp"

namespace ptrkind::emulator {

// Each vendor library has one static object of this type. The newest of a vendor is used.
class MappingCalls {
 public:
  using Map = void *(void *address, size_t size, int protection, int flags, int descriptor);
  using Unmap = void(void *address, size_t size);

  MappingCalls(Driver driver, Map *mapper, Unmap *unmapper);
  MappingCalls(const MappingCalls &) = delete;
  MappingCalls &operator=(const MappingCalls &) = delete;
  ~MappingCalls();

  // Null on failure. An address is only a hint unless the flags have MAP_FIXED.
  static void *map(Driver driver, uintptr_t address, size_t size, int protection, int flags,
                   int descriptor = -1);
  static void unmap(Driver driver, uintptr_t address, size_t size);

 private:
  static const MappingCalls *newest_of(Driver driver);

  Driver vendor_;
  Map *map_;
  Unmap *unmap_;
  std::atomic<MappingCalls *> older_{nullptr};
};

#define PTRKIND_MAP_THROUGH_THIS_LIBRARY(driver)                                  \
  ::ptrkind::emulator::MappingCalls mapping_calls(                                \
      driver,                                                                     \
      [](void *address, size_t size, int protection, int flags, int descriptor) { \
        return mmap(address, size, protection, flags, descriptor, 0);             \
      },                                                                          \
      [](void *address, size_t size) { munmap(address, size); })

}  // namespace ptrkind::emulator
