// Only compiled: as C++20, with no exceptions and no RTTI.
#include <type_traits>

#include <ptrkind/pmr.hpp>
#include <ptrkind/ptrkind.hpp>

using Subscription =
    ptrkind::subscription<void (*)(const void *, size_t, const ptrkind::allocation &)>;
template class ptrkind::subscription<void (*)(const void *, size_t, const ptrkind::allocation &)>;

static_assert(!std::is_move_constructible_v<Subscription>);
static_assert(!std::is_copy_constructible_v<ptrkind::tracked_range>);
static_assert(std::is_nothrow_move_assignable_v<ptrkind::tracked_range>);
static_assert(std::is_trivially_copyable_v<ptrkind::result<ptrkind::attr>>);
static_assert(sizeof(ptrkind::attr) == sizeof(ptrkind_attr));
static_assert(ptrkind::attr() == ptrkind_attr_make(PTRKIND_KIND_UNKNOWN, PTRKIND_BACKEND_HOST, -1));
static_assert(ptrkind::needs_staging(ptrkind::attr(ptrkind::kind::pinned, ptrkind::backend::ze),
                                     {.staging = ptrkind::staging::non_host}));
