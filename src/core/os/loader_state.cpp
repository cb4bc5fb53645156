#include "os/loader_state.hpp"

#include <link.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cstring>
#include <ctime>

#include "os/base.hpp"
#include "os/libraries.hpp"

namespace ptrkind::os {
namespace {

std::atomic<const uint64_t *> load_count{nullptr};
std::atomic<const int *> dlopen_owner{nullptr};  // a thread id
// Not the owner, which is set only after the lock is taken: a fork can fall in between.
std::atomic<const int *> list_lock{nullptr};
std::atomic<bool> list_is_stuck{false};
std::atomic<int> stalled_owner{0};

#ifdef __GLIBC__
bool is_recursive(const pthread_mutex_t &mutex) {
  return load(mutex.__data.__kind) == PTHREAD_MUTEX_RECURSIVE_NP;
}

// glibc keeps, side by side: the recursive mutex of dlopen; that of dl_iterate_phdr, which we hold
// here; from 2.35 a third; and the count, whose value we were just told. Only a single match in
// the loader's data is believed.
void search_loader_data(const ElfW(Phdr) & segment, const dl_phdr_info &loader) {
  const uintptr_t begin = loader.dlpi_addr + segment.p_vaddr;
  const uint64_t *match = nullptr;
  const pthread_mutex_t *match_locks = nullptr;
  for (uintptr_t at = (begin + 3 * sizeof(pthread_mutex_t) + 7) & ~uintptr_t{7};
       at + 8 <= begin + segment.p_memsz; at += 8) {
    const auto *word = static_cast<const uint64_t *>(pointer_to(at));
    const auto *end = static_cast<const pthread_mutex_t *>(pointer_to(at));
    if (load(*word) != loader.dlpi_adds || !is_recursive(end[-1]) || !is_recursive(end[-2]))
      continue;
    const pthread_mutex_t *locks = is_recursive(end[-3]) ? end - 3 : end - 2;
    if (load(locks[1].__data.__count) == 0) continue;
    if (match != nullptr) return;
    match = word;
    match_locks = locks;
  }
  if (match == nullptr) return;
  dlopen_owner = &match_locks[0].__data.__owner;
  list_lock = &match_locks[1].__data.__lock;
  load_count = match;
}

int search_if_loader(dl_phdr_info *library, size_t /*size*/, void * /*unused*/) {
  if (strncmp(file_name(library->dlpi_name), "ld", 2) != 0) return 0;
  for (unsigned i = 0; i < library->dlpi_phnum; ++i) {
    const ElfW(Phdr) &segment = library->dlpi_phdr[i];
    if (segment.p_type == PT_LOAD && (segment.p_flags & PF_W) != 0) {
      search_loader_data(segment, *library);
    }
  }
  return load_count != nullptr ? 1 : 0;
}
#endif

}  // namespace

const uint64_t *find_load_count() {
#ifdef __GLIBC__
  if (load_count == nullptr) dl_iterate_phdr(search_if_loader, nullptr);
#endif
  return load_count;
}

uint64_t ask_load_count() {
  uint64_t count = 0;
  dl_iterate_phdr(
      [](dl_phdr_info *library, size_t, void *out) {
        *static_cast<uint64_t *>(out) = library->dlpi_adds;
        return 1;
      },
      &count);
  return count;
}

bool loader_is_free(bool patient) {
  constexpr int kPolls = 2000;
  constexpr timespec kPollInterval{0, 1000000};
  const int *word = dlopen_owner;
  if (word == nullptr) return true;
  const long self = syscall(SYS_gettid);
  int owner = 0;
  for (int poll = 0; (owner = load(*word)) != 0 && owner != self; ++poll) {
    if (!patient || owner == stalled_owner) return false;  // we have waited for that one before
    if (poll == kPolls) stalled_owner = owner;
    nanosleep(&kPollInterval, nullptr);
  }
  stalled_owner = 0;
  return true;
}

void note_loader_in_child() {
  const int *word = list_lock;
  list_is_stuck = word != nullptr && load(*word) != 0;
}

bool library_list_is_stuck() { return list_is_stuck; }

}  // namespace ptrkind::os
