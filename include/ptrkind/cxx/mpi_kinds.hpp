// MPI 4.1 memory kinds and assertions. See <ptrkind/mpi_kinds.h> and <ptrkind/assertion.h>.
#ifndef PTRKIND_CXX_MPI_KINDS_HPP
#define PTRKIND_CXX_MPI_KINDS_HPP

#include <cstddef>
#include <cstdint>
#include <string_view>

#include <ptrkind/assertion.h>
#include <ptrkind/cxx/attr.hpp>
#include <ptrkind/cxx/result.hpp>

namespace ptrkind {

enum class mpi_kinds : std::uint32_t {
  none = 0,
  system = PTRKIND_MPI_KINDS_SYSTEM,
  mpi = PTRKIND_MPI_KINDS_MPI,
  cuda = PTRKIND_MPI_KINDS_CUDA,
  rocm = PTRKIND_MPI_KINDS_ROCM,
  level_zero = PTRKIND_MPI_KINDS_LEVEL_ZERO,
  unknown = PTRKIND_MPI_KINDS_UNKNOWN,
  any = PTRKIND_MPI_KINDS_ANY,
  by_default = PTRKIND_MPI_KINDS_DEFAULT
};
PTRKIND_DETAIL_BRIDGE_BITS(mpi_kinds)

struct mpi_kinds_parsed {
  mpi_kinds kinds = mpi_kinds::none;
  std::uint32_t unknown_count = 0;
  std::string_view first_unknown;  // points into the text that was parsed
};

constexpr result<mpi_kinds_parsed> mpi_kinds_parse(const char *value) noexcept {
  ptrkind_mpi_kinds_parsed c = {};
  const status outcome = from_c(ptrkind_mpi_kinds_parse(value, &c));
  if (c.unknown_count == 0) return {outcome, {mpi_kinds{c.kinds}, 0, {}}};
  return {outcome,
          {mpi_kinds{c.kinds}, c.unknown_count, {value + c.unknown_offset, c.unknown_length}}};
}

[[nodiscard]] constexpr fixed_string<192> mpi_kinds_print(mpi_kinds kinds) noexcept {
  fixed_string<192> value;
  ptrkind_mpi_kinds_print(to_c(kinds), value.characters, sizeof value.characters);
  return value;
}

// An answer that does not fit gives status::limit and the default kinds: half a name would mislead.
template <std::size_t Capacity = 1024>
constexpr result<fixed_string<Capacity>> mpi_kinds_answer(const char *request,
                                                          mpi_kinds supported) noexcept {
  static_assert(Capacity >= sizeof "mpi,system");
  fixed_string<Capacity> value;
  if (ptrkind_mpi_kinds_answer(request, to_c(supported), value.characters, Capacity) < Capacity) {
    return {status::ok, value};
  }
  ptrkind_mpi_kinds_answer(nullptr, to_c(supported), value.characters, Capacity);
  return {status::limit, value};
}

[[nodiscard]] inline mpi_kinds mpi_kinds_supported(mpi_kinds request) noexcept {
  return mpi_kinds{ptrkind_mpi_kinds_supported(to_c(request))};
}

struct assertion {
  mpi_kinds kinds = mpi_kinds::any;
  bool check = false;

  constexpr operator ptrkind_assertion() const noexcept { return {to_c(kinds), check}; }
};

PTRKIND_FAST result<attr> query_asserted(const void *ptr, assertion asserted) noexcept {
  ptrkind_attr out;
  return {from_c(ptrkind_query_asserted(ptr, asserted, &out)), out};
}

}  // namespace ptrkind

#endif
