// The contract between the transfer library and a vendor's backend. These backends reach libptrkind
// only through its public API.
#pragma once

#include <atomic>
#include <cstdlib>
#include <new>

#include <ptrkind/ptrkind.h>

#include "answers.hpp"
#include "os/elf.hpp"

namespace ptrkind::transfer {

struct [[nodiscard]] Outcome {
  ptrkind_status status = PTRKIND_OK;
  int32_t vendor_code = 0;

  [[nodiscard]] bool failed() const { return status != PTRKIND_OK; }
};

// Where a driver call runs.
struct Site {
  ptrkind_backend backend = PTRKIND_BACKEND_HOST;
  int32_t device = -1;
  void *context = nullptr;  // null: the backend chooses
};

enum class Towards : uint8_t { host, device };

// Every function is called only while the vendor is active. It is complete on return, and leaves
// the thread's context and device as it found them, even on failure.
struct Operations {
  // Each range belongs to the site's driver, or is ordinary host memory.
  Outcome (*copy)(const Site &site, void *dst, const void *src, size_t size);

  // `site` is updated to what `unpin` needs. UNSUPPORTED if this driver cannot pin. `pinned`
  // arrives false, and says whether the pin took effect, which it can despite a failure.
  Outcome (*pin)(Site &site, void *ptr, size_t size, bool &pinned);
  Outcome (*unpin)(const Site &site, void *ptr);

  // Device memory. `site` is updated to what `copy` and `release` need. A failure can leave `out`
  // set, and the caller then releases it.
  Outcome (*allocate)(Site &site, size_t size, void *&out);
  Outcome (*release)(const Site &site, void *ptr);

  // A hint, for managed memory: where it cannot be given, that is no failure.
  Outcome (*prefetch)(const Site &site, const void *ptr, size_t size, Towards towards);

  // The address at which `device` may now read and write this vendor's memory at `ptr`. `out`
  // arrives null, and stays so if there is none.
  Outcome (*find_address)(const ptrkind_device_info &device, const ptrkind_allocation &allocation,
                          const void *ptr, void *&out);

  // Whether a copy at `site` may touch the memory of `other`. Null: always.
  bool (*can_touch)(const Site &site, const Site &other);

  // Whether what is pinned for one site is pinned for the other. Null: always.
  bool (*shares_pins)(const Site &a, const Site &b);

  // For a driver that no passive call can tell it of. Null: `fast_peers` says.
  bool (*is_fast_link)(int32_t from, int32_t to) = nullptr;
};

// A vendor defines `extern const Operations kOperations` in the namespace of its folder's name.
// Null for the host, and for a vendor that is compiled out.
const Operations *operations_of(ptrkind_backend backend);

// What the backends share.

constexpr Outcome outcome_of(int code, int out_of_memory) {
  if (code == 0) return {};
  return {code == out_of_memory ? PTRKIND_ERROR_NO_MEMORY : PTRKIND_ERROR_DRIVER_FAILED, code};
}

// Cleaning up must not hide what went wrong before it.
constexpr Outcome first_failure(Outcome work, Outcome cleanup) {
  return work.status != PTRKIND_OK ? work : cleanup;
}

inline void *mutable_pointer(const void *ptr) { return const_cast<void *>(ptr); }

// One library's entry points, published once and without a lock. `Api` has a member `library`.
template <class Api>
class Binding {
 public:
  [[nodiscard]] const Api *get() const { return api_.load(std::memory_order_acquire); }

  // SECOND_RUNTIME if another library got here first.
  ptrkind_status publish(const Api &api) {
    const Api *first = get();
    if (first == nullptr) {
      void *memory = malloc(sizeof(Api));
      if (memory == nullptr) return PTRKIND_ERROR_NO_MEMORY;
      if (api_.compare_exchange_strong(first, new (memory) Api(api))) return PTRKIND_OK;
      free(memory);
    }
    return first->library == api.library ? PTRKIND_OK : PTRKIND_ERROR_SECOND_RUNTIME;
  }

 private:
  std::atomic<const Api *> api_{nullptr};
};

// Looks up the entry points of a library that libptrkind holds, once. `Api::find` fills them in.
template <class Api>
Outcome bind_once(Binding<Api> &binding, ptrkind_backend backend,
                  void *ptrkind_backend_info::*library) {
  if (binding.get() != nullptr) return {};
  ptrkind_backend_info info;
  const ptrkind_status status = ptrkind_query_backend(backend, &info);
  if (status != PTRKIND_OK) return {status};
  if (info.state == PTRKIND_STATE_FAILED) return {info.failure, info.vendor_code};
  if (info.*library == nullptr) return {PTRKIND_ERROR_UNAVAILABLE};
  Api api;
  api.library = info.*library;
  if (!Api::find(api, info)) return {PTRKIND_ERROR_MISSING_SYMBOL};
  return {binding.publish(api)};
}

}  // namespace ptrkind::transfer
