// Queries before main and after it. Exits with 0 if every answer is right.
#include <cstdio>
#include <cstdlib>

#include <ptrkind/ptrkind.h>
#include <ptrkind/testing/buffer.hpp>

namespace ptrkind::testing {
namespace {

std::vector<Buffer> *buffers;  // never destroyed

// CUDA shuts down before an exit handler that is older than it. Only the domain is known after
// that.
void check(const char *when, bool is_exiting = false) {
  bool right = ptrkind_is_host(buffers) && ptrkind_is_host(static_cast<void *>(&buffers));
  for (const Buffer &buffer : *buffers) {
    ptrkind_allocation allocation;
    const ptrkind_status status = ptrkind_query_allocation(buffer.data(), &allocation);
    if (is_exiting && buffer.memory_case().vendor == Vendor::cuda) {
      right &= status == PTRKIND_ERROR_SHUT_DOWN ||
               ptrkind_attr_is_host(allocation.attr) == ptrkind_attr_is_host(buffer.truth().attr);
    } else {
      right &= status == PTRKIND_OK && buffer.mismatch(allocation).empty();
    }
  }
  if (right) return;
  fprintf(stderr, "a wrong answer %s\n", when);
  _Exit(1);
}

// The earliest priority there is: before a static libptrkind's own constructors.
__attribute__((constructor(101))) void before_main() {
  // Registered before the first query, so it runs after any handler that a query might register.
  atexit([] { check("in an exit handler", true); });
  buffers = new std::vector<Buffer>;
  check("before any driver is loaded");
  for (const MemoryCase memory_case : ordinary_cases()) buffers->emplace_back(memory_case);
  buffers->emplace_back(Vendor::host, Memory::mapped);
  check("in a static constructor");
}

__attribute__((destructor(101))) void after_main() { check("in a static destructor", true); }

}  // namespace
}  // namespace ptrkind::testing

int main() { ptrkind::testing::check("in main"); }
