// A std::pmr resource that keeps ptrkind_track's promise for whatever it hands out.
#ifndef PTRKIND_PMR_HPP
#define PTRKIND_PMR_HPP

#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <memory_resource>
#include <new>
#include <optional>

#include <ptrkind/cxx/track.hpp>

namespace ptrkind {

// The upstream resource gave memory that could not be tracked or declared. It has been given back.
class tracking_error : public std::bad_alloc {
 public:
  explicit tracking_error(ptrkind::status cause) noexcept : status_(cause) {}

  ptrkind::status status() const noexcept { return status_; }
  [[nodiscard]] const char *what() const noexcept override { return text(status_); }

 private:
  ptrkind::status status_;
};

// Put it under a pool, so that chunks are tracked and not each small block. It never touches the
// memory, is as thread-safe as `upstream`, and must not outlive it.
class tracking_resource final : public std::pmr::memory_resource {
 public:
  explicit tracking_resource(std::pmr::memory_resource &upstream) noexcept : upstream_(&upstream) {}

  // For memory that no driver knows.
  tracking_resource(std::pmr::memory_resource &upstream, attr declare_as) noexcept
      : upstream_(&upstream), declare_as_(declare_as) {}

  tracking_resource(const tracking_resource &) = delete;
  tracking_resource &operator=(const tracking_resource &) = delete;

  [[nodiscard]] std::pmr::memory_resource *upstream_resource() const noexcept { return upstream_; }

 private:
  void *do_allocate(std::size_t size, std::size_t alignment) override {
    void *ptr = upstream_->allocate(size, alignment);
    if (size == 0) return ptr;
    const status added =
        from_c(declare_as_ ? ptrkind_declare(ptr, size, *declare_as_) : ptrkind_track(ptr, size));
    if (added == status::ok) return ptr;
    upstream_->deallocate(ptr, size, alignment);
#ifdef __cpp_exceptions
    throw tracking_error(added);
#else
    // A memory_resource may not return null.
    std::fprintf(stderr, "ptrkind::tracking_resource: %s\n", text(added));
    std::abort();
#endif
  }

  void do_deallocate(void *ptr, std::size_t size, std::size_t alignment) override {
    if (size != 0) ptrkind_untrack(ptr, size);
    upstream_->deallocate(ptr, size, alignment);
  }

  [[nodiscard]] bool do_is_equal(const std::pmr::memory_resource &other) const noexcept override {
    return this == &other;
  }

  std::pmr::memory_resource *upstream_;
  std::optional<attr> declare_as_;
};

}  // namespace ptrkind

#endif
