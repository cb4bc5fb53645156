#include "os/libraries.hpp"

#include <link.h>

#include <cstdlib>
#include <cstring>

#include "os/base.hpp"

// Defined only in a program under ThreadSanitizer, which cannot see the loader's lock and would
// report a race between our reading a library's path and the dlopen that wrote it.
extern "C" __attribute__((weak, visibility("default"))) void AnnotateIgnoreReadsBegin(const char *,
                                                                                      int);
extern "C" __attribute__((weak, visibility("default"))) void AnnotateIgnoreReadsEnd(const char *,
                                                                                    int);

namespace ptrkind::os {
namespace {

struct Walk {
  void (*visit)(const LoadedLibrary &, void *);
  void *context;
  bool started;
};

uintptr_t dynamic_entry(const ElfW(Dyn) * dynamic, ElfW(Sxword) tag) {
  for (; dynamic->d_tag != DT_NULL; ++dynamic) {
    if (dynamic->d_tag == tag) return dynamic->d_un.d_val;
  }
  return 0;
}

void visit_library(const Walk &walk, const char *path, uintptr_t bias, const ElfW(Dyn) * dynamic,
                   bool other_namespace) {
  if (dynamic == nullptr || path == nullptr || path[0] == '\0') return;
  const char *name = file_name(path);
  if (const uintptr_t soname = dynamic_entry(dynamic, DT_SONAME); soname != 0) {
    uintptr_t strings = dynamic_entry(dynamic, DT_STRTAB);
    if (strings < bias) strings += bias;  // glibc relocates this entry, but not in the vDSO
    name = static_cast<const char *>(pointer_to(strings + soname));
  }
  walk.visit({path, name, dynamic, other_namespace}, walk.context);
}

// dl_iterate_phdr shows only the caller's namespace. From glibc 2.35 the debugger's interface
// chains them all: a pointer to the next follows each r_debug of version 2.
void visit_other_namespaces(const Walk &walk, const ElfW(Dyn) * own_first) {
  const auto *space = static_cast<const r_debug *>(pointer_to(dynamic_entry(own_first, DT_DEBUG)));
  while (space != nullptr && space->r_version >= 2) {
    space = load(*reinterpret_cast<const r_debug *const *>(space + 1));
    for (const link_map *map = space == nullptr ? nullptr : space->r_map; map != nullptr;
         map = map->l_next) {
      visit_library(walk, map->l_name, map->l_addr, map->l_ld, true);
    }
  }
}

int visit_object(dl_phdr_info *object, size_t /*size*/, void *context) {
  Walk &walk = *static_cast<Walk *>(context);
  for (unsigned i = 0; i < object->dlpi_phnum; ++i) {
    if (object->dlpi_phdr[i].p_type != PT_DYNAMIC) continue;
    const auto *dynamic = static_cast<const ElfW(Dyn) *>(
        pointer_to(object->dlpi_addr + object->dlpi_phdr[i].p_vaddr));
    visit_library(walk, object->dlpi_name, object->dlpi_addr, dynamic, false);
    if (!walk.started) visit_other_namespaces(walk, dynamic);
  }
  walk.started = true;
  return 0;
}

}  // namespace

void for_each_library(void (*visit)(const LoadedLibrary &, void *), void *context) {
  Walk walk{visit, context, false};
  if (AnnotateIgnoreReadsBegin != nullptr) AnnotateIgnoreReadsBegin("", 0);
  dl_iterate_phdr(visit_object, &walk);
  if (AnnotateIgnoreReadsEnd != nullptr) AnnotateIgnoreReadsEnd("", 0);
}

bool has_stem(const char *name, const char *stem) {
  const size_t length = strlen(stem);
  if (strncmp(name, stem, length) != 0) return false;
  const char *rest = name + length;
  if (*rest == '-') rest += 1 + strspn(rest + 1, "0123456789abcdef");
  return strncmp(rest, ".so", 3) == 0;
}

const char *file_name(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash == nullptr ? path : slash + 1;
}

KeepDlerror::KeepDlerror() {
  if (const char *pending = dlerror()) message_ = strdup(pending);
}

KeepDlerror::~KeepDlerror() {
  dlerror();  // ours, from a missing optional symbol
  if (message_ != nullptr) (void)dlsym(RTLD_DEFAULT, message_);
  free(message_);
}

void *hold_library(const char *path, const void *identity) {
  void *handle = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
  if (handle == nullptr) return nullptr;
  link_map *map = nullptr;
  if (dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void *>(&map)) == 0 && map->l_ld == identity) {
    return handle;
  }
  dlclose(handle);
  return nullptr;
}

}  // namespace ptrkind::os
