// Tells whether a context still lives, without using its handle.
#pragma once

#include <mutex>

#include "os/base.hpp"

namespace ptrkind::transfer {

// One byte of the context's memory, which is freed with it. Handles and addresses come back, but
// the id of an allocation does not. `Memory` has read_id, which gives 0 for an unknown address,
// allocate and release. Results are the vendor's.
class Witness {
 public:
  // An id that lasts as long as the current context. 0 if that has no byte to spare.
  template <class Memory>
  int identify(const Memory &memory, int out_of_memory, uint64_t &out) {
    const std::lock_guard<os::Mutex> lock(lock_);
    out = 0;
    if (const int code = byte_ == nullptr ? 0 : memory.read_id(byte_, out)) return code;
    if (out != 0 && out == id_) return 0;
    byte_ = nullptr;
    out = 0;
    void *byte = nullptr;
    if (const int code = memory.allocate(byte, 1)) return code == out_of_memory ? 0 : code;
    const int code = memory.read_id(byte, out);
    if (code != 0 || out == 0) {
      const int released = memory.release(byte);
      return code != 0 ? code : released;
    }
    byte_ = byte;
    id_ = out;
    return 0;
  }

  // What `identify` gave, if the context lives; else another number.
  template <class Memory>
  int read(const Memory &memory, uint64_t &out) {
    const std::lock_guard<os::Mutex> lock(lock_);
    out = 0;
    return byte_ == nullptr ? 0 : memory.read_id(byte_, out);
  }

 private:
  os::Mutex lock_;
  void *byte_ = nullptr;
  uint64_t id_ = 0;
};

}  // namespace ptrkind::transfer
