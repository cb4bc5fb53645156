#include <stdbool.h>

bool carrier_may_memcpy(const void *ptr);
bool carrier_declare_device(const void *ptr);

int main(void) {
  const char local = 0;
  const void *device = (const void *)0x100000000000;
  return !(carrier_may_memcpy(&local) && carrier_declare_device(device) &&
           !carrier_may_memcpy(device));
}
