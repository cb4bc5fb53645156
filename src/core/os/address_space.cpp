#include "os/address_space.hpp"

#include <link.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <cstring>

#include "os/mappings.hpp"
#include "os/proc_file.hpp"

// glibc's record of the break. Weak, since other C libraries have none.
extern "C" __attribute__((weak, visibility("default"))) uintptr_t __curbrk;

namespace ptrkind::os {
namespace {

uintptr_t read_start_brk() {
  constexpr int kStartBrkField = 47;
  uintptr_t start = 0;
  for_each_line<1024>("/proc/self/stat", [&](const char *line) {
    const char *cursor = strrchr(line, ')');  // ends field 2, which may itself hold spaces
    for (int field = 2; cursor != nullptr && field < kStartBrkField; ++field) {
      cursor = strchr(cursor + 1, ' ');
    }
    if (cursor != nullptr) start = strtoul(cursor, nullptr, 10);
    return true;
  });
  return start;
}

dl_phdr_info describe_program() {
  dl_phdr_info program{};
  program.dlpi_phdr = static_cast<const ElfW(Phdr) *>(pointer_to(getauxval(AT_PHDR)));
  const size_t count = program.dlpi_phdr == nullptr ? 0 : getauxval(AT_PHNUM);
  for (size_t i = 0; i < count; ++i) {
    if (program.dlpi_phdr[i].p_type != PT_PHDR) continue;
    program.dlpi_addr = address_of(program.dlpi_phdr) - program.dlpi_phdr[i].p_vaddr;
    program.dlpi_phnum = static_cast<ElfW(Half)>(count);
  }
  return program;
}

}  // namespace

BrkHeap find_heap() {
  const uintptr_t current = address_of(sbrk(0));
  // A second libc, in a namespace or a static program, does not follow the first one's break.
  bool is_first_libc = false;
  dl_iterate_phdr(
      [](dl_phdr_info *object, size_t, void *out) {
        *static_cast<bool *>(out) = object->dlpi_phdr == pointer_to(getauxval(AT_PHDR));
        return 1;
      },
      &is_first_libc);
  if (&__curbrk == nullptr || current == UINTPTR_MAX || !is_first_libc) return {};
  // Under qemu or valgrind, the heap that the kernel shows is the tool's. Then only what lies above
  // today's break is known to be heap.
  const Span mapped = find_labelled("[heap]");
  const uintptr_t start = read_start_brk();
  const bool agrees = mapped.contains(start) && start <= current && current <= mapped.end;
  return {agrees ? start : current, &__curbrk};
}

Span find_main_stack() { return find_labelled("[stack]"); }

Span find_static_data() {
  const dl_phdr_info program = describe_program();
  const uintptr_t page_mask = page_size() - 1;
  Span span;
  for (size_t i = 0; i < program.dlpi_phnum; ++i) {
    const ElfW(Phdr) &header = program.dlpi_phdr[i];
    if (header.p_type != PT_LOAD) continue;
    const uintptr_t begin = program.dlpi_addr + header.p_vaddr;
    const bool gap = (begin & ~page_mask) > ((span.end + page_mask) & ~page_mask);
    span = {span.empty() || gap ? begin : span.begin, begin + header.p_memsz};
  }
  return span;
}

Span find_thread_stack() {
  const DelayCancellation delay_cancellation;
  pthread_attr_t attributes;
  if (syscall(SYS_gettid) == getpid() || pthread_getattr_np(pthread_self(), &attributes) != 0) {
    return {};
  }
  void *begin = nullptr;
  size_t size = 0;
  pthread_attr_getstack(&attributes, &begin, &size);
  pthread_attr_destroy(&attributes);
  return {address_of(begin), address_of(begin) + size};
}

const r_debug *find_debug_interface() {
  static std::atomic<const r_debug *> known{nullptr};
  if (const r_debug *debug = known) return debug;
  const dl_phdr_info program = describe_program();
  for (size_t i = 0; i < program.dlpi_phnum; ++i) {
    if (program.dlpi_phdr[i].p_type != PT_DYNAMIC) continue;
    const void *dynamic = pointer_to(program.dlpi_addr + program.dlpi_phdr[i].p_vaddr);
    for (const auto *item = static_cast<const ElfW(Dyn) *>(dynamic); item->d_tag != DT_NULL;
         ++item) {
      if (item->d_tag == DT_DEBUG)
        known = static_cast<const r_debug *>(pointer_to(item->d_un.d_ptr));
    }
  }
  return known;
}

}  // namespace ptrkind::os
