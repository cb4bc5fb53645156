// A reserved address range whose slots are mapped one by one, through the vendor's own calls.
#pragma once

#include <string>

#include "query/support.hpp"

namespace ptrkind::testing {

// It lasts as long as the process.
class Reservation {
 public:
  static constexpr size_t kSlot = 2 * kMiB;

  // As CUmemLocation and hipMemLocation.
  struct Location {
    int type;
    int id;
  };
  static constexpr Location kNumaNode{3, 0};
  static constexpr Location device(int ordinal) { return {1, ordinal}; }

  Reservation(Vendor vendor, size_t slots, void *hint = nullptr) : driver_(Driver::start(vendor)) {
    if (vendor == Vendor::ze) {
      driver_.check("zeVirtualMemReserve", driver_.context(0), hint, slots * kSlot, &base_);
    } else {
      call("MemAddressReserve", &base_, slots * kSlot, 0, hint, 0);
    }
  }

  [[nodiscard]] void *slot(size_t index) const { return offset_by(base_, index * kSlot); }

  // Device 0 gets access to host memory, and a device to its own.
  void map(size_t index, Location location, int handle_types = 0) {
    void *physical = nullptr;
    if (driver_.vendor() == Vendor::ze) {
      constexpr uint64_t kPhysicalMemoryType = 0x20;
      constexpr int kReadWrite = 1;
      const uint64_t descriptor[] = {kPhysicalMemoryType, 0, 0, kSlot};
      driver_.check("zePhysicalMemCreate", driver_.context(0), driver_.device_handle(location.id),
                    descriptor, &physical);
      driver_.check("zeVirtualMemMap", driver_.context(0), slot(index), kSlot, physical, 0,
                    kReadWrite);
      return;
    }
    constexpr int kPinned = 1;
    alignas(8) const int properties[8] = {kPinned, handle_types, location.type, location.id};
    call("MemCreate", &physical, kSlot, properties, 0);
    call("MemMap", slot(index), kSlot, 0, physical, 0);
    call("MemRelease", physical);
    grant(index, device(location.id));
  }

  void grant(size_t index, Location location) {
    constexpr int kReadWrite = 3;
    const int access[] = {location.type, location.id, kReadWrite};
    call("MemSetAccess", slot(index), kSlot, access, 1);
  }

  void unmap(size_t index) {
    if (driver_.vendor() == Vendor::ze) {
      driver_.check("zeVirtualMemUnmap", driver_.context(0), slot(index), kSlot);
    } else {
      call("MemUnmap", slot(index), kSlot);
    }
  }

 private:
  template <class... Args>
  void call(const std::string &name, Args... args) {
    driver_.check(((driver_.vendor() == Vendor::cuda ? "cu" : "hip") + name).c_str(), args...);
  }

  Driver &driver_;
  void *base_ = nullptr;
};

}  // namespace ptrkind::testing
