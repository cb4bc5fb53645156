// The C++ API of both libraries.
#include <ptrkind/pmr.hpp>
#include <ptrkind/ptrkind.hpp>
#include <ptrkind/transfer.hpp>

#include "device_memory.h"

int main() {
  const int sent = 42;
  int received = 0;
  void *device = allocate_device_memory(sizeof sent);
  CHECK(ptrkind::is_host(&received));
  CHECK(ptrkind::is_device(device) && !ptrkind::is_host(device));
  CHECK(ptrkind::query_attr(device)->backend == ptrkind::backend::cuda);

  CHECK(ptrkind::copy(device, &sent, sizeof sent) == ptrkind::status::ok);
  CHECK(ptrkind::copy(&received, device, sizeof sent) == ptrkind::status::ok);
  CHECK(received == sent);
}
