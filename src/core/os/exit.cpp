#include "os/exit.hpp"

#include <dlfcn.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "os/base.hpp"

extern "C" {
extern __attribute__((visibility("hidden"))) void *__dso_handle;
__attribute__((visibility("default"))) int __cxa_atexit(void (*)(void *), void *, void *) noexcept;
__attribute__((weak, visibility("default"))) int __cxa_thread_atexit_impl(void (*)(void *), void *,
                                                                          void *);
}

namespace ptrkind::os {

std::atomic<bool> exit_has_begun{false};

namespace {

void note_exit(void * /*unused*/) { exit_has_begun = true; }

const void *object_at(const void *address) {
  Dl_info object{};
  return dladdr(address, &object) != 0 ? object.dli_fbase : nullptr;
}

const void *program() { return object_at(pointer_to(getauxval(AT_PHDR))); }

// exit runs its thread's destructors first of all, so this serves a first query that comes from an
// exit handler.
__attribute__((constructor(101))) void watch_main_thread() {
#ifdef PTRKIND_BUILDING_STATIC
  if (object_at(&exit_has_begun) != program()) return;  // It would keep our plugin from unloading.
#endif
  if (__cxa_thread_atexit_impl != nullptr && syscall(SYS_gettid) == getpid()) {
    __cxa_thread_atexit_impl(note_exit, nullptr, static_cast<void *>(&__dso_handle));
  }
}

}  // namespace

void watch_exit(void (*first)(void *), void *argument) {
  if (is_exiting()) return;
  if (first != nullptr) __cxa_atexit(first, argument, __dso_handle);
  __cxa_atexit(note_exit, nullptr, __dso_handle);
}

bool libraries_may_be_finalized(const Unwinder &unwinder) {
  static std::atomic<bool> seen{false};  // Other threads' stacks do not show it.
  if (seen || unwinder.walk == nullptr || unwinder.address_in == nullptr) return true;
  struct Walk {
    const Unwinder &unwinder;
    const void *loader = pointer_to(getauxval(AT_BASE));
    const void *callee = nullptr;
  } walk{unwinder};
  const auto visit = [](void *frame, void *context) {
    Walk &state = *static_cast<Walk *>(context);
    const void *object = object_at(state.unwinder.address_in(frame));
    if (object == state.loader && state.callee != program()) seen = true;
    state.callee = object;
    return object == state.loader ? 1 : 0;
  };
  unwinder.walk(visit, &walk);
  return seen;
}

}  // namespace ptrkind::os
