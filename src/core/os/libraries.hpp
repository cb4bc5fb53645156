// The loader's list of the libraries that are in the process.
#pragma once

#include "os/address_space.hpp"
#include "os/elf.hpp"

namespace ptrkind::os {

struct ListedLibrary {
  Library library;
  unsigned space;     // its namespace: 0, or one of dlmopen's
  bool is_permanent;  // it came with the program, and cannot be unloaded
};

// Valid only under the list's lock. A library in it may not be ready to run yet.
struct LibraryList {
  uint64_t loads;
  uint64_t unloads;

  // Leaves out the first `skip` libraries of namespace 0, and gives how many that has.
  size_t for_each(FunctionRef<void(const ListedLibrary &)> visit, size_t skip = 0) const;

  // Some are out of sight: in a static program, and in dlmopen's namespaces before glibc 2.35.
  [[nodiscard]] bool is_partial(size_t count_in_base) const;
};

// Meanwhile no other thread can add or unmap a library. `work` must not call the loader.
void with_library_list(FunctionRef<void(const LibraryList &)> work);

// Whether a dlopen began with this library, and not with one that needs it. Under the list's lock.
bool is_root(Library library);

// RT_CONSISTENT, or what some thread is doing to the list.
int list_state();

// The path, as the list has it, of the library that holds the address. Empty for the program.
const char *path_at(const void *address);

// The memory of the program, and of the libraries that came with it.
void for_each_permanent_segment(FunctionRef<void(Span)> visit);

// The innermost function that the loader has called on this thread, such as a constructor.
struct LoaderCall {
  bool is_known = false;       // there was an unwinder to borrow
  const char *path = nullptr;  // of its library; null if there is none, or the program is starting
};
LoaderCall find_loader_call();

// Keeps our threads out of the list: a child would inherit its lock, and hang in dlopen.
void close_list_for_fork();
void reopen_list(bool in_child);

// dlopen discards the thread's pending dlerror. This puts one back that quotes it.
class KeepDlerror {
 public:
  KeepDlerror();
  KeepDlerror(const KeepDlerror &) = delete;
  KeepDlerror &operator=(const KeepDlerror &) = delete;
  ~KeepDlerror();

 private:
  char message_[512] = {};
};

// Takes a reference, and loads nothing. False if `path` is no longer that library.
bool hold(Library library, const char *path, unsigned space);

}  // namespace ptrkind::os
