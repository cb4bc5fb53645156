// The answer to a query, and the predicates on it. See <ptrkind/attr.h>.
#ifndef PTRKIND_CXX_ATTR_HPP
#define PTRKIND_CXX_ATTR_HPP

#include <cstdint>

#include <ptrkind/attr.h>
#include <ptrkind/detail/bridge.hpp>
#include <ptrkind/mpi_kinds.h>

namespace ptrkind {

enum class kind : std::uint8_t { unknown, host, pinned, managed, device };
PTRKIND_DETAIL_BRIDGE_ENUM(kind)

enum class domain : std::uint8_t { neither, host, device };
PTRKIND_DETAIL_BRIDGE_ENUM(domain)

enum class backend : std::uint8_t { host, cuda, hip, ze, other = PTRKIND_BACKEND_OTHER };
PTRKIND_DETAIL_BRIDGE_ENUM(backend)

enum class mpi_allocator : std::uint8_t { none, alloc_mem, win_allocate, win_allocate_shared };
PTRKIND_DETAIL_BRIDGE_ENUM(mpi_allocator)

enum class flag : std::uint8_t {
  none = 0,
  cpu_denied = PTRKIND_FLAG_CPU_DENIED,
  cpu_mapped = PTRKIND_FLAG_CPU_MAPPED,
  declared = PTRKIND_FLAG_DECLARED,
  hinted = PTRKIND_FLAG_HINTED
};
PTRKIND_DETAIL_BRIDGE_BITS(flag)

// Converts implicitly to and from ptrkind_attr, so it passes through C interfaces as it is.
struct attr {
  ptrkind::kind kind = ptrkind::kind::unknown;
  ptrkind::backend backend = ptrkind::backend::host;
  flag flags = flag::none;
  ptrkind::mpi_allocator mpi_allocator = ptrkind::mpi_allocator::none;
  std::int32_t device = -1;
  std::uint64_t tag = 0;

  constexpr attr() noexcept = default;
  constexpr explicit attr(ptrkind::kind of_kind, ptrkind::backend owner = ptrkind::backend::host,
                          std::int32_t ordinal = -1, flag exceptions = flag::none) noexcept
      : kind(of_kind), backend(owner), flags(exceptions), device(ordinal) {}
  constexpr attr(ptrkind_attr c) noexcept
      : kind(from_c(c.kind)),
        backend(from_c(c.backend)),
        flags(flag{c.flags}),
        mpi_allocator(from_c(c.mpi_allocator)),
        device(c.device),
        tag(c.tag) {}
  constexpr operator ptrkind_attr() const noexcept {
    return {to_c(kind), to_c(backend), to_c(flags), to_c(mpi_allocator), device, tag};
  }

  [[nodiscard]] constexpr bool is_host() const noexcept { return ptrkind_attr_is_host(*this); }
  [[nodiscard]] constexpr bool is_device() const noexcept { return ptrkind_attr_is_device(*this); }
  [[nodiscard]] constexpr bool is_cpu_accessible() const noexcept {
    return ptrkind_attr_is_cpu_accessible(*this);
  }
  [[nodiscard]] constexpr ptrkind::domain domain() const noexcept {
    return from_c(ptrkind_attr_domain(*this));
  }
  [[nodiscard]] constexpr const char *mpi_kind() const noexcept {
    return ptrkind_attr_mpi_kind(*this);
  }
  [[nodiscard]] constexpr std::int32_t vendor_code() const noexcept {
    return ptrkind_attr_vendor_code(*this);
  }

  friend constexpr bool operator==(attr a, attr b) noexcept { return ptrkind_attr_equal(a, b); }
  friend constexpr bool operator!=(attr a, attr b) noexcept { return !(a == b); }
};

}  // namespace ptrkind

#endif
