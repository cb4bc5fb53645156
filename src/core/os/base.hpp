// Small helpers for code that may use nothing of the C++ runtime.
#pragma once

#include <pthread.h>

#include <cerrno>
#include <cstdint>

namespace ptrkind::os {

inline uintptr_t address_of(const void *ptr) { return reinterpret_cast<uintptr_t>(ptr); }
inline void *pointer_to(uintptr_t address) { return reinterpret_cast<void *>(address); }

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
  void unlock() { pthread_mutex_unlock(&mutex_); }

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

}  // namespace ptrkind::os
