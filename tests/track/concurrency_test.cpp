// Readers against writers, and fork against both.
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <functional>
#include <random>
#include <thread>

#include "track/support.hpp"

namespace ptrkind::testing {
namespace {

// Cell i is 200 bytes at a pitch of 256, and carries the tag i whenever it is declared.
constexpr size_t kCells = 3000;
constexpr size_t kBusyCells = 1200;
constexpr size_t kCellSize = 200;

const void *cell(size_t index, size_t offset = 0) { return at(kNowhere + index * 256 + offset); }

ptrkind_status declare_cell(size_t index) {
  ptrkind_attr attr = accelerator(index);
  attr.device = static_cast<int32_t>(index);
  return ptrkind_declare(cell(index), kCellSize, attr);
}

// Keeps declaring and removing runs of cells, so that nodes of every type are reused all the time.
class Churn {
 public:
  explicit Churn(const std::function<bool(size_t)> &is_mine) {
    thread_ = std::thread([this, is_mine] {
      for (size_t start = 0; !done_; start = (start + 517) % (kCells - 40)) {
        for (size_t i = start; i < start + 40; ++i) {
          if (is_mine(i) && declare_cell(i) != PTRKIND_OK) ++failures_;
        }
        for (size_t i = start; i < start + 40; ++i) {
          if (is_mine(i) && ptrkind_untrack(cell(i), kCellSize) != PTRKIND_OK) ++failures_;
        }
        ++rounds_;
      }
    });
  }
  Churn(const Churn &) = delete;
  Churn &operator=(const Churn &) = delete;
  ~Churn() {
    done_ = true;
    thread_.join();
    EXPECT_EQ(failures_, 0U);
  }

  [[nodiscard]] size_t rounds() const { return rounds_; }

 private:
  std::atomic<bool> done_{false};
  std::atomic<size_t> rounds_{0};
  size_t failures_ = 0;
  std::thread thread_;
};

bool is_steady(size_t index) { return index % 97 == 0; }

// A steady cell always answers. Any other answers whole or not at all. A gap never does.
bool reads_right(size_t index) {
  ptrkind_allocation found;
  if (ptrkind_query_allocation(cell(index, 199), &found) != PTRKIND_OK ||
      ptrkind_is_device(cell(index, 200))) {
    return false;
  }
  if (found.attr.kind == PTRKIND_KIND_HOST) return !is_steady(index) && found.size == 0;
  return found.attr.tag == index && found.attr.device == static_cast<int32_t>(index) &&
         found.base == cell(index) && found.size == kCellSize &&
         (!is_steady(index) || ptrkind_is_device(cell(index)));
}

// More threads than cores, so that readers are preempted in mid-lookup and overtaken.
TEST(TrackConcurrency, ReadersNeverSeeATornRecordOrLoseASteadyOne) {
  for (size_t i = 0; i < kCells; i += 97) ASSERT_EQ(declare_cell(i), PTRKIND_OK);
  std::atomic<size_t> wrong{0};
  {
    const Churn even([](size_t i) { return !is_steady(i) && i % 2 == 0; });
    const Churn odd([](size_t i) { return !is_steady(i) && i % 2 == 1; });
    std::vector<std::thread> readers(2 + std::thread::hardware_concurrency());
    for (std::thread &reader : readers) {
      reader = std::thread([&] {
        std::minstd_rand random(1);
        while (even.rounds() + odd.rounds() < 6000) {
          const size_t index = random() % kCells;
          if (!reads_right(index) || !reads_right(index - index % 97)) ++wrong;
        }
      });
    }
    for (std::thread &reader : readers) reader.join();
  }
  EXPECT_EQ(wrong, 0U);
  for (size_t i = 0; i < kCells; i += 97)
    EXPECT_EQ(ptrkind_untrack(cell(i), kCellSize), PTRKIND_OK);
}

std::atomic<size_t> interruptions{0};

// Replaces one half of the cells by the other, in a new order, so that every node changes hands.
void swap_halves(int /*signal*/) {
  const size_t turn = interruptions++;
  for (size_t step = 0; step < kBusyCells; ++step) {
    const size_t i = (step * 7 + turn * 131) % kBusyCells;
    if (is_steady(i)) continue;
    if (i / 8 % 2 == turn % 2) {
      declare_cell(i);
    } else {
      ptrkind_untrack(cell(i), kCellSize);
    }
  }
  const itimerval soon{{}, {0, 50}};
  setitimer(ITIMER_REAL, &soon, nullptr);
}

// The writer runs in a signal handler, so the reader stands still at an arbitrary instruction while
// the nodes under it are reused. That is safe only because a reader holds no lock.
TEST(TrackConcurrency, AReaderThatIsOvertakenStartsAgain) {
  PTRKIND_IN_FRESH_PROCESS();
  for (size_t i = 0; i < kBusyCells; i += 97) ASSERT_EQ(declare_cell(i), PTRKIND_OK);
  signal(SIGALRM, swap_halves);
  raise(SIGALRM);
  size_t wrong = 0;
  for (size_t i = 0; interruptions < 500; i = (i + 1) % kBusyCells) {
    if (!reads_right(i) || !reads_right(i - i % 97)) ++wrong;
  }
  signal(SIGALRM, SIG_IGN);
  EXPECT_EQ(wrong, 0U);
}

// The exit status says which check failed.
int check_in_child(const Buffer &device, const Buffer &mapped) {
  ptrkind_attr attr;
  if (ptrkind_query_attr(device.data(), &attr) != PTRKIND_ERROR_FORKED) return 1;
  if (ptrkind_is_device(device.data()) || ptrkind_is_host(device.data())) return 2;
  if (!ptrkind_is_host(mapped.data()) || !ptrkind_is_device(cell(0))) return 3;
  if (ptrkind_untrack(device.data(), device.size()) != PTRKIND_OK) return 4;
  if (declare_cell(97) != PTRKIND_OK || !ptrkind_is_device(cell(97))) return 5;
  return ptrkind_untrack(cell(97), kCellSize) == PTRKIND_OK ? 0 : 6;
}

TEST(TrackConcurrency, AChildForkedAmidWritesIsUsableAndDropsTheDriversRecords) {
  const Buffer device(Vendor::cuda, Memory::device);
  const Buffer mapped(Vendor::host, Memory::mapped);
  ASSERT_EQ(ptrkind_track(device.data(), device.size()), PTRKIND_OK);
  ASSERT_EQ(ptrkind_track(mapped.data(), mapped.size()), PTRKIND_OK);
  ASSERT_EQ(declare_cell(0), PTRKIND_OK);
  const Churn churn([](size_t i) { return !is_steady(i); });
  for (int round = 0; round < 50; ++round) {
    const pid_t child = fork();
    if (child == 0) {
      alarm(20);
      _exit(check_in_child(device, mapped));
    }
    int status = -1;
    waitpid(child, &status, 0);
    ASSERT_EQ(status, 0) << "check " << WEXITSTATUS(status);
  }
  EXPECT_THAT(device, IsDevice());
  EXPECT_EQ(ptrkind_untrack(device.data(), device.size()), PTRKIND_OK);
  EXPECT_EQ(ptrkind_untrack(mapped.data(), mapped.size()), PTRKIND_OK);
  EXPECT_EQ(ptrkind_untrack(cell(0), kCellSize), PTRKIND_OK);
}

}  // namespace
}  // namespace ptrkind::testing
