#include "testing/emulator/core/render_nodes.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <cstring>
#include <map>
#include <string>
#include <utility>

#include "testing/emulator/core/imports.hpp"
#include "testing/emulator/core/shared_memory.hpp"

namespace ptrkind::emulator {
namespace {

struct PrimeRequest {
  uint32_t handle;
  uint32_t flags;
  int32_t descriptor;
};
constexpr uint32_t kCloseHandle = _IOW('d', 0x09, uint64_t);
constexpr uint32_t kHandleToDescriptor = _IOWR('d', 0x2d, PrimeRequest);
constexpr uint32_t kDescriptorToHandle = _IOWR('d', 0x2e, PrimeRequest);

constexpr std::string_view kNodeFolder = "/dev/dri/by-path";
constexpr uint32_t kHandlesOfANode = 1 << 16;

struct NodeListing {
  size_t next = 0;
  dirent entry{};
};

struct RenderNodes {
  std::vector<std::string> names;
  std::map<DIR *, NodeListing> listings;
  // By the node's key and the handle: memory that this process keeps alive for them.
  std::map<std::pair<uint64_t, uint32_t>, std::shared_ptr<SharedMemory>> kept;
};

RenderNodes &render_nodes() {
  static RenderNodes &nodes = *new RenderNodes;
  return nodes;
}

// An open node is a shared table with an entry for each handle. A closed handle has the key 0, and
// one that was never given has no exporter either. The next three functions give an errno, or 0.
IpcHandle *entry_of(const SharedMemory &node, uint32_t handle) {
  return to_pointer<IpcHandle>(to_address(node.bytes())) + handle;
}

bool is_given(const SharedMemory &node, uint32_t handle) {
  return handle < kHandlesOfANode && entry_of(node, handle)->key != 0;
}

// Like the kernel, it gives the same handle for the same memory.
int descriptor_to_handle(const SharedMemory &node, PrimeRequest &request) {
  // Our own opening of the node may have taken the number of a closed descriptor.
  if (request.descriptor == node.handle().descriptor || fcntl(request.descriptor, F_GETFD) < 0) {
    return EBADF;
  }
  auto memory = SharedMemory::open(handle_of_descriptor(request.descriptor), kZe, Type::kPhysical);
  if (memory == nullptr) return EINVAL;
  uint32_t vacant = 0;
  for (uint32_t handle = 1; handle < kHandlesOfANode; ++handle) {
    const IpcHandle &entry = *entry_of(node, handle);
    if (entry.key == memory->key()) {
      request.handle = handle;
      return 0;
    }
    if (entry.key == 0 && vacant == 0) vacant = handle;
    if (entry.exporter == 0) break;
  }
  if (vacant == 0) return ENOSPC;
  *entry_of(node, vacant) = memory->handle();
  render_nodes().kept[{node.key(), vacant}] = std::move(memory);
  request.handle = vacant;
  return 0;
}

int handle_to_descriptor(const SharedMemory &node, PrimeRequest &request) {
  if (!is_given(node, request.handle)) return ENOENT;
  const auto memory = SharedMemory::open(*entry_of(node, request.handle), kZe, Type::kPhysical);
  if (memory == nullptr) return ENOENT;
  const int duplicate = (request.flags & O_CLOEXEC) != 0 ? F_DUPFD_CLOEXEC : F_DUPFD;
  request.descriptor = fcntl(memory->handle().descriptor, duplicate, 0);
  return request.descriptor < 0 ? errno : 0;
}

int close_node_handle(const SharedMemory &node, uint32_t handle) {
  if (!is_given(node, handle)) return EINVAL;
  entry_of(node, handle)->key = 0;
  render_nodes().kept.erase({node.key(), handle});
  return 0;
}

int serve_request(const SharedMemory &node, uint32_t request, void *argument) {
  if (argument == nullptr) return EFAULT;
  if (request == kCloseHandle) return close_node_handle(node, *static_cast<uint32_t *>(argument));
  PrimeRequest &prime = *static_cast<PrimeRequest *>(argument);
  return request == kDescriptorToHandle ? descriptor_to_handle(node, prime)
                                        : handle_to_descriptor(node, prime);
}

// What the redirected files call. All that is not about a node goes on to libc.

int ioctl_on_node(int descriptor, unsigned long wide_request, ...) {
  va_list rest;
  va_start(rest, wide_request);
  void *argument = va_arg(rest, void *);
  va_end(rest);
  const auto request = static_cast<uint32_t>(wide_request);
  if (request == kCloseHandle || request == kHandleToDescriptor || request == kDescriptorToHandle) {
    const Lock lock;
    if (auto node = SharedMemory::open(handle_of_descriptor(descriptor), kZe, Type::kRenderNode)) {
      // Each opening is a file of its own to flock, and unlocks when it ends, or its process does.
      while (flock(node->handle().descriptor, LOCK_EX) != 0 && errno == EINTR) {
      }
      const int error = serve_request(*node, request, argument);
      node = nullptr;
      errno = error;
      return error == 0 ? 0 : -1;
    }
  }
  return ioctl(descriptor, wide_request, argument);
}

// What follows the folder's name and its slashes, or null for a path elsewhere.
const char *within_node_folder(const char *path) {
  if (path == nullptr || std::strncmp(path, kNodeFolder.data(), kNodeFolder.size()) != 0) {
    return nullptr;
  }
  const char *rest = path + kNodeFolder.size();
  return *rest == '\0' || *rest == '/' ? rest + std::strspn(rest, "/") : nullptr;
}

int open_node(const char *path, int flags, ...) {
  const char *name = within_node_folder(path);
  if (name == nullptr) {
    va_list rest;
    va_start(rest, flags);
    const bool has_mode = (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE;
    const mode_t mode = has_mode ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    return open(path, flags, mode);
  }
  const Lock lock;
  const std::vector<std::string> &names = render_nodes().names;
  if (std::find(names.begin(), names.end(), name) == names.end()) {
    errno = ENOENT;
    return -1;
  }
  const auto node = SharedMemory::create(
      {kZe, Type::kRenderNode, Place::kHost, 0, kHandlesOfANode * sizeof(IpcHandle)});
  const int duplicate = (flags & O_CLOEXEC) != 0 ? F_DUPFD_CLOEXEC : F_DUPFD;
  return node == nullptr ? -1 : fcntl(node->handle().descriptor, duplicate, 0);
}

DIR *open_node_folder(const char *path) {
  const char *name = within_node_folder(path);
  if (name == nullptr || *name != '\0') return opendir(path);
  DIR *folder = opendir("/dev");  // Any would do: it is not read.
  const Lock lock;
  if (folder != nullptr) render_nodes().listings[folder] = {};
  return folder;
}

dirent *read_node_folder(DIR *folder) {
  {
    const Lock lock;
    RenderNodes &nodes = render_nodes();
    if (const auto found = nodes.listings.find(folder); found != nodes.listings.end()) {
      auto &[next, entry] = found->second;
      if (next >= nodes.names.size()) return nullptr;
      entry = {};
      nodes.names[next].copy(entry.d_name, sizeof entry.d_name - 1);
      entry.d_ino = ++next;
      entry.d_type = DT_LNK;
      return &entry;
    }
  }
  return readdir(folder);
}

int close_node_folder(DIR *folder) {
  {
    const Lock lock;
    render_nodes().listings.erase(folder);
  }
  return closedir(folder);
}

bool may_use_nodes(const ImportNames &imports) {
  return imports.count("ioctl") != 0 &&
         imports.count("zeMemGetIpcHandle") + imports.count("zeMemOpenIpcHandle") != 0;
}

}  // namespace

void offer_render_nodes(const std::vector<int> &buses) {
  {
    const Lock lock;
    render_nodes().names.clear();
    for (const int bus : buses) {
      char name[40];
      (void)std::snprintf(name, sizeof name, "pci-0000:%02x:00.0-render",
                          static_cast<unsigned>(bus));
      render_nodes().names.emplace_back(name);
    }
  }
  const auto address = [](auto *function) { return reinterpret_cast<void *>(function); };
  redirect_imports(may_use_nodes, {{"ioctl", address(ioctl_on_node)},
                                   {"open", address(open_node)},
                                   {"open64", address(open_node)},
                                   {"opendir", address(open_node_folder)},
                                   {"readdir", address(read_node_folder)},
                                   {"readdir64", address(read_node_folder)},
                                   {"closedir", address(close_node_folder)}});
}

}  // namespace ptrkind::emulator
