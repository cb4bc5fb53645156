// Meddles with the slots through which the vendors' libraries call mmap and its kin.
#pragma once

#include <dlfcn.h>
#include <sys/mman.h>

#include <set>
#include <string>

#include "os/elf.hpp"

namespace ptrkind::testing {

// Calls visit(the function's name, its slot). The slots are left writable.
template <class Visit>
void for_each_mapping_slot(Visit visit) {
  const std::set<std::string> functions{"mmap", "mmap64", "munmap", "mprotect", "mremap"};
  for (const link_map *map = _r_debug.r_map; map != nullptr; map = map->l_next) {
    const std::string name = os::file_name(map->l_name);
    const auto is = [&](const char *start) { return name.rfind(start, 0) == 0; };
    if (!is("libcuda.") && !is("libhsa") && !is("libamdhip") && !is("libze_")) continue;
    os::Library(map).for_each_import([&](const char *function, void **slot) {
      if (functions.count(function) == 0) return;
      const uintptr_t page = os::address_of(static_cast<void *>(slot)) & -os::page_size();
      mprotect(os::pointer_to(page), 1, PROT_READ | PROT_WRITE);
      visit(std::string(function), slot);
    });
  }
}

// Takes the watch's hooks out behind its back, as a tool that rewrites the same slots would.
inline void cut_events() {
  for_each_mapping_slot([](const std::string &function, void **slot) {
    os::store(*slot, dlsym(RTLD_DEFAULT, function.c_str()));
  });
}

}  // namespace ptrkind::testing
