// What a driver itself says about a pointer, with ptrkind left out.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include <ptrkind/testing/driver.hpp>

namespace ptrkind::cli {

struct RawAnswers {
  // Such as {"cuPointerGetAttributes.2", "2 (4 bytes)"}. Addresses are relative to the pointer and
  // handles are only null or set, so that two drivers' answers can be compared.
  std::vector<std::pair<std::string, std::string>> fields;
  bool owned = false;  // the driver claims the memory; under HIP, HSA does
  bool managed = false;
};

RawAnswers ask_driver(testing::Driver &driver, int device, const void *ptr);

}  // namespace ptrkind::cli
