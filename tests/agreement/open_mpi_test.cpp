#define OMPI_SKIP_MPICXX
#include <mpi.h>
// The extensions need mpi.h first.
#include <mpi-ext.h>

#include <cstdlib>

#include <ptrkind/testing/emulation.hpp>

#include "agreement/peer_opinion.hpp"

namespace ptrkind::testing {
namespace {

// Open MPI has no query to call, but how it packs a buffer shows what it took it for.
std::string ask_open_mpi(const Buffer &buffer) {
  constexpr int kCount = 64;
  std::vector<uint8_t> packed(kCount);
  const std::vector<uint8_t> bytes = pattern(kCount);
  EXPECT_TRUE(ptrkind_emulator_poke(buffer.data(), bytes.data(), kCount));
  const Meter cuda(Vendor::cuda);
  int position = 0;
  EXPECT_EQ(
      MPI_Pack(buffer.data(), kCount, MPI_BYTE, packed.data(), kCount, &position, MPI_COMM_SELF),
      MPI_SUCCESS);
  EXPECT_EQ(packed, bytes);
  return cuda.read().copies > 0 ? "driver copy" : "memcpy";
}

std::string in_open_mpi_terms(ptrkind_attr attr) {
  return ptrkind_attr_is_host(attr) ? "memcpy" : "driver copy";
}

TEST(OpenMpi, ClassifiesCudaMemoryAsPtrkindDoes) {
  // A singleton that touches no network.
  const std::map<const char *, const char *> settings{{"OMPI_MCA_pml", "ob1"},
                                                      {"OMPI_MCA_btl", "self"},
                                                      {"OMPI_MCA_mtl", "^ofi"},
                                                      {"OMPI_MCA_osc", "sm"},
                                                      {"OMPI_MCA_coll", "basic,libnbc,self"},
                                                      {"PMIX_MCA_ptl_base_if_include", "lo"},
                                                      {"UCX_TLS", "self,sm"}};
  for (const auto &[name, value] : settings) setenv(name, value, 1);
  start_cuda();
  ASSERT_EQ(MPI_Init(nullptr, nullptr), MPI_SUCCESS);
  ASSERT_EQ(MPIX_Query_cuda_support(), 1);

  expect_agreement(ask_open_mpi, in_open_mpi_terms,
                   {{Memory::managed, "driver copy"},
                    {Memory::managed_pool, "driver copy"},
                    {Memory::managed_symbol, "driver copy"},
                    {Memory::virtual_host, "driver copy"}});
  EXPECT_EQ(MPI_Finalize(), MPI_SUCCESS);
}

}  // namespace
}  // namespace ptrkind::testing
