// Bytes that several processes see. They lie in a file without a path, which the kernel removes
// with its last descriptor and mapping, however the processes end.
#pragma once

#include <sys/mman.h>

#include <memory>

#include "testing/emulator/core/resources.hpp"

namespace ptrkind::emulator {

// The 64 bytes that CUDA, HIP and Level Zero pass between processes. HSA passes the first 32.
struct IpcHandle {
  // As in Intel's driver, a file descriptor comes first, which an importer may map, or replace
  // with its own duplicate. Otherwise the file is found through the exporter's /proc folder.
  int32_t descriptor;
  int32_t exporter_descriptor;
  int64_t exporter;
  uint64_t key;             // tells the file from a later one with the same descriptor; 0: any
  uint64_t offset_in_slab;  // of CUDA's memory
  uint64_t unused[4];
};

inline IpcHandle handle_of_descriptor(int descriptor) { return {descriptor, 0, 0, 0, 0, {}}; }

class SharedMemory {
 public:
  // It travels as the name of the file.
  struct Label {
    Driver vendor;
    Type type;  // kPhysical for all memory
    Place place;
    int device;
    size_t size;
  };

  // These give null on failure, or for a handle that is stale or of another vendor or type.
  static std::shared_ptr<SharedMemory> create(const Label &label);
  static std::shared_ptr<SharedMemory> open(const IpcHandle &handle, Driver driver, Type type);

  SharedMemory(int descriptor, const Label &label, uint64_t key, char *bytes)
      : descriptor_(descriptor), label_(label), key_(key), bytes_(bytes) {}
  SharedMemory(const SharedMemory &) = delete;
  SharedMemory &operator=(const SharedMemory &) = delete;
  ~SharedMemory();

  [[nodiscard]] const Label &label() const { return label_; }
  [[nodiscard]] char *bytes() const { return bytes_; }
  [[nodiscard]] uint64_t key() const { return key_; }
  [[nodiscard]] IpcHandle handle() const;

  // Pages of zeros are left out, so that memory that was never touched still costs nothing.
  void copy_from(const char *source, size_t size);

  // Shows the bytes at these pages too. At the end they are private again, with `later_protection`.
  bool cover(uintptr_t address, size_t size, int later_protection,
             int protection = PROT_READ | PROT_WRITE);

 private:
  int descriptor_;
  Label label_;
  uint64_t key_;
  char *bytes_;
  uintptr_t covered_ = 0;
  size_t covered_size_ = 0;
  int later_protection_ = 0;
};

// The vendors' handles are not aligned. False if there is no memory.
bool write_handle(void *out, const SharedMemory *memory, size_t size = sizeof(IpcHandle));

}  // namespace ptrkind::emulator
