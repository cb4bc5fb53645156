// Seeded random declarations against a model that keeps a count for each cell between fixed edges.
#include <algorithm>
#include <random>

#include "track/support.hpp"

namespace ptrkind::testing {
namespace {

struct Layout {
  const char *name;
  uintptr_t base;
  unsigned widest_gap_bits;  // gaps between edges are log-uniform up to this
  uintptr_t alignment;
};

std::string name_of(const Layout &layout) { return layout.name; }
void PrintTo(const Layout &layout, std::ostream *os) { *os << layout.name; }

class Model {
 public:
  explicit Model(const Layout &layout) : edges_{layout.base} {
    while (edges_.size() <= kCells) {
      const uint64_t limit = uint64_t{1} << below(layout.widest_gap_bits + 1);
      edges_.push_back(edges_.back() + (1 + below(limit)) * layout.alignment);
    }
  }

  void step() {
    if (!live_.empty() && below(120) < live_.size()) {
      remove(below(live_.size()));
    } else if (!live_.empty() && below(8) == 0) {
      add(live_[below(live_.size())]);
    } else {
      const size_t first = below(kCells);
      add({first, std::min(kCells, first + 1 + below(below(10) == 0 ? 60 : 4)), 1 + below(2)});
    }
  }

  void remove_all() {
    while (!live_.empty()) remove(0);
  }

  void check_every_cell() {
    for (size_t i = 0; i < kCells; ++i) {
      for (const uintptr_t address :
           {edges_[i], edges_[i + 1] - 1, edges_[i] + below(size_of(i, i + 1))}) {
        const ptrkind_allocation found = allocation_at(at(address));
        ASSERT_EQ(found.attr.tag, cells_[i].tag) << "cell " << i;
        ASSERT_EQ(found.id, cells_[i].id) << "cell " << i;
        ASSERT_EQ(ptrkind_is_device(at(address)), cells_[i].count != 0) << "cell " << i;
      }
    }
  }

 private:
  static constexpr size_t kCells = 200;

  struct Cell {
    size_t count = 0;
    uint64_t tag = 0;
    uint64_t id = 0;
  };
  struct Range {
    size_t first;
    size_t end;
    uint64_t tag;
  };

  uint64_t below(uint64_t limit) { return random_() % limit; }
  [[nodiscard]] size_t size_of(size_t first, size_t end) const {
    return edges_[end] - edges_[first];
  }

  void add(Range range) {
    const bool conflicts =
        std::any_of(&cells_[range.first], cells_.data() + range.end,
                    [&](Cell cell) { return cell.count != 0 && cell.tag != range.tag; });
    ASSERT_EQ(ptrkind_declare(at(edges_[range.first]), size_of(range.first, range.end),
                              accelerator(range.tag)),
              conflicts ? PTRKIND_ERROR_CONFLICT : PTRKIND_OK);
    if (conflicts) return;
    const uint64_t highest_before = highest_id_;
    for (size_t i = range.first; i < range.end; ++i) {
      if (cells_[i].count++ != 0) continue;
      cells_[i].tag = range.tag;
      cells_[i].id = highest_id_ = allocation_at(at(edges_[i])).id;
      ASSERT_GT(cells_[i].id, highest_before) << "an id came back";
    }
    live_.push_back(range);
  }

  void remove(size_t index) {
    const Range range = live_[index];
    live_.erase(live_.begin() + static_cast<ptrdiff_t>(index));
    std::vector<Releases::Release> expected;
    for (size_t i = range.first; i < range.end; ++i) {
      if (--cells_[i].count != 0) continue;
      const bool continues =
          !expected.empty() && std::get<2>(expected.back()) == cells_[i].id &&
          std::get<0>(expected.back()) + std::get<1>(expected.back()) == edges_[i];
      if (!continues) expected.emplace_back(edges_[i], 0, cells_[i].id);
      std::get<1>(expected.back()) += size_of(i, i + 1);
      cells_[i] = {};
    }
    ASSERT_EQ(ptrkind_untrack(at(edges_[range.first]), size_of(range.first, range.end)),
              PTRKIND_OK);
    ASSERT_EQ(releases_.take(), expected);
  }

  std::mt19937_64 random_{7};
  std::vector<uintptr_t> edges_;
  std::array<Cell, kCells> cells_;
  std::vector<Range> live_;
  uint64_t highest_id_ = 0;
  Releases releases_;
};

using TrackModel = ::testing::TestWithParam<Layout>;

TEST_P(TrackModel, AgreesAtEveryStep) {
  Model model(GetParam());
  for (int step = 0; step < 1500 && !HasFailure(); ++step) {
    SCOPED_TRACE(step);
    model.step();
    if (step % 500 == 499) model.remove_all();
    model.check_every_cell();
  }
}

PTRKIND_INSTANTIATE(TrackModel, (std::vector<Layout>{
                                    {"bytes", kNowhere - 100, 2, 1},
                                    {"allocations", kNowhere - (1 << 24), 13, 256},
                                    {"edges_on_slot_boundaries", kNowhere - (1 << 22), 1, 1 << 16},
                                    {"bytes_to_many_gib", kNowhere, 35, 1},
                                    {"across_48_bits", (uintptr_t{1} << 48) - (1 << 21), 18, 1},
                                    {"scattered_high", uintptr_t{0xff00} << 48, 50, 1},
                                }));

}  // namespace
}  // namespace ptrkind::testing
