#include "peers.hpp"

#include <umf/memory_provider.h>
#include <umf/memory_provider_ops.h>
#include <umf/pools/pool_proxy.h>

#include <stdexcept>
#include <utility>

namespace bench {
namespace {

// The provider's state is the address of the next range to hand out.
const umf_memory_provider_ops_t &scripted_provider() {
  static const umf_memory_provider_ops_t kOps = [] {
    umf_memory_provider_ops_t ops{};
    ops.version = UMF_PROVIDER_OPS_VERSION_CURRENT;
    ops.initialize = [](const void *next, void **provider) {
      *provider = const_cast<void *>(next);
      return UMF_RESULT_SUCCESS;
    };
    ops.finalize = [](void *) { return UMF_RESULT_SUCCESS; };
    ops.alloc = [](void *next, size_t, size_t, void **out) {
      *out = *static_cast<char **>(next);
      return UMF_RESULT_SUCCESS;
    };
    ops.free = [](void *, void *, size_t) { return UMF_RESULT_SUCCESS; };
    ops.get_last_native_error = [](void *, const char **, int32_t *) {
      return UMF_RESULT_ERROR_NOT_SUPPORTED;
    };
    ops.get_recommended_page_size = [](void *, size_t, size_t *out) {
      *out = kAlignment;
      return UMF_RESULT_SUCCESS;
    };
    ops.get_min_page_size = [](void *, const void *, size_t *out) {
      *out = kAlignment;
      return UMF_RESULT_SUCCESS;
    };
    ops.get_name = [](void *, const char **out) {
      *out = "scripted";
      return UMF_RESULT_SUCCESS;
    };
    return ops;
  }();
  return kOps;
}

}  // namespace

void UcxCache::create() {
  ucs_memory_info_t info{};
  ucs_memtype_cache_lookup(&info, 1, &info);
}

void UcxCache::add(Range range) {
  constexpr ucs_sys_device_t kDevice = 0;
  constexpr unsigned kNoFlags = 0;
  ucs_memtype_cache_update(range.base, range.size, UCS_MEMORY_TYPE_CUDA, kDevice, kNoFlags);
}

UcxCache::UcxCache(Ranges ranges) : ranges_(std::move(ranges)) {
  for (const Range &range : ranges_) add(range);
  if (ucs_memtype_cache_global_instance == nullptr) throw std::runtime_error("UCX's cache is off");
}

UcxCache::~UcxCache() {
  for (const Range &range : ranges_) remove(range);
}

UmfPool::UmfPool(Ranges ranges) : ranges_(std::move(ranges)) {
  if (umfMemoryProviderCreate(&scripted_provider(), static_cast<void *>(&next_), &provider_) !=
          UMF_RESULT_SUCCESS ||
      umfPoolCreate(umfProxyPoolOps(), provider_, nullptr, 0, &pool_) != UMF_RESULT_SUCCESS) {
    throw std::runtime_error("cannot create a UMF pool");
  }
  for (const Range &range : ranges_) {
    next_ = range.base;
    if (umfPoolMalloc(pool_, range.size) != range.base)
      throw std::runtime_error("UMF refused a range");
  }
}

UmfPool::~UmfPool() {
  for (const Range &range : ranges_) umfPoolFree(pool_, range.base);
  umfPoolDestroy(pool_);
  umfMemoryProviderDestroy(provider_);
}

BareTable::BareTable(const Ranges &ranges) : top_(size_t{1} << (kAddressBits - kTopShift)) {
  for (const Range &range : ranges) {
    const auto begin = reinterpret_cast<uintptr_t>(range.base);
    for (uintptr_t page = begin >> kPageShift; page <= (begin + range.size - 1) >> kPageShift;
         ++page) {
      std::unique_ptr<uint8_t[]> &leaf = top_[page / kLeafSize];
      if (!leaf) leaf = std::make_unique<uint8_t[]>(kLeafSize);
      leaf[page % kLeafSize] = 1;
    }
  }
}

}  // namespace bench
