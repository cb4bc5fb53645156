// Reads a loaded library's own tables. dlsym would wait for the loader's lock, allocate, discard
// the thread's pending dlerror, and abort inside a malloc hook.
#pragma once

#include <link.h>

#include <cstring>

#include "os/base.hpp"

namespace ptrkind::os {

inline const char *file_name(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash == nullptr ? path : slash + 1;
}

// "<stem>.so*", or "<stem>-<hash>.so*" as Python wheels rename what they bundle.
inline bool has_stem(const char *name, const char *stem) {
  const size_t length = strlen(stem);
  if (strncmp(name, stem, length) != 0) return false;
  const char *rest = name + length;
  if (*rest == '-') rest += 1 + strspn(rest + 1, "0123456789abcdef");
  return strncmp(rest, ".so", 3) == 0;
}

class Library {
 public:
  // What dlopen gives is the library's link map, in glibc and in musl.
  constexpr explicit Library(const void *handle) : map_(static_cast<const link_map *>(handle)) {}

  [[nodiscard]] void *handle() const { return const_cast<link_map *>(map_); }
  [[nodiscard]] const char *path() const { return map_->l_name; }
  [[nodiscard]] uintptr_t bias() const { return map_->l_addr; }

  // The soname, else the file's name.
  [[nodiscard]] const char *name() const {
    if (const uintptr_t soname = entry(DT_SONAME)) return table<char>(DT_STRTAB) + soname;
    return file_name(path());
  }

  [[nodiscard]] bool needs(Library other) const {
    for (const ElfW(Dyn) *item = map_->l_ld; item->d_tag != DT_NULL; ++item) {
      if (item->d_tag != DT_NEEDED) continue;
      const char *needed = file_name(table<char>(DT_STRTAB) + item->d_un.d_val);
      if (strcmp(needed, other.name()) == 0 || strcmp(needed, file_name(other.path())) == 0) {
        return true;
      }
    }
    return false;
  }

  // Until then, the address of its first constructor is the one in the file.
  [[nodiscard]] bool is_relocated() const {
    const uintptr_t array = entry(DT_INIT_ARRAY);
    return array == 0 || is_near(*static_cast<const uintptr_t *>(pointer_to(array + bias())));
  }

  // Only what the library itself defines, in its default version. Null if it does not.
  [[nodiscard]] void *symbol(const char *name) const {
    if (const auto *header = table<uint32_t>(DT_GNU_HASH)) {
      uint32_t hash = 5381;
      for (const char *c = name; *c != '\0'; ++c) hash = hash * 33 + static_cast<uint8_t>(*c);
      const uint32_t *buckets = header + 4 + size_t{2} * header[2];
      const uint32_t *chains = buckets + header[0] - header[1];
      for (uint32_t index = buckets[hash % header[0]]; index != 0; ++index) {
        if (void *found = (chains[index] ^ hash) < 2 ? match(index, name) : nullptr) return found;
        if ((chains[index] & 1) != 0) break;
      }
    } else if (const auto *old_header = table<uint32_t>(DT_HASH)) {
      for (uint32_t index = 1; index < old_header[1]; ++index) {
        if (void *found = match(index, name)) return found;
      }
    }
    return nullptr;
  }

  template <class Function>
  bool find(const char *name, Function *&out) const {
    out = reinterpret_cast<Function *>(symbol(name));
    return out != nullptr;
  }

  // Calls visit(name, slot) for each place where the loader writes another library's address.
  template <class Visit>
  void for_each_import(Visit visit) const {
    const auto *symbols = table<ElfW(Sym)>(DT_SYMTAB);
    const char *names = table<char>(DT_STRTAB);
    const auto walk = [&](const ElfW(Rela) * relocation, size_t bytes, size_t skipped) {
      for (size_t i = skipped; i < bytes / sizeof *relocation; ++i) {
        const ElfW(Sym) &symbol = symbols[ELF64_R_SYM(relocation[i].r_info)];
        if (symbol.st_name == 0 || symbol.st_shndx != SHN_UNDEF) continue;
        visit(names + symbol.st_name,
              static_cast<void **>(pointer_to(bias() + relocation[i].r_offset)));
      }
    };
    walk(table<ElfW(Rela)>(DT_JMPREL), entry(DT_PLTRELSZ), 0);
    walk(table<ElfW(Rela)>(DT_RELA), entry(DT_RELASZ),
         entry(DT_RELACOUNT));  // those name no symbol
  }

 private:
  [[nodiscard]] uintptr_t entry(ElfW(Sxword) tag) const {
    const ElfW(Dyn) *item = map_->l_ld;
    while (item->d_tag != tag && item->d_tag != DT_NULL) ++item;
    return item->d_tag == tag ? item->d_un.d_val : 0;
  }

  [[nodiscard]] bool is_near(uintptr_t address) const {
    constexpr uintptr_t kReach = uintptr_t{1} << 32;
    return address - address_of(map_->l_ld) + kReach < 2 * kReach;
  }

  // glibc relocates these entries unless they are read-only, and musl never does. A library may be
  // mapped above or below its link address, so only nearness to the entries themselves tells.
  template <class T>
  [[nodiscard]] const T *table(ElfW(Sxword) tag) const {
    const uintptr_t value = entry(tag);
#ifdef __GLIBC__
    const bool is_absolute = is_near(value);
#else
    const bool is_absolute = false;
#endif
    if (value == 0) return nullptr;
    return static_cast<const T *>(pointer_to(is_absolute ? value : value + map_->l_addr));
  }

  [[nodiscard]] void *match(uint32_t index, const char *name) const {
    constexpr uint16_t kNotDefault = 0x8000;
    const ElfW(Sym) &found = table<ElfW(Sym)>(DT_SYMTAB)[index];
    const auto *versions = table<uint16_t>(DT_VERSYM);
    const bool matches = found.st_shndx != SHN_UNDEF &&
                         ELF64_ST_TYPE(found.st_info) != STT_GNU_IFUNC &&
                         (versions == nullptr || (versions[index] & kNotDefault) == 0) &&
                         strcmp(table<char>(DT_STRTAB) + found.st_name, name) == 0;
    return matches ? pointer_to(map_->l_addr + found.st_value) : nullptr;
  }

  const link_map *map_;
};

}  // namespace ptrkind::os
