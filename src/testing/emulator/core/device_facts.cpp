#include "testing/emulator/core/device_facts.hpp"

#include <algorithm>
#include <climits>
#include <cstring>

namespace ptrkind::emulator::cuda_like {
namespace {

struct Fact {
  int cuda_attribute;  // -1: there is none
  int hip_attribute;
  int offsets[3];  // in the first three layouts; -1: not there
  int value;
};

struct Layout {
  size_t size;
  size_t uuid;  // 0: not there
  size_t total_memory;
  size_t architecture;
};

constexpr Layout kLayouts[] = {
    {1008, 256, 288, 0}, {1032, 256, 288, 0}, {792, 0, 256, 396}, {1472, 256, 288, 1160}};
constexpr int kNameSize = 256;
constexpr char kArchitecture[] = "gfx90a";

// The tests check the numbers against the vendors' headers.
std::vector<Fact> facts_of(Driver driver, int device) {
  const bool cuda = driver == kCuda;
  const bool is_apu = !cuda && machine()->rocm_is_apu;
  const bool uses_malloc = cuda ? machine()->cuda_uses_malloc_memory : machine()->rocm_xnack;
  const bool is_concurrent = !cuda || emulated_release().cuda_has_concurrent_managed;
  const bool has_alias = !cuda || switches().cuda_device_alias;
  return {
      {8, 74, {296, 296, 264}, 48 << 10},                       // sharedMemPerBlock
      {12, 71, {304, 304, 272}, 64 << 10},                      // regsPerBlock
      {10, 87, {308, 308, 276}, cuda ? 32 : 64},                // warpSize
      {1, 56, {320, 320, 280}, 1024},                           // maxThreadsPerBlock
      {2, 26, {324, 324, 284}, 1024},                           // maxThreadsDim[0]
      {3, 27, {328, 328, 288}, 1024},                           // maxThreadsDim[1]
      {4, 28, {332, 332, 292}, 64},                             // maxThreadsDim[2]
      {5, 29, {336, 336, 296}, INT_MAX},                        // maxGridSize[0]
      {6, 30, {340, 340, 300}, 65535},                          // maxGridSize[1]
      {7, 31, {344, 344, 304}, 65535},                          // maxGridSize[2]
      {13, 5, {-1, 348, 308}, 1700000},                         // clockRate
      {9, 83, {352, 352, 320}, 64 << 10},                       // totalConstMem
      {75, 23, {360, 360, 328}, 9},                             // major
      {16, 63, {384, 388, 336}, 104},                           // multiProcessorCount
      {39, 57, {604, 624, 344}, 2048},                          // maxThreadsPerMultiProcessor
      {36, 60, {-1, 608, 312}, 1600000},                        // memoryClockRate
      {37, 59, {592, 612, 316}, 4096},                          // memoryBusWidth
      {38, 19, {596, 616, 340}, 8 << 20},                       // l2CacheSize
      {31, 8, {560, 576, 360}, 1},                              // concurrentKernels
      {40, 2, {584, 600, -1}, 2},                               // asyncEngineCount
      {33, 67, {568, 584, 368}, pci_bus(driver, device)},       // pciBusID
      {18, 16, {388, 396, 652}, is_apu},                        // integrated
      {19, 3, {392, 400, 388}, 1},                              // canMapHostMemory
      {41, 85, {588, 604, -1}, 1},                              // unifiedAddressing
      {83, 24, {636, 652, 772}, 1},                             // managedMemory
      {89, 9, {656, 676, 780}, is_concurrent},                  // concurrentManagedAccess
      {101, 13, {684, 708, 776}, cuda ? uses_malloc : is_apu},  // directManagedMemAccessFromHost
      {88, 65, {652, 672, 784}, uses_malloc},                   // pageableMemoryAccess
      {100, 66, {680, 704, 788}, uses_malloc},  // pageableMemoryAccessUsesHostPageTables
      {91, 4, {664, 684, -1}, !has_alias},      // canUseHostPointerForRegisteredMem
      {99, 90, {704, 728, -1}, 1},              // hostRegisterSupported
      {115, 88, {720, 744, -1}, 1},             // memoryPoolsSupported
      {125, -1, {744, 768, -1}, 1},             // ipcEventSupported
      {102, 89, {-1, -1, -1}, 1},               // virtual memory
      {103, -1, {-1, -1, -1}, 1},               // its export as a file descriptor
      {113, -1, {-1, -1, -1}, 1},               // registering read-only memory
      {141, -1, {-1, -1, -1}, 1},               // virtual memory on a NUMA node
      {142, -1, {-1, -1, -1}, 1},               // pools there
      {144, -1, {-1, -1, -1}, 1},               // pools on the host
      {145, -1, {-1, -1, -1}, 1},               // virtual memory there
  };
}

}  // namespace

int device_attribute(Driver driver, int attribute, int device) {
  for (const Fact &fact : facts_of(driver, device)) {
    if (attribute >= 0 && attribute == (driver == kCuda ? fact.cuda_attribute : fact.hip_attribute))
      return fact.value;
  }
  return 0;
}

int device_properties(Driver driver, void *out, PropertiesLayout layout, int ordinal) {
  const int device = device_at(driver, ordinal);
  if (device < 0) return kInvalidDevice;
  if (out == nullptr) return kInvalidValue;
  const Layout &places = kLayouts[static_cast<int>(layout)];
  char *bytes = static_cast<char *>(out);
  std::fill_n(bytes, places.size, 0);
  device_name(driver, bytes, kNameSize, ordinal);
  if (places.uuid != 0) device_uuid(driver, bytes + places.uuid, ordinal);
  write_output(bytes + places.total_memory, {kDeviceMemoryBytes, sizeof(size_t)});
  if (places.architecture != 0)
    std::memcpy(bytes + places.architecture, kArchitecture, sizeof kArchitecture);
  if (layout == PropertiesLayout::kHip6) layout = PropertiesLayout::kCuda12;
  for (const Fact &fact : facts_of(driver, device)) {
    const int offset = fact.offsets[static_cast<int>(layout)];
    if (offset >= 0) std::memcpy(bytes + offset, &fact.value, sizeof fact.value);
  }
  return kSuccess;
}

}  // namespace ptrkind::emulator::cuda_like
