#include "runtimes/hooks.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <utility>

#include "learnt/answers.hpp"
#include "runtimes/list.hpp"

namespace ptrkind::core {
namespace {

using learnt::Area;

// What a hook calls on to: whatever its slot held, which may be a profiler's function or another
// copy's hook. A route never changes once it is in use.
struct Route {
  std::atomic<void *> next{nullptr};
  ptrkind_backend vendor = PTRKIND_BACKEND_HOST;

  template <class Function>
  [[nodiscard]] Function *as() const {
    return reinterpret_cast<Function *>(next.load());
  }
};

constexpr size_t kMaxRoutes = 48;
Route routes[kMaxRoutes];
std::atomic<bool> is_listening{false};
PTRKIND_DETAIL_PER_THREAD bool has_heard_probe = false;

// Lives for one hooked call. The driver holds its locks meanwhile, so a query from a subscriber or
// from another party's hook must not enter it.
class HookedCall {
 public:
  explicit HookedCall(size_t size) {
    if (size == 0) has_heard_probe = true;
    thread_is_in_query_or_hook = true;
  }
  HookedCall(const HookedCall &) = delete;
  HookedCall &operator=(const HookedCall &) = delete;
  ~HookedCall() { thread_is_in_query_or_hook = was_inside_; }

 private:
  bool was_inside_ = thread_is_in_query_or_hook;
};

os::Span pages_of(const void *address, size_t size) {
  const uintptr_t begin = os::address_of(address);
  return {begin, begin + ((size + os::page_size() - 1) & -os::page_size())};
}

void report_mapping(const void *address, size_t size, Area::Kind kind, const Route &route) {
  const os::KeepErrno keep_errno;
  if (is_listening) learnt::note_mapping({pages_of(address, size), kind, route.vendor});
}

// If the call fails, the memory may still be there.
template <class Unmap>
void report_unmapping(const void *address, size_t size, const Route &route, Unmap unmap) {
  const bool is_reported = is_listening && size != 0;
  if (is_reported) {
    const os::KeepErrno keep_errno;
    learnt::begin_unmapping(pages_of(address, size));
  }
  const bool is_gone = unmap();
  if (is_reported && !is_gone) report_mapping(address, size, Area::unknown, route);
  if (is_reported) learnt::end_unmapping();
}

[[gnu::noinline]] void *on_mmap(const Route &route, void *hint, size_t size, int protection,
                                int flags, int file, off_t offset) {
  const HookedCall call(size);
  void *address = route.as<decltype(mmap)>()(hint, size, protection, flags, file, offset);
  if (address != MAP_FAILED) {
    report_mapping(address, size, (protection & PROT_READ) != 0 ? Area::readable : Area::unreadable,
                   route);
  }
  return address;
}

[[gnu::noinline]] int on_munmap(const Route &route, void *address, size_t size) {
  const HookedCall call(size);
  int result = 0;
  report_unmapping(address, size, route,
                   [&] { return (result = route.as<decltype(munmap)>()(address, size)) == 0; });
  return result;
}

// Drivers also protect the program's own memory, so this does not make the memory theirs.
[[gnu::noinline]] int on_mprotect(const Route &route, void *address, size_t size, int protection) {
  const HookedCall call(size);
  const int result = route.as<decltype(mprotect)>()(address, size, protection);
  const os::KeepErrno keep_errno;
  if (is_listening && size != 0) learnt::note_protection(pages_of(address, size));
  return result;
}

[[gnu::noinline]] void *on_mremap(const Route &route, void *from, size_t size, size_t new_size,
                                  int flags, void *to) {
  const HookedCall call(size);
  void *address = nullptr;
  report_unmapping(from, size, route, [&] {
    address = route.as<decltype(mremap)>()(from, size, new_size, flags, to);
    if (address != MAP_FAILED) report_mapping(address, new_size, Area::unknown, route);
    return address != MAP_FAILED && (flags & ~(MREMAP_MAYMOVE | MREMAP_FIXED)) == 0;
  });
  return address;
}

// The system call adds 0 to the word and wakes nobody, or says that it cannot write there.
bool is_writable(void **slot) {
  uint32_t unused = 0;
  return syscall(SYS_futex, &unused, FUTEX_WAKE_OP_PRIVATE, 0, 0, slot,
                 FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_EQ, 0)) >= 0;
}

// Replaces the slot's function if it is still `from`. The lock of the loader's list keeps every
// other copy of ptrkind from protecting the page meanwhile.
bool redirect_import(void **slot, void *from, void *to) {
  const auto protect = [page = reinterpret_cast<uintptr_t>(slot) & -os::page_size()](int access) {
    return syscall(SYS_mprotect, page, os::page_size(), access) == 0;
  };
  const bool is_read_only = !is_writable(slot);
  if (is_read_only && !protect(PROT_READ | PROT_WRITE)) return false;
  const bool is_replaced =
      __atomic_compare_exchange_n(slot, &from, to, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
  if (is_read_only) protect(PROT_READ);
  return is_replaced;
}

// The hooks for one of the four functions.
template <auto Handler>
class Hooks;

template <class Result, class... Arguments, Result (*Handler)(const Route &, Arguments...)>
class Hooks<Handler> {
 public:
  Hooked hook(void **slot, ptrkind_backend vendor) const {
    if (is_heard(slot)) return Hooked::already;
    void *next = os::load(*slot);
    for (size_t number = 0; number < kMaxRoutes; ++number) {
      Route &route = routes[number];
      if (route.next == nullptr) {
        route.vendor = vendor;
        route.next = next;
      }
      if (route.next != next || route.vendor != vendor) continue;
      return redirect_import(slot, next, hook_of(number)) ? Hooked::newly : Hooked::not_wholly;
    }
    return Hooked::not_wholly;
  }

  void unhook(void **slot) const {
    for (size_t number = 0; number < kMaxRoutes; ++number) {
      if (os::load(*slot) == hook_of(number)) {
        redirect_import(slot, hook_of(number), routes[number].next);
      }
    }
  }

 private:
  using Function = Result(Arguments...);

  // A hook is given only the arguments of its call, so each route needs one of its own.
  template <size_t Number>
  static Result on_route(Arguments... arguments) {
    return Handler(routes[Number], arguments...);
  }

  template <size_t... Numbers>
  static constexpr std::array<Function *, kMaxRoutes> list(
      std::index_sequence<Numbers...> /*all*/) {
    return {on_route<Numbers>...};
  }

  static void *hook_of(size_t number) {
    static constexpr auto kHooks = list(std::make_index_sequence<kMaxRoutes>());
    return reinterpret_cast<void *>(kHooks[number]);
  }

  // A call with all arguments 0 changes nothing, and shows whether the slot leads to us through
  // other parties' hooks. It also makes the loader bind a lazy slot now, and not over our hook.
  static bool is_heard(void **slot) {
    for (size_t number = 0; number < kMaxRoutes; ++number) {
      if (os::load(*slot) == hook_of(number)) return true;
    }
    has_heard_probe = false;
    reinterpret_cast<Function *>(os::load(*slot))(Arguments{}...);
    return has_heard_probe;
  }
};

// Calls visit(the hooks, the slot) for each of the library's imports of the four functions.
template <class Visit>
void for_each_mapping_import(os::Library library, Visit visit) {
  library.for_each_import([&](const char *name, void **slot) {
    const auto is = [name](const char *wanted) { return strcmp(name, wanted) == 0; };
    if (name[0] != 'm' || os::load(*slot) == nullptr) return;
    if (is("mmap") || is("mmap64")) visit(Hooks<on_mmap>(), slot);
    if (is("munmap")) visit(Hooks<on_munmap>(), slot);
    if (is("mprotect")) visit(Hooks<on_mprotect>(), slot);
    if (is("mremap")) visit(Hooks<on_mremap>(), slot);
  });
}

}  // namespace

Hooked hook(os::Library library, ptrkind_backend vendor) {
  Hooked worst = Hooked::already;
  for_each_mapping_import(
      library, [&](auto hooks, void **slot) { worst = std::max(worst, hooks.hook(slot, vendor)); });
  return worst;
}

void unhook(os::Library library) {
  for_each_mapping_import(library, [](auto hooks, void **slot) { hooks.unhook(slot); });
}

void set_listening(bool is_on) { is_listening = is_on; }

}  // namespace ptrkind::core
