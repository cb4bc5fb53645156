// Ties the scoped enums to the C ones. Not part of the API.
#ifndef PTRKIND_DETAIL_BRIDGE_HPP
#define PTRKIND_DETAIL_BRIDGE_HPP

#include <type_traits>

// to_c, from_c and name for the enum that C calls ptrkind_<type>.
#define PTRKIND_DETAIL_BRIDGE_ENUM(type)                               \
  [[nodiscard]] constexpr ptrkind_##type to_c(type value) noexcept {   \
    return static_cast<ptrkind_##type>(value);                         \
  }                                                                    \
  [[nodiscard]] constexpr type from_c(ptrkind_##type value) noexcept { \
    return static_cast<type>(value);                                   \
  }                                                                    \
  [[nodiscard]] constexpr const char *name(type value) noexcept {      \
    return ptrkind_##type##_name(to_c(value));                         \
  }

// to_c, | and & for a set of bits, and has(set, bits): whether it holds all of them.
#define PTRKIND_DETAIL_BRIDGE_BITS(type)                                           \
  [[nodiscard]] constexpr std::underlying_type_t<type> to_c(type value) noexcept { \
    return static_cast<std::underlying_type_t<type>>(value);                       \
  }                                                                                \
  [[nodiscard]] constexpr type operator|(type a, type b) noexcept {                \
    return static_cast<type>(to_c(a) | to_c(b));                                   \
  }                                                                                \
  [[nodiscard]] constexpr type operator&(type a, type b) noexcept {                \
    return static_cast<type>(to_c(a) & to_c(b));                                   \
  }                                                                                \
  [[nodiscard]] constexpr bool has(type set, type bits) noexcept { return (set & bits) == bits; }

#endif
