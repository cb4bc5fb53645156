// The application's side of the loader, which may wrap the drivers' handles in its own.
#pragma once

#include "ze/topology.hpp"

namespace ptrkind::ze {

// Null while only a driver library is loaded.
extern Binding<Api> loader_binding;

// A driver's destructor frees what a query would read, and the loader may not hear of it.
inline bool is_torn_down() {
  const Api *loader = loader_binding.get();
  return (os::is_exiting() && any_library_may_be_finalized()) ||
         (loader != nullptr && loader->zelCheckIsLoaderInTearDown != nullptr &&
          loader->zelCheckIsLoaderInTearDown());
}

// Null if the loader cannot be asked without harm.
void *loader_handle_of(const Device &device);

// A context that the application handed over. `handle` is stored last and cleared first.
struct HandedContext {
  std::atomic<void *> handle{nullptr};
  std::atomic<const Driver *> driver{nullptr};
};

// A slot whose handle is null is free.
Items<const HandedContext> handed_contexts();

}  // namespace ptrkind::ze
