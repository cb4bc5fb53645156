// An ordinary MPI program that hands GPU buffers straight to MPI: a halo exchange, an in-place
// sum and a strided exchange, for every pair of memory kinds on two ranks. ptrkind::testing only
// supplies the memory.
//
//   mpiexec -n 2 halo cuda|hip5|hip6|hip7|hsa|ze
#include <mpi.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <vector>

#include <ptrkind/testing/buffer.hpp>

namespace {

using ptrkind::testing::Buffer;
using ptrkind::testing::Memory;
using ptrkind::testing::Vendor;
using Field = std::vector<double>;

// Four rows: a halo, the rank's own top and bottom rows, and a halo.
constexpr size_t kRows = 4;

Field initial_field(int rank, size_t width) {
  Field field(kRows * width);
  for (size_t i = 0; i < field.size(); ++i) field[i] = 1e6 * (rank + 1) + static_cast<double>(i);
  return field;
}

// Both neighbours in the ring of two are the other rank.
Field field_after_exchange(int rank, size_t width) {
  Field field = initial_field(rank, width);
  const Field other = initial_field(1 - rank, width);
  std::copy_n(&other[2 * width], width, field.data());
  std::copy_n(&other[width], width, &field[3 * width]);
  return field;
}

std::vector<uint8_t> bytes_of(const Field &field) {
  const auto *first = reinterpret_cast<const uint8_t *>(field.data());
  return {first, first + field.size() * sizeof(double)};
}

bool exchange_and_sum(Vendor vendor, Memory memory, int rank, size_t width) {
  Buffer buffer(vendor, memory, kRows * width * sizeof(double), rank);
  buffer.write(bytes_of(initial_field(rank, width)));
  auto *field = static_cast<double *>(buffer.data());
  const int count = static_cast<int>(width);
  const int other = 1 - rank;

  // The first receive offers two rows, and gets one.
  MPI_Sendrecv(field + 2 * width, count, MPI_DOUBLE, other, 0, field, 2 * count, MPI_DOUBLE, other,
               0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Sendrecv(field + width, count, MPI_DOUBLE, other, 1, field + 3 * width, count, MPI_DOUBLE,
               other, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  Field expected = field_after_exchange(rank, width);
  const bool exchanged = buffer.read() == bytes_of(expected);

  MPI_Allreduce(MPI_IN_PLACE, field, static_cast<int>(kRows) * count, MPI_DOUBLE, MPI_SUM,
                MPI_COMM_WORLD);
  const Field addend = field_after_exchange(other, width);
  for (size_t i = 0; i < expected.size(); ++i) expected[i] += addend[i];
  const bool summed = buffer.read() == bytes_of(expected);

  // A datatype with gaps: the second column goes into the first.
  Buffer copy(vendor, memory, buffer.size(), rank);
  MPI_Datatype column = MPI_DATATYPE_NULL;
  MPI_Type_vector(kRows, 1, count, MPI_DOUBLE, &column);
  MPI_Type_commit(&column);
  MPI_Allreduce(field, copy.data(), static_cast<int>(kRows) * count, MPI_DOUBLE, MPI_MAX,
                MPI_COMM_WORLD);
  MPI_Sendrecv(field + 1, 1, column, other, 2, copy.data(), 1, column, other, 2, MPI_COMM_WORLD,
               MPI_STATUS_IGNORE);
  MPI_Type_free(&column);
  for (size_t row = 0; row < kRows; ++row) expected[row * width] = expected[row * width + 1];
  return exchanged && summed && copy.read() == bytes_of(expected);
}

int count_failures(Vendor vendor, int rank) {
  std::vector<Memory> kinds = ordinary_memory(vendor);
  kinds.insert(kinds.begin(), Memory::heap);
  int failures = 0;
  for (const Memory first : kinds) {
    for (const Memory second : kinds) {
      if (rank == 0) std::printf("%s with %s\n", name_of(first), name_of(second));
      std::fflush(stdout);
      // MPI moves small and large messages in different ways.
      for (const size_t width : {size_t{2}, size_t{20001}}) {
        if (exchange_and_sum(vendor, rank == 0 ? first : second, rank, width)) continue;
        std::printf("rank %d has wrong data in rows of %zu\n", rank, width);
        ++failures;
      }
    }
  }
  return failures;
}

}  // namespace

int main(int argc, char **argv) {
  int rank = 0;
  int ranks = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  int failures = -1;
  for (const Vendor vendor : ptrkind::testing::every_gpu_vendor()) {
    if (ranks == 2 && argc == 2 && std::strcmp(argv[1], name_of(vendor)) == 0) {
      failures = count_failures(vendor, rank);
    }
  }
  if (failures < 0 && rank == 0) {
    std::fputs("usage: mpiexec -n 2 halo cuda|hip5|hip6|hip7|hsa|ze\n", stderr);
  }
  MPI_Finalize();
  return failures == 0 ? 0 : 1;
}
