// What must hold for any text. The fuzzers and the seeded tests in tests/values both check it.
// Each function gives the property that failed, or null.
#pragma once

#include <string>

namespace properties {

const char *check_mpi_kinds(const std::string &text);
const char *check_hint_message(const std::string &text);

}  // namespace properties
