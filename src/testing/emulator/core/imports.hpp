// Redirects a loaded file's calls to libc. Exporting the same names would not do: libc comes before
// a driver in the search order of a program that reaches the driver through another library.
#pragma once

#include <map>
#include <set>
#include <string_view>

namespace ptrkind::emulator {

using ImportNames = std::set<std::string_view>;
using Redirections = std::map<std::string_view, void *>;

// Acts on each file whose imports `selects` accepts. It takes the loader's locks, so the emulator's
// must not be held.
void redirect_imports(bool (*selects)(const ImportNames &), const Redirections &redirections);

}  // namespace ptrkind::emulator
