// What ptrkind is measured against. Each holds the ranges it was given for as long as it lives.
#pragma once

#include <ucs/memory/memtype_cache.h>
#include <umf/memory_pool.h>

#include <cstdint>
#include <memory>

#include "workload.hpp"

namespace bench {

class UcxCache {
 public:
  // UCX turns its cache off if it first meets it after an emulated libcuda is loaded.
  static void create();

  explicit UcxCache(Ranges ranges);
  UcxCache(const UcxCache &) = delete;
  UcxCache &operator=(const UcxCache &) = delete;
  ~UcxCache();

  static void add(Range range);
  static void remove(Range range) { ucs_memtype_cache_remove(range.base, range.size); }

  static bool is_device(const void *ptr) {
    ucs_memory_info_t info;
    return ucs_memtype_cache_lookup(ptr, 1, &info) == UCS_OK && info.type == UCS_MEMORY_TYPE_CUDA;
  }

  // UCX takes a miss for host memory.
  static bool misses(const void *ptr) {
    ucs_memory_info_t info;
    return ucs_memtype_cache_lookup(ptr, 1, &info) == UCS_ERR_NO_ELEM;
  }

 private:
  Ranges ranges_;
};

// A UMF pool whose provider hands out the given ranges, so that UMF's tracker holds just those.
class UmfPool {
 public:
  explicit UmfPool(Ranges ranges);
  UmfPool(const UmfPool &) = delete;
  UmfPool &operator=(const UmfPool &) = delete;
  ~UmfPool();

  [[nodiscard]] bool owns(const void *ptr) const {
    umf_memory_pool_handle_t found = nullptr;
    return umfPoolByPtr(ptr, &found) == UMF_RESULT_SUCCESS && found == pool_;
  }

 private:
  Ranges ranges_;
  char *next_ = nullptr;
  umf_memory_provider_handle_t provider_ = nullptr;
  umf_memory_pool_handle_t pool_ = nullptr;
};

// The roofline: two loads, by whole pages, with no removal, no exact bounds and no concurrency.
class BareTable {
 public:
  explicit BareTable(const Ranges &ranges);

  [[nodiscard]] bool is_device(const void *ptr) const {
    const auto address = reinterpret_cast<uintptr_t>(ptr);
    return top_[address >> kTopShift][address >> kPageShift & (kLeafSize - 1)] != 0;
  }

 private:
  static constexpr unsigned kAddressBits = 48;
  static constexpr unsigned kTopShift = 30;
  static constexpr unsigned kPageShift = 12;
  static constexpr size_t kLeafSize = size_t{1} << (kTopShift - kPageShift);

  std::vector<std::unique_ptr<uint8_t[]>> top_;
};

}  // namespace bench
