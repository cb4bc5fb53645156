// The contract between the dispatcher and a vendor's backend.
#pragma once

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <new>

#include <ptrkind/allocation.h>
#include <ptrkind/device.h>

#include "answers.hpp"
#include "os/libraries.hpp"

namespace ptrkind {

// The libraries of one vendor: CUDA has only the first.
enum class Role : uint8_t {
  none,
  runtime,  // libcuda, libamdhip64, libze_loader
  base      // what lies under it: HSA, or a Level Zero driver
};

// A predicate needs only the domain and the CPU's access, which can save a call.
enum class Need : uint8_t { predicate, attr };

// Every function but `bind` and `start` is passive, and is called only after `bind`. Memory that
// the vendor does not own is no failure: the answer is then kPlainHost.
struct Backend {
  // Looks up the entry points of a library that is held for good. Threads may race to bind one.
  ptrkind_status (*bind)(Role role, void *library, const char *name);

  ptrkind_status (*classify)(const void *ptr, Need need, ptrkind_attr &out);

  // `out` arrives zeroed.
  ptrkind_status (*describe)(const void *ptr, ptrkind_allocation &out);

  // Fills in what only the driver knows of memory that it owns. May be null.
  void (*place)(const void *ptr, ptrkind_placement &out);

  // True only if the driver certainly owns no memory. Makes no context: it runs before a fork.
  bool (*is_idle)();

  // `out` arrives zeroed.
  void (*report)(ptrkind_backend_info &out);

  // `out` arrives with only its backend and ordinals set. The ordinal is one that `report` counted.
  ptrkind_status (*describe_device)(int32_t ordinal, ptrkind_device_info &out);

  // Initialises the driver, for an explicit hint. UNAVAILABLE or UNDETERMINED on failure.
  ptrkind_status (*start)();

  // For a driver that may answer only for the application's contexts.
  ptrkind_status (*add_context)(void *driver, void *context) = nullptr;
  ptrkind_status (*remove_context)(void *context) = nullptr;
};

struct Vendor {
  ptrkind_backend id;
  Role (*recognize)(const os::LoadedLibrary &library);  // built even if the backend is not
  const char *library_to_load;                          // for an explicit hint
  const Backend *backend;                               // null if compiled out
};

constexpr unsigned bit_of(ptrkind_backend backend) { return 1U << backend; }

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

}  // namespace ptrkind
