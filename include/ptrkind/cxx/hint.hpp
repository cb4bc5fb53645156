// The user's word on what device memory is. See <ptrkind/hint.h>.
#ifndef PTRKIND_CXX_HINT_HPP
#define PTRKIND_CXX_HINT_HPP

#include <cstdint>

#include <ptrkind/cxx/attr.hpp>
#include <ptrkind/cxx/result.hpp>
#include <ptrkind/hint.h>

namespace ptrkind {

enum class hint : std::uint8_t { none, automatic, cuda, cuda_managed, rocm, ze_device };
PTRKIND_DETAIL_BRIDGE_ENUM(hint)

inline result<hint> hint_resolve(const char *typed) noexcept {
  ptrkind_hint out = PTRKIND_HINT_NONE;
  return {from_c(ptrkind_hint_resolve(typed, &out)), from_c(out)};
}

[[nodiscard]] constexpr fixed_string<256> hint_message(const char *typed, status refusal) noexcept {
  fixed_string<256> message;
  ptrkind_hint_message(typed, to_c(refusal), message.characters, sizeof message.characters);
  return message;
}

inline result<attr> query_hinted(const void *ptr, hint resolved) noexcept {
  ptrkind_attr out;
  return {from_c(ptrkind_query_hinted(ptr, to_c(resolved), &out)), out};
}

}  // namespace ptrkind

#endif
