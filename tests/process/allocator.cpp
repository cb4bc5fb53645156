#include "process/allocator.hpp"

#include <dlfcn.h>
#include <link.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdarg>
#include <cstring>

extern "C" {
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
__attribute__((weak)) void *__interceptor_malloc(size_t size);
__attribute__((weak)) void *__interceptor_calloc(size_t count, size_t size);
__attribute__((weak)) int __interceptor_munmap(void *address, size_t size);
__attribute__((weak)) size_t __sanitizer_get_current_allocated_bytes();
}

// This file is built without sanitizers, and uses no library code: it runs before either is ready.
namespace {

struct Code {
  uintptr_t begin;
  size_t size;
};

Code watched[8];
size_t watched_count;
bool refusing;
uint64_t requests;
uint64_t raw_requests;
uint64_t refusals;
uint64_t mapped_bytes;

int watch_if_ptrkind(dl_phdr_info *library, size_t /*size*/, void * /*unused*/) {
  const char *name = library->dlpi_name;
  if (PTRKIND_TEST_SHARED ? strstr(name, "libptrkind.so") == nullptr &&
                                strstr(name, "libptrkind-transfer.so") == nullptr
                          : *name != '\0') {
    return 0;
  }
  for (unsigned index = 0; index < library->dlpi_phnum; ++index) {
    const ElfW(Phdr) &segment = library->dlpi_phdr[index];
    if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0) {
      watched[watched_count++] = {library->dlpi_addr + segment.p_vaddr, segment.p_memsz};
    }
  }
  return 0;
}

bool is_watched(const void *caller) {
  for (size_t index = 0; index < watched_count; ++index) {
    if (reinterpret_cast<uintptr_t>(caller) - watched[index].begin < watched[index].size)
      return true;
  }
  return false;
}

void (*hook)();

void run_hook() {
  void (*const own)() = __atomic_load_n(&hook, __ATOMIC_RELAXED);
  if (own == nullptr) return;
  hook = nullptr;
  own();
  hook = own;
}

bool refuses(const void *caller) {
  run_hook();
  if (!is_watched(caller)) return false;
  __atomic_add_fetch(&requests, 1, __ATOMIC_RELAXED);
  if (!__atomic_load_n(&refusing, __ATOMIC_SEQ_CST)) return false;
  __atomic_add_fetch(&refusals, 1, __ATOMIC_RELAXED);
  errno = ENOMEM;
  return true;
}

}  // namespace

extern "C" void *malloc(size_t size) {
  if (refuses(__builtin_return_address(0))) return nullptr;
  return (__interceptor_malloc != nullptr ? __interceptor_malloc : __libc_malloc)(size);
}

extern "C" void *calloc(size_t nmemb, size_t size) {
  if (refuses(__builtin_return_address(0))) return nullptr;
  return (__interceptor_calloc != nullptr ? __interceptor_calloc : __libc_calloc)(nmemb, size);
}

extern "C" void *mmap(void *addr, size_t len, int prot, int flags, int fd, off_t offset) {
  if (refuses(__builtin_return_address(0))) return MAP_FAILED;
  void *mapping = mmap64(addr, len, prot, flags, fd, offset);
  if (mapping != MAP_FAILED && is_watched(__builtin_return_address(0))) {
    __atomic_add_fetch(&mapped_bytes, len, __ATOMIC_RELAXED);
  }
  return mapping;
}

// The tables get their memory this way.
extern "C" long syscall(long sysno, ...) noexcept {
  static const auto next = reinterpret_cast<decltype(&syscall)>(dlsym(RTLD_NEXT, "syscall"));
  va_list rest;
  va_start(rest, sysno);
  long words[6];
  for (long &word : words) word = va_arg(rest, long);
  va_end(rest);
  if (sysno == SYS_mmap && is_watched(__builtin_return_address(0))) {
    __atomic_add_fetch(&raw_requests, 1, __ATOMIC_RELAXED);
    if (refuses(__builtin_return_address(0))) return -1;
    __atomic_add_fetch(&mapped_bytes, static_cast<uint64_t>(words[1]), __ATOMIC_RELAXED);
  }
  return next(sysno, words[0], words[1], words[2], words[3], words[4], words[5]);
}

extern "C" int munmap(void *addr, size_t len) {
  const int result = __interceptor_munmap != nullptr
                         ? __interceptor_munmap(addr, len)
                         : static_cast<int>(syscall(SYS_munmap, addr, len));
  if (result == 0 && is_watched(__builtin_return_address(0))) {
    __atomic_sub_fetch(&mapped_bytes, len, __ATOMIC_RELAXED);
  }
  return result;
}

namespace ptrkind::testing {

void watch_allocations() { dl_iterate_phdr(watch_if_ptrkind, nullptr); }
void hook_allocator(void (*new_hook)()) { hook = new_hook; }
void refuse_allocations(bool refuse) { __atomic_store_n(&refusing, refuse, __ATOMIC_SEQ_CST); }
uint64_t allocation_requests() { return __atomic_load_n(&requests, __ATOMIC_RELAXED); }
uint64_t hookable_requests() {
  return allocation_requests() - __atomic_load_n(&raw_requests, __ATOMIC_RELAXED);
}
uint64_t refused_allocations() { return __atomic_load_n(&refusals, __ATOMIC_RELAXED); }

uint64_t allocated_bytes() {
  const uint64_t mapped = __atomic_load_n(&mapped_bytes, __ATOMIC_RELAXED);
  if (__sanitizer_get_current_allocated_bytes != nullptr) {
    return mapped + __sanitizer_get_current_allocated_bytes();
  }
  const struct mallinfo2 heap = mallinfo2();
  return mapped + heap.uordblks + heap.hblkhd;
}

}  // namespace ptrkind::testing
