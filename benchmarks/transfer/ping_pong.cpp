// An 8-byte host ping-pong, bare and with every buffer classified before every send and receive.
// Short rounds take turns, so that drift hits each variant alike. A second bare variant, with code
// of its own, shows how much of a difference is noise.
//
//   mpiexec -n 2 ping_pong host|cuda     (cuda: with the emulated driver active)
#include <mpi.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <vector>

#include <ptrkind/ptrkind.h>
#include <ptrkind/testing/driver.hpp>

namespace {

constexpr int kBytes = 8;
constexpr int kTripsPerRound = 1000;
constexpr size_t kRounds = 3001;

enum Variant : size_t { kBare, kControl, kClassified, kVariantCount };

template <Variant Which>
char *checked(char *buffer) {
  if (Which == kClassified && !ptrkind_is_host(buffer)) MPI_Abort(MPI_COMM_WORLD, 1);
  return buffer;
}

// Nanoseconds one way.
template <Variant Which>
__attribute__((noinline)) double time_round(char *buffer, int rank) {
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  for (int message = 0; message < 2 * kTripsPerRound; ++message) {
    if (message % 2 == rank) {
      MPI_Send(checked<Which>(buffer), kBytes, MPI_BYTE, 1 - rank, Which, MPI_COMM_WORLD);
    } else {
      MPI_Recv(checked<Which>(buffer), kBytes, MPI_BYTE, 1 - rank, Which, MPI_COMM_WORLD,
               MPI_STATUS_IGNORE);
    }
  }
  return (MPI_Wtime() - start) * 1e9 / (2 * kTripsPerRound);
}

// The median of the differences within a round, with its 95% confidence interval by order.
void print_row(const char *name, std::vector<double> times, const std::vector<double> &bare) {
  std::vector<double> percent(kRounds);
  for (size_t i = 0; i < kRounds; ++i) percent[i] = 100 * (times[i] / bare[i] - 1);
  std::sort(times.begin(), times.end());
  std::sort(percent.begin(), percent.end());
  const size_t middle = kRounds / 2;
  const auto spread = static_cast<size_t>(std::ceil(0.98 * std::sqrt(kRounds)));
  std::printf("%-12s %7.1f ns  %+6.2f%%  [%+.2f%%, %+.2f%%]\n", name, times[middle],
              percent[middle], percent[middle - spread], percent[middle + spread]);
}

void measure(const char *mode, int rank) {
  if (std::strcmp(mode, "cuda") == 0) {
    ptrkind::testing::Driver::start(ptrkind::testing::Vendor::cuda);
  }
  std::vector<char> buffer(kBytes);
  const std::array rounds{time_round<kBare>, time_round<kControl>, time_round<kClassified>};
  std::array<std::vector<double>, kVariantCount> times;
  std::array order{kBare, kControl, kClassified};
  for (size_t round = 0; round < kRounds; ++round) {
    for (const Variant which : order) times[which].push_back(rounds[which](buffer.data(), rank));
    std::next_permutation(order.begin(), order.end());
  }
  if (rank != 0) return;
  std::printf("%s: median one way, difference from bare, 95%% interval\n", mode);
  print_row("bare", times[kBare], times[kBare]);
  print_row("bare again", times[kControl], times[kBare]);
  print_row("classified", times[kClassified], times[kBare]);
}

}  // namespace

int main(int argc, char **argv) {
  int rank = 0;
  int ranks = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const bool usable = ranks == 2 && argc == 2 &&
                      (std::strcmp(argv[1], "host") == 0 || std::strcmp(argv[1], "cuda") == 0);
  if (usable) {
    measure(argv[1], rank);
  } else if (rank == 0) {
    std::fputs("usage: mpiexec -n 2 ping_pong host|cuda\n", stderr);
  }
  MPI_Finalize();
  return usable ? 0 : 1;
}
