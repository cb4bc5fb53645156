// UCX's memory hooks, in their default mode, which rewrites the entries of the driver's functions.
#include <cuda.h>
#include <cuda_runtime_api.h>
#include <gtest/gtest.h>
#include <ucm/api/ucm.h>

#include <vector>

namespace {

struct Seen {
  std::vector<void *> allocated;
  std::vector<void *> freed;
};

void note(ucm_event_type_t type, ucm_event_t *event, void *data) {
  Seen &seen = *static_cast<Seen *>(data);
  (type == UCM_EVENT_MEM_TYPE_ALLOC ? seen.allocated : seen.freed)
      .push_back(event->mem_type.address);
}

TEST(UcxHooks, SeeAllocationsAndFreesHoweverTheFunctionWasFound) {
  static Seen seen;
  void *free_memory = nullptr;
  ASSERT_EQ(cuGetProcAddress("cuMemFree", &free_memory, CUDA_VERSION, 0, nullptr), 0);
  ASSERT_EQ(
      ucm_set_event_handler(UCM_EVENT_MEM_TYPE_ALLOC | UCM_EVENT_MEM_TYPE_FREE, 0, note, &seen),
      UCS_OK);
  std::vector<void *> blocks(3);
  ASSERT_EQ(cudaMalloc(blocks.data(), 100), 0);
  ASSERT_EQ(cudaMallocManaged(&blocks[1], 100), 0);
  ASSERT_EQ(cudaMallocAsync(&blocks[2], 100, nullptr), 0);
  EXPECT_EQ(seen.allocated, blocks);
  ASSERT_EQ(
      reinterpret_cast<decltype(&cuMemFree)>(free_memory)(reinterpret_cast<CUdeviceptr>(blocks[0])),
      0);
  ASSERT_EQ(cudaFree(blocks[1]), 0);
  ASSERT_EQ(cudaFreeAsync(blocks[2], nullptr), 0);
  EXPECT_EQ(seen.freed, blocks);
}

}  // namespace
