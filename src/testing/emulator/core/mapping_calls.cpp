#include "testing/emulator/core/mapping_calls.hpp"

#include "testing/emulator/core/arena.hpp"

namespace ptrkind::emulator {
namespace {

// Only constructors and destructors change the list, and the loader runs those one at a time.
std::atomic<MappingCalls *> newest_mapping_calls{nullptr};

}  // namespace

MappingCalls::MappingCalls(Driver driver, Map *mapper, Unmap *unmapper)
    : vendor_(vendor_of(driver)),
      map_(mapper),
      unmap_(unmapper),
      older_(newest_mapping_calls.load()) {
  newest_mapping_calls = this;
}

MappingCalls::~MappingCalls() {
  std::atomic<MappingCalls *> *link = &newest_mapping_calls;
  while (*link != this) link = &link->load()->older_;
  *link = older_.load();
}

// Null only in a late exit handler.
const MappingCalls *MappingCalls::newest_of(Driver driver) {
  const MappingCalls *calls = newest_mapping_calls;
  while (calls != nullptr && calls->vendor_ != vendor_of(driver)) calls = calls->older_;
  return calls;
}

void *MappingCalls::map(Driver driver, uintptr_t address, size_t size, int protection, int flags,
                        int descriptor) {
  const MappingCalls *calls = newest_of(driver);
  void *mapping = calls != nullptr
                      ? calls->map_(to_pointer(address), size, protection, flags, descriptor)
                      : mmap(to_pointer(address), size, protection, flags, descriptor, 0);
  return mapping == MAP_FAILED ? nullptr : mapping;
}

void MappingCalls::unmap(Driver driver, uintptr_t address, size_t size) {
  if (const MappingCalls *calls = newest_of(driver))
    return calls->unmap_(to_pointer(address), size);
  munmap(to_pointer(address), size);
}

}  // namespace ptrkind::emulator
