#include <ptrkind/ptrkind.h>
#include <ptrkind/testing/buffer.hpp>

int main() {
  using namespace ptrkind::testing;
  return ptrkind_is_device(Buffer(Vendor::cuda, Memory::device).data()) ? 0 : 1;
}
