// Each vendor's abi.hpp gives its slice of the ABI as lists, which these macros expand. The same
// lists are checked against the vendors' real headers by the tests.
#pragma once

#include <cstddef>
#include <cstdint>

// X(our name, the vendor's name, value)
#define PTRKIND_DEFINE_CONSTANT(name, vendor_name, value) constexpr int name = value;

// X(name, (parameters)): every entry point returns a 32-bit code.
#define PTRKIND_DECLARE_POINTER(name, parameters) int(*name) parameters = nullptr;

// Both expect `api` and `library`, a handle, in scope; the second also clears `complete`.
#define PTRKIND_FIND_OPTIONAL(name, parameters) \
  ::ptrkind::os::Library(library).find(#name, api.name);
#define PTRKIND_FIND_REQUIRED(name, parameters) \
  complete = ::ptrkind::os::Library(library).find(#name, api.name) && complete;
