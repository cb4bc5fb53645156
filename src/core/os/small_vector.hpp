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
  [[nodiscard]] size_t size() const { return size_; }

  [[nodiscard]] bool insert(const T *position, const T &item) {
    const auto index = static_cast<size_t>(position - begin());
    if (size_ == capacity_) {
      auto *grown = static_cast<T *>(realloc(heap_, 2 * capacity_ * sizeof(T)));
      if (grown == nullptr) return false;
      if (heap_ == nullptr) memcpy(grown, inline_, sizeof inline_);
      heap_ = grown;
      capacity_ *= 2;
    }
    if (index != size_) memmove(begin() + index + 1, begin() + index, (size_ - index) * sizeof(T));
    begin()[index] = item;
    ++size_;
    return true;
  }

 private:
  alignas(T) unsigned char inline_[Inline * sizeof(T)];
  T *heap_ = nullptr;
  size_t size_ = 0;
  size_t capacity_ = Inline;
};

}  // namespace ptrkind::os
