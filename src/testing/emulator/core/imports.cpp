#include "testing/emulator/core/imports.hpp"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>

#include <string>
#include <utility>
#include <vector>

#include "testing/emulator/core/arena.hpp"
#include "testing/emulator/core/process.hpp"

namespace ptrkind::emulator {
namespace {

const ElfW(Phdr) * segment_of(const dl_phdr_info &file, ElfW(Word) type) {
  for (int i = 0; i < file.dlpi_phnum; ++i) {
    if (file.dlpi_phdr[i].p_type == type) return &file.dlpi_phdr[i];
  }
  return nullptr;
}

uintptr_t dynamic_entry(const dl_phdr_info &file, ElfW(Sxword) tag) {
  const ElfW(Phdr) *dynamic = segment_of(file, PT_DYNAMIC);
  if (dynamic == nullptr) return 0;
  const auto *entry = to_pointer<const ElfW(Dyn)>(file.dlpi_addr + dynamic->p_vaddr);
  while (entry->d_tag != tag && entry->d_tag != DT_NULL) ++entry;
  return entry->d_tag == tag ? entry->d_un.d_val : 0;
}

// Not every loader adds the file's address to these entries.
template <typename T>
const T *dynamic_table(const dl_phdr_info &file, ElfW(Sxword) tag) {
  const uintptr_t address = dynamic_entry(file, tag);
  return to_pointer<const T>(address < file.dlpi_addr ? file.dlpi_addr + address : address);
}

// Gives visit(the name, where the loader writes its address).
template <typename Visit>
void for_each_import(const dl_phdr_info &file, Visit visit) {
  const auto *symbols = dynamic_table<ElfW(Sym)>(file, DT_SYMTAB);
  const char *names = dynamic_table<char>(file, DT_STRTAB);
  for (const auto &[table, size] : {std::pair{DT_JMPREL, DT_PLTRELSZ}, {DT_RELA, DT_RELASZ}}) {
    const auto *relocation = dynamic_table<ElfW(Rela)>(file, table);
    for (size_t left = dynamic_entry(file, size) / sizeof *relocation; left-- > 0; ++relocation) {
      const ElfW(Sym) &symbol = symbols[ELF64_R_SYM(relocation->r_info)];
      if (symbol.st_name == 0 || symbol.st_shndx != SHN_UNDEF) continue;
      visit(names + symbol.st_name, file.dlpi_addr + relocation->r_offset);
    }
  }
}

void write_import(const dl_phdr_info &file, uintptr_t slot, void *function) {
  if (*to_pointer<void *>(slot) == function) return;
  const uintptr_t page = slot - slot % page_size();
  // The loader protects only the pages that end within this segment.
  const ElfW(Phdr) *sealed = segment_of(file, PT_GNU_RELRO);
  const bool is_sealed = sealed != nullptr && slot >= file.dlpi_addr + sealed->p_vaddr &&
                         page + page_size() <= file.dlpi_addr + sealed->p_vaddr + sealed->p_memsz;
  if (is_sealed && mprotect(to_pointer(page), page_size(), PROT_READ | PROT_WRITE) != 0) return;
  __atomic_store_n(to_pointer<void *>(slot), function, __ATOMIC_RELAXED);
  if (is_sealed) mprotect(to_pointer(page), page_size(), PROT_READ);
}

struct FileSearch {
  bool (*selects)(const ImportNames &);
  std::vector<std::pair<std::string, dl_phdr_info>> found;
};

int consider_file(dl_phdr_info *file, size_t /*size*/, void *data) {
  FileSearch &search = *static_cast<FileSearch *>(data);
  ImportNames names;
  for_each_import(*file, [&](const char *name, uintptr_t /*slot*/) { names.insert(name); });
  if (search.selects(names)) search.found.emplace_back(file->dlpi_name, *file);
  return 0;
}

}  // namespace

void redirect_imports(bool (*selects)(const ImportNames &), const Redirections &redirections) {
  FileSearch search{selects, {}};
  dl_iterate_phdr(consider_file, &search);
  for (const auto &found : search.found) {
    const dl_phdr_info &file = found.second;
    // This waits until another thread has finished loading the file, and then keeps it loaded.
    void *handle = dlopen(found.first.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    if (handle == nullptr) continue;
    if (static_cast<const link_map *>(handle)->l_addr == file.dlpi_addr) {
      const Lock lock;
      for_each_import(file, [&](const char *name, uintptr_t slot) {
        const auto redirection = redirections.find(name);
        if (redirection != redirections.end()) write_import(file, slot, redirection->second);
      });
    }
    dlclose(handle);
  }
}

}  // namespace ptrkind::emulator
