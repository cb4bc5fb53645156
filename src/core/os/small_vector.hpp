// A sequence that allocates only past its first `Inline` items, and says so when it cannot.
#pragma once

#include <cstdlib>
#include <cstring>
#include <type_traits>

namespace ptrkind::os {

template <class T, size_t Inline>
class SmallVector {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  SmallVector() = default;  // filled on insertion
  SmallVector(const SmallVector &) = delete;
  SmallVector &operator=(const SmallVector &) = delete;
  ~SmallVector() { free(heap_); }

  T *begin() { return heap_ != nullptr ? heap_ : reinterpret_cast<T *>(inline_); }
  T *end() { return begin() + size_; }

  [[nodiscard]] bool append(const T &item) {
    if (size_ == capacity_) {
      auto *grown = static_cast<T *>(realloc(heap_, 2 * capacity_ * sizeof(T)));
      if (grown == nullptr) return false;
      if (heap_ == nullptr) memcpy(grown, inline_, sizeof inline_);
      heap_ = grown;
      capacity_ *= 2;
    }
    begin()[size_++] = item;
    return true;
  }

 private:
  alignas(T) unsigned char inline_[Inline * sizeof(T)];
  T *heap_ = nullptr;
  size_t size_ = 0;
  size_t capacity_ = Inline;
};

}  // namespace ptrkind::os
