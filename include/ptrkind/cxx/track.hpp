// Tracked ranges and subscriptions that end with their scope. See <ptrkind/track.h>.
#ifndef PTRKIND_CXX_TRACK_HPP
#define PTRKIND_CXX_TRACK_HPP

#include <cstddef>
#include <utility>

#include <ptrkind/cxx/allocation.hpp>
#include <ptrkind/track.h>

namespace ptrkind {

inline status untrack(const void *ptr, std::size_t size) noexcept {
  return from_c(ptrkind_untrack(ptr, size));
}

// Owns one track or declare. Destroy it before the memory: declare it after the memory's owner.
class tracked_range {
 public:
  tracked_range() noexcept = default;
  tracked_range(tracked_range &&other) noexcept
      : data_(std::exchange(other.data_, nullptr)), size_(std::exchange(other.size_, 0)) {}
  tracked_range &operator=(tracked_range &&other) noexcept {
    tracked_range taken(std::move(other));
    std::swap(data_, taken.data_);
    std::swap(size_, taken.size_);
    return *this;
  }
  tracked_range(const tracked_range &) = delete;
  tracked_range &operator=(const tracked_range &) = delete;
  ~tracked_range() { static_cast<void>(reset()); }

  [[nodiscard]] const void *data() const noexcept { return data_; }
  [[nodiscard]] std::size_t size() const noexcept { return size_; }  // 0: it owns nothing

  // Untracks now.
  status reset() noexcept {
    if (size_ == 0) return status::ok;
    return untrack(std::exchange(data_, nullptr), std::exchange(size_, 0));
  }

  // Leaves the range tracked, for the caller to untrack.
  void release() noexcept {
    data_ = nullptr;
    size_ = 0;
  }

 private:
  friend result<tracked_range> track(const void *ptr, std::size_t size) noexcept;
  friend result<tracked_range> declare(const void *ptr, std::size_t size, attr as) noexcept;

  tracked_range(const void *ptr, std::size_t size) noexcept : data_(ptr), size_(size) {}

  static result<tracked_range> adopt(ptrkind_status added, const void *ptr,
                                     std::size_t size) noexcept {
    return {from_c(added), added == PTRKIND_OK ? tracked_range(ptr, size) : tracked_range()};
  }

  const void *data_ = nullptr;
  std::size_t size_ = 0;
};

inline result<tracked_range> track(const void *ptr, std::size_t size) noexcept {
  return tracked_range::adopt(ptrkind_track(ptr, size), ptr, size);
}

inline result<tracked_range> declare(const void *ptr, std::size_t size, attr as) noexcept {
  return tracked_range::adopt(ptrkind_declare(ptr, size, as), ptr, size);
}

// While it lives, calls `callback(ptr, size, allocation)` for each release, on the thread that
// untracks. The callback must not throw. The library holds this object's address, so it cannot
// move.
template <class Callback>
class subscription {
 public:
  explicit subscription(Callback callback)
      : callback_(std::move(callback)), status_(from_c(ptrkind_subscribe(&notify, this))) {}
  subscription(const subscription &) = delete;
  subscription &operator=(const subscription &) = delete;
  ~subscription() {
    if (*this) ptrkind_unsubscribe(&notify, this);
  }

  ptrkind::status status() const noexcept { return status_; }
  explicit operator bool() const noexcept { return status_ == ptrkind::status::ok; }

 private:
  static void notify(const void *ptr, std::size_t size, const ptrkind_allocation *released,
                     void *self) noexcept {
    static_cast<subscription *>(self)->callback_(ptr, size, from_c(*released));
  }

  Callback callback_;
  ptrkind::status status_;
};

}  // namespace ptrkind

#endif
