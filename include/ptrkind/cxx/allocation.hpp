// The allocation behind a pointer. See <ptrkind/allocation.h>.
#ifndef PTRKIND_CXX_ALLOCATION_HPP
#define PTRKIND_CXX_ALLOCATION_HPP

#include <cstddef>
#include <cstdint>

#include <ptrkind/allocation.h>
#include <ptrkind/cxx/attr.hpp>
#include <ptrkind/cxx/result.hpp>

namespace ptrkind {

enum class origin : std::uint8_t { unknown, plain, pool, virtual_memory, imported };
PTRKIND_DETAIL_BRIDGE_ENUM(origin)

enum class id_quality : std::uint8_t { none, shared, wraps, unique };
PTRKIND_DETAIL_BRIDGE_ENUM(id_quality)

enum class sameness : std::uint8_t { different, unknown, likely, certain };
PTRKIND_DETAIL_BRIDGE_ENUM(sameness)

enum class ipc : std::uint16_t {
  none = 0,
  unknown = PTRKIND_IPC_UNKNOWN,
  handle = PTRKIND_IPC_HANDLE,
  fd = PTRKIND_IPC_FD,
  fabric = PTRKIND_IPC_FABRIC
};
PTRKIND_DETAIL_BRIDGE_BITS(ipc)

struct allocation {
  ptrkind::attr attr;
  void *base = nullptr;
  std::size_t size = 0;
  std::uint64_t id = 0;
  std::uint64_t backing_id = 0;
  void *context = nullptr;
  void *device_handle = nullptr;
  ptrkind::origin origin = ptrkind::origin::unknown;
  ptrkind::id_quality id_quality = ptrkind::id_quality::none;
  ptrkind::ipc ipc = ptrkind::ipc::none;
  std::uint32_t runtime = 0;

  constexpr operator ptrkind_allocation() const noexcept {
    return {attr,
            base,
            size,
            id,
            backing_id,
            context,
            device_handle,
            to_c(origin),
            to_c(id_quality),
            to_c(ipc),
            runtime,
            {}};
  }
};

[[nodiscard]] constexpr allocation from_c(const ptrkind_allocation &c) noexcept {
  return {c.attr,
          c.base,
          c.size,
          c.id,
          c.backing_id,
          c.context,
          c.device_handle,
          from_c(c.origin),
          from_c(c.id_quality),
          ipc{c.ipc},
          c.runtime};
}

inline result<allocation> query_allocation(const void *ptr) noexcept {
  ptrkind_allocation out;
  return {from_c(ptrkind_query_allocation(ptr, &out)), from_c(out)};
}

[[nodiscard]] constexpr bool bounds_may_be_a_pools(const allocation &answer) noexcept {
  const ptrkind_allocation c = answer;
  return ptrkind_bounds_may_be_a_pools(&c);
}

struct placement : ptrkind_placement {};

inline result<placement> query_placement(const void *ptr) noexcept {
  placement out;
  return {from_c(ptrkind_query_placement(ptr, &out)), out};
}

[[nodiscard]] constexpr sameness same_allocation(const allocation &a,
                                                 const allocation &b) noexcept {
  const ptrkind_allocation first = a;
  const ptrkind_allocation second = b;
  return from_c(ptrkind_same_allocation(&first, &second));
}

}  // namespace ptrkind

#endif
