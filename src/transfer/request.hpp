#pragma once

namespace ptrkind::transfer {

// Frees the memory that ended requests have left for the next.
void free_spare_requests();

}  // namespace ptrkind::transfer
