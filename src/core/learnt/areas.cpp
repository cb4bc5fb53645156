// A sorted array. Moving its tail costs little beside the system call that causes each change.
#include "learnt/areas.hpp"

#include <algorithm>
#include <cstring>

#include "os/mappings.hpp"

namespace ptrkind::learnt {
namespace {

// Twice the kernel's usual limit on mappings. Only the part in use is ever touched.
constexpr size_t kMaxAreas = 131072;
Area areas[kMaxAreas];
Area *areas_end = areas;

Area *first_area_ending_after(uintptr_t address) {
  return std::partition_point(areas, areas_end,
                              [=](const Area &area) { return area.span.end <= address; });
}

// Drivers cut their reservations up and put them together again. Other areas stay apart, since
// what is learnt in one says nothing of the next.
bool is_one_reservation(const Area &a, const Area &b) {
  return a.kind == Area::unreadable && b.kind == Area::unreadable && a.vendor == b.vendor;
}

}  // namespace

Area find_area(uintptr_t address) {
  const Area *next = first_area_ending_after(address);
  if (next != areas_end && next->span.contains(address)) return *next;
  return {
      {next == areas ? 0 : next[-1].span.end, next == areas_end ? UINTPTR_MAX : next->span.begin}};
}

bool set_area(const Area &area) {
  os::Span span = area.span;
  if (span.empty()) return true;
  if (const Area below = find_area(span.begin - 1); is_one_reservation(below, area)) {
    span.begin = below.span.begin;
  }
  if (const Area above = find_area(span.end); is_one_reservation(above, area)) {
    span.end = above.span.end;
  }
  Area *const first = first_area_ending_after(span.begin);
  Area *last = first;
  while (last != areas_end && last->span.begin < span.end) ++last;

  // [first, last) gives way to the new area, and to what sticks out on either side of it.
  Area pieces[3];
  size_t count = 0;
  if (first != last && first->span.begin < span.begin) {
    pieces[count++] = {{first->span.begin, span.begin}, first->kind, first->vendor};
  }
  if (area.kind != Area::no_drivers) pieces[count++] = {span, area.kind, area.vendor};
  if (first != last && last[-1].span.end > span.end) {
    pieces[count++] = {{span.end, last[-1].span.end}, last[-1].kind, last[-1].vendor};
  }
  const auto tail = static_cast<size_t>(areas_end - last);
  if (static_cast<size_t>(first - areas) + count + tail > kMaxAreas) return false;
  memmove(first + count, last, tail * sizeof(Area));
  std::copy_n(pieces, count, first);
  areas_end = first + count + tail;
  return true;
}

bool make_areas_unknown(os::Span span) {
  while (!span.empty()) {
    const Area area = find_area(span.begin);
    const os::Span part = area.span.within(span);
    if (area.kind != Area::no_drivers && !set_area({part, Area::unknown, area.vendor})) {
      return false;
    }
    span.begin = part.end;
  }
  return true;
}

bool read_areas_from_kernel() {
  areas_end = areas;
  bool has_room = true;
  const bool is_shown = os::for_each_mapping([&](const os::Mapping &mapping) {
    // Any other kind may be the program's and change with no event, as a malloc arena does.
    const bool is_ordinary = mapping.kind == os::Mapping::ordinary;
    return has_room = set_area({mapping.span, is_ordinary ? Area::ordinary : Area::unknown});
  });
  return is_shown && has_room;
}

}  // namespace ptrkind::learnt
