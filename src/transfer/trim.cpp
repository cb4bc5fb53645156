#include <ptrkind/transfer.h>

#include "transfer/bounce.hpp"
#include "transfer/request.hpp"

ptrkind_status ptrkind_trim() {
  ptrkind::transfer::free_spare_requests();
  return ptrkind::transfer::trim_bounce_buffers().status;
}
