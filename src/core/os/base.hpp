// Small helpers for code that may use nothing of the C++ runtime.
#pragma once

#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <ctime>

#include <ptrkind/detail/config.h>

namespace ptrkind::os {

inline uintptr_t address_of(const void *ptr) { return reinterpret_cast<uintptr_t>(ptr); }
inline void *pointer_to(uintptr_t address) { return reinterpret_cast<void *>(address); }

inline uintptr_t page_size() { return static_cast<uintptr_t>(getpagesize()); }

inline uint64_t nanoseconds() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return static_cast<uint64_t>(now.tv_sec * 1000000000 + now.tv_nsec);
}

// For words that the C headers declare, or that libc owns, and so cannot be std::atomic.
template <class T>
T load(const T &word) {
  return __atomic_load_n(&word, __ATOMIC_ACQUIRE);
}

template <class T, class U>
void store(T &word, U value) {
  __atomic_store_n(&word, value, __ATOMIC_RELEASE);
}

// Initialised at compile time, so it works in any static constructor.
class Mutex {
 public:
  void lock() { pthread_mutex_lock(&mutex_); }
  bool try_lock() { return pthread_mutex_trylock(&mutex_) == 0; }
  void unlock() { pthread_mutex_unlock(&mutex_); }
  void reset_in_child() { *this = {}; }

 private:
  pthread_mutex_t mutex_ = PTHREAD_MUTEX_INITIALIZER;
};

// A query may sit between a failed system call and the application's look at errno.
class KeepErrno {
 public:
  KeepErrno() = default;
  KeepErrno(const KeepErrno &) = delete;
  KeepErrno &operator=(const KeepErrno &) = delete;
  ~KeepErrno() { errno = saved_; }

 private:
  int saved_ = errno;
};

// For work that makes system calls: it keeps errno, and a cancelled thread finishes it first.
class Undisturbed : KeepErrno {
 public:
  Undisturbed() { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state_); }
  ~Undisturbed() { pthread_setcancelstate(cancel_state_, nullptr); }

 private:
  int cancel_state_ = 0;
};

// Whether a load would work; true as well if the kernel will not say. The call compares the word
// and wakes nobody. That faults the page in, so it is only for memory that is pinned, or that is
// believed to be unreadable.
inline bool is_readable(uintptr_t address) {
  const KeepErrno keep_errno;
  uint32_t unused = 0;
  const uintptr_t word = address & ~uintptr_t{3};
  return syscall(SYS_futex, word, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0, &unused, 0) >= 0 ||
         errno != EFAULT;
}

// Polls for about so many milliseconds at most. Gives what `is_over` last said.
template <class Test>
bool wait_until(Test is_over, long milliseconds) {
  constexpr timespec kPause{0, 100000};
  for (const uint64_t end = nanoseconds() + static_cast<uint64_t>(milliseconds) * 1000000;;) {
    if (is_over()) return true;
    if (nanoseconds() > end) return false;
    const Undisturbed undisturbed;
    nanosleep(&kPause, nullptr);
  }
}

}  // namespace ptrkind::os
