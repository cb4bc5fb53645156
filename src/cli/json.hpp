// Just enough JSON to write a report.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace ptrkind::cli {

class Json {
 public:
  static Json null() { return Json("null"); }
  static Json boolean(bool value) { return Json(value ? "true" : "false"); }
  static Json integer(std::int64_t value) { return Json(std::to_string(value)); }
  static Json decimal(double value);

  // Any bytes will do: the output is ASCII, and what is not UTF-8 becomes U+FFFD.
  static Json string(std::string_view bytes);

  static Json array() { return Json("[]"); }
  static Json object() { return Json("{}"); }

  Json &push(const Json &element);
  Json &set(std::string_view key, const Json &value);
  Json &set(std::string_view key, std::string_view text) { return set(key, string(text)); }

  [[nodiscard]] std::string text() const;

 private:
  explicit Json(std::string token) : token_(std::move(token)) {}

  std::string token_;  // a scalar, or the two brackets
  std::vector<std::string> members_;
};

}  // namespace ptrkind::cli
