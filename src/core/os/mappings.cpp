#include "os/mappings.hpp"

#include <sys/mman.h>

#include <cstdlib>
#include <cstring>

#include "os/proc_file.hpp"

namespace ptrkind::os {
namespace {

// Empty unless the line starts with "begin-end", as the mappings in maps and smaps do.
Span parse_span(const char *line) {
  char *rest = nullptr;
  const uintptr_t begin = strtoul(line, &rest, 16);
  return *rest == '-' ? Span{begin, strtoul(rest + 1, nullptr, 16)} : Span{};
}

Mapping::Kind parse_kind(const char *line) {
  const auto has = [line](const char *text) { return strstr(line, text) != nullptr; };
  if (strchr(line, ' ')[1] != 'r') return Mapping::unreadable;
  if (has(" /dev/shm/") || has(" /dev/zero") || has(" /dev/hugepages/")) return Mapping::ordinary;
  if (has(" /memfd:") || has(" /dev/xpmem") || has(" /dev/dax")) return Mapping::memory_file;
  const bool is_device = has(" /dev/") || has(" /dmabuf") || has("anon_inode:") || has(" /i915") ||
                         has(" /drm mm") || has(" /sys/");
  return is_device ? Mapping::device_file : Mapping::ordinary;
}

// Calls use(the rest of the line) for one field of the mapping's entry in smaps.
void read_detail(uintptr_t address, const char *field, FunctionRef<void(const char *)> use) {
  bool is_inside = false;
  for_each_line<160>("/proc/self/smaps", [&](const char *line) {
    is_inside = is_inside || parse_span(line).contains(address);
    if (!is_inside || strncmp(line, field, strlen(field)) != 0) return true;
    use(line + strlen(field));
    return false;
  });
}

}  // namespace

bool for_each_mapping(FunctionRef<bool(const Mapping &)> visit) {
  bool is_shown = false;
  for_each_line<160>("/proc/self/maps", [&](const char *line) {
    is_shown = true;
    return visit({parse_span(line), parse_kind(line)});
  });
  return is_shown;
}

Mapping mapping_at(uintptr_t address) {
  Mapping found{{0, UINTPTR_MAX}, Mapping::none};
  for_each_mapping([&](const Mapping &mapping) {
    if (mapping.span.end <= address) {
      found.span.begin = mapping.span.end;
      return true;
    }
    found.span.end = mapping.span.begin;
    if (mapping.span.contains(address)) found = mapping;
    return false;
  });
  return found;
}

bool is_unreadable_mapping(uintptr_t address) {
  const KeepErrno keep_errno;
  unsigned char is_resident = 0;
  const int result = mincore(pointer_to(address & -page_size()), 1, &is_resident);
  if (result == 0 ? (is_resident & 1) != 0 : errno == ENOMEM) return false;
  return mapping_at(address).kind == Mapping::unreadable;
}

bool wants_huge_pages(uintptr_t address) {
  bool is_advised = false;
  read_detail(address,
              "VmFlags:", [&](const char *flags) { is_advised = strstr(flags, " hg") != nullptr; });
  return is_advised;
}

Span find_labelled(const char *label) {
  Span found;
  for_each_line<128>("/proc/self/maps", [&](const char *line) {
    const char *name = strchr(line, '[');
    if (name == nullptr || strcmp(name, label) != 0 || strchr(line, '/') != nullptr) return true;
    const Span mapping = parse_span(line);
    found = {found.end == mapping.begin ? found.begin : mapping.begin, mapping.end};
    return true;
  });
  return found;
}

void for_each_mapped_file(FunctionRef<void(const char *path, uintptr_t address)> visit) {
  for_each_line<512>("/proc/self/maps", [&](const char *line) {
    const char *path = strchr(line, '/');
    if (path != nullptr && strstr(line, "p 00000000 ") != nullptr) {
      visit(path, parse_span(line).begin);
    }
    return true;
  });
}

size_t page_size_at(uintptr_t address) {
  size_t kibibytes = 0;
  read_detail(address,
              "KernelPageSize:", [&](const char *text) { kibibytes = strtoul(text, nullptr, 10); });
  return kibibytes * 1024;
}

int numa_node_at(uintptr_t address) {
  // With no target nodes, move_pages only reports. get_mempolicy would fault the page in.
  void *page = pointer_to(address);
  int node = -1;
  const long result = syscall(SYS_move_pages, 0, 1UL, &page, nullptr, &node, 0);
  return result == 0 && node >= 0 ? node : -1;
}

}  // namespace ptrkind::os
