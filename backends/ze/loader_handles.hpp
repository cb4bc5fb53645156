// The application's side of the loader, which may wrap the drivers' handles in its own.
#pragma once

#include "os/exit.hpp"
#include "ze/topology.hpp"

namespace ptrkind::ze {

// A driver's destructor frees what a query would read, and the loader may not hear of it.
inline bool is_torn_down(const Library &library) {
  const Api *loader = library.loader;
  return (os::is_exiting() && os::libraries_may_be_finalized()) ||
         (loader != nullptr && loader->zelCheckIsLoaderInTearDown != nullptr &&
          loader->zelCheckIsLoaderInTearDown());
}

// Null while only the driver library is loaded.
const Api *choose_loader(Library &library);

// Null if the loader cannot be asked without harm.
void *loader_handle_of(const Device &device);

}  // namespace ptrkind::ze
