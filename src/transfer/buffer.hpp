// A checked range of the caller's memory.
#pragma once

#include "transfer_backend.hpp"

namespace ptrkind::transfer {

struct Buffer {
  char *data = nullptr;
  ptrkind_attr attr = kPlainHost;
  bool partly_registered = false;  // host memory that drivers refuse to copy in one piece
  bool located = false;            // `site` has been filled in
  Site site;
};

inline Outcome outcome_of_query(ptrkind_status status, const ptrkind_attr &attr) {
  return {status, ptrkind_attr_vendor_code(attr)};
}

// Classifies [ptr, ptr + size), which is not empty, and refuses a range that is not one buffer.
Outcome inspect(const void *ptr, size_t size, Buffer &out);

// Finds where a vendor's buffer is best copied. That costs more, so it waits until it is needed.
Outcome locate(Buffer &buffer);

}  // namespace ptrkind::transfer
