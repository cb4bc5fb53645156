// A sick GPU can hang any call of its driver, and such a call cannot be cancelled.
#pragma once

#include <unistd.h>

#include <string>

namespace ptrkind::cli {

// Unless the limit is replaced or lifted in time, the process prints `last_words` and ends with
// `status`. With 0 seconds there is no limit.
void set_time_limit(unsigned seconds, std::string last_words, int status,
                    int output = STDOUT_FILENO);
void lift_time_limit();

}  // namespace ptrkind::cli
