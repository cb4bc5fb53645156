// A sorted array. Moving its tail costs little beside the system call that causes each change.
#include "table/territory.hpp"

#include <algorithm>
#include <cstring>

namespace ptrkind::table {
namespace {

// Twice the kernel's usual limit on mappings. Only the part in use is ever touched.
constexpr size_t kMaxPlots = 131072;
Plot plots[kMaxPlots];
Plot *plots_end = plots;

Plot *first_plot_ending_after(uintptr_t address) {
  return std::partition_point(plots, plots_end,
                              [=](const Plot &plot) { return plot.span.end <= address; });
}

// Drivers cut their reservations up and put them together again. Other plots stay apart, since
// what is learnt in one says nothing of the next.
bool is_one_reservation(const Plot &a, const Plot &b) {
  return a.ground == Ground::closed && b.ground == Ground::closed && a.vendor == b.vendor;
}

}  // namespace

Plot find_plot(uintptr_t address) {
  const Plot *next = first_plot_ending_after(address);
  if (next != plots_end && next->span.contains(address)) return *next;
  return {
      {next == plots ? 0 : next[-1].span.end, next == plots_end ? UINTPTR_MAX : next->span.begin}};
}

bool set_plot(const Plot &plot) {
  os::Span span = plot.span;
  if (span.empty()) return true;
  if (const Plot below = find_plot(span.begin - 1); is_one_reservation(below, plot)) {
    span.begin = below.span.begin;
  }
  if (const Plot above = find_plot(span.end); is_one_reservation(above, plot)) {
    span.end = above.span.end;
  }
  Plot *const first = first_plot_ending_after(span.begin);
  Plot *last = first;
  while (last != plots_end && last->span.begin < span.end) ++last;

  // [first, last) gives way to the new plot, and to what sticks out on either side of it.
  Plot pieces[3];
  size_t count = 0;
  if (first != last && first->span.begin < span.begin) {
    pieces[count++] = {{first->span.begin, span.begin}, first->ground, first->vendor};
  }
  if (plot.ground != Ground::outside) pieces[count++] = {span, plot.ground, plot.vendor};
  if (first != last && last[-1].span.end > span.end) {
    pieces[count++] = {{span.end, last[-1].span.end}, last[-1].ground, last[-1].vendor};
  }
  const auto tail = static_cast<size_t>(plots_end - last);
  if (static_cast<size_t>(first - plots) + count + tail > kMaxPlots) return false;
  memmove(first + count, last, tail * sizeof(Plot));
  std::copy_n(pieces, count, first);
  plots_end = first + count + tail;
  return true;
}

bool doubt_plots(os::Span span) {
  while (!span.empty()) {
    const Plot plot = find_plot(span.begin);
    const os::Span part = plot.span.within(span);
    if (plot.ground != Ground::outside && !set_plot({part, Ground::doubtful, plot.vendor})) {
      return false;
    }
    span.begin = part.end;
  }
  return true;
}

bool survey_territory() {
  plots_end = plots;
  bool has_room = true;
  const bool is_shown = os::for_each_mapping([&](const os::Mapping &mapping) {
    // The others change with no event if they are the program's, as a malloc arena does.
    const bool is_ordinary = mapping.kind == os::Mapping::ordinary;
    return has_room = set_plot({mapping.span, is_ordinary ? Ground::ordinary : Ground::doubtful});
  });
  return is_shown && has_room;
}

}  // namespace ptrkind::table
