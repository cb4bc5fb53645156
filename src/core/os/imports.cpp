#include "os/imports.hpp"

#include <dlfcn.h>
#include <sys/mman.h>

#include <atomic>

#include "os/libraries.hpp"

namespace ptrkind::os {
namespace {

std::atomic<bool> is_pinned{false};

// The kernel adds 0 to the word and wakes nobody, or says that it cannot write there.
bool is_writable(void *word) {
  uint32_t unused = 0;
  return syscall(SYS_futex, &unused, FUTEX_WAKE_OP_PRIVATE, 0, 0, word,
                 FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_EQ, 0)) >= 0;
}

bool protect_page_of(void *word, int protection) {
  return syscall(SYS_mprotect, address_of(word) & -page_size(), page_size(), protection) == 0;
}

}  // namespace

bool redirect_import(void **slot, void *from, void *to) {
  const bool is_sealed = !is_writable(static_cast<void *>(slot));
  if (is_sealed && !protect_page_of(static_cast<void *>(slot), PROT_READ | PROT_WRITE))
    return false;
  const bool is_replaced =
      __atomic_compare_exchange_n(slot, &from, to, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
  if (is_sealed) protect_page_of(static_cast<void *>(slot), PROT_READ);
  return is_replaced;
}

bool is_staying_loaded() {
#ifdef PTRKIND_BUILDING_STATIC
  const char *path = path_at(&is_pinned);
  return is_pinned || path == nullptr || *path == '\0';
#else
  return true;  // The shared library is linked with -z nodelete.
#endif
}

bool stay_loaded() {
  if (is_staying_loaded()) return true;
  const KeepDlerror keep_dlerror;
  return is_pinned =
             dlopen(path_at(&is_pinned), RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE) != nullptr;
}

}  // namespace ptrkind::os
