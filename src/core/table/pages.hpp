// The writer's side of the page map that <ptrkind/detail/shortcuts.h> reads. The map is only a
// cache, so none of this can fail. All but `page_at` needs the writer's lock.
#pragma once

#include <ptrkind/detail/shortcuts.h>

#include "os/address_space.hpp"

namespace ptrkind::table {

constexpr unsigned kRegionShift = 28;
constexpr uintptr_t kPageSize = 4096;

// The three grounds for PTRKIND_DETAIL_ORDINARY.
constexpr unsigned kProvenPage = 0x10;
constexpr unsigned kLearntPage = 0x20;
constexpr unsigned kTrackedPlainPage = 0x40;

extern __attribute__((visibility("hidden"))) ptrkind_detail_region regions[];

// This works under an audit too, when the inline queries see an empty map.
inline unsigned page_at(const void *ptr) { return ptrkind_detail_page_in(regions, ptr); }

// Gives each page that the span touches change(its bits). Where that leaves 0 alone, no memory is
// taken.
void change_pages(os::Span span, os::FunctionRef<unsigned(unsigned bits)> change);

// The first learnt page that the span touches, with those that follow it. Empty if there is none.
os::Span first_learnt_pages(os::Span span);

}  // namespace ptrkind::table
