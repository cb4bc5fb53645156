// Passes Level Zero memory between processes through a render node, as MPICH does by default.
#include <dirent.h>
#include <drm.h>
#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include <cstdio>
#include <cstring>
#include <string>
#include <vector>

#include "level_zero.hpp"

namespace {

constexpr char kFolder[] = "/dev/dri/by-path/";

std::vector<std::string> list(const char *path) {
  std::vector<std::string> names;
  DIR *folder = opendir(path);
  if (folder == nullptr) return names;
  while (const dirent *entry = readdir(folder)) names.emplace_back(entry->d_name);
  closedir(folder);
  return names;
}

std::string node_of(const Gpu &gpu) {
  ze_pci_ext_properties_t pci{};
  EXPECT_EQ(zeDevicePciGetPropertiesExt(gpu.device, &pci), 0);
  char name[64];
  (void)snprintf(name, sizeof name, "pci-%04x:%02x:%02x.%x-render", pci.address.domain,
                 pci.address.bus, pci.address.device, pci.address.function);
  return name;
}

int open_node(const Gpu &gpu) { return open((kFolder + node_of(gpu)).c_str(), O_RDWR); }

int error_of(int result) { return result >= 0 ? 0 : errno; }

uint32_t share(int node, const Gpu &gpu, void *memory) {
  drm_prime_handle prime{};
  std::memcpy(&prime.fd, gpu.handle_of(memory).data, sizeof prime.fd);
  EXPECT_EQ(ioctl(node, DRM_IOCTL_PRIME_FD_TO_HANDLE, &prime), 0);
  return prime.handle;
}

void *open_shared(int node, const Gpu &gpu, uint32_t handle) {
  drm_prime_handle prime{handle, DRM_CLOEXEC | DRM_RDWR, -1};
  if (ioctl(node, DRM_IOCTL_PRIME_HANDLE_TO_FD, &prime) != 0) return nullptr;
  ze_ipc_mem_handle_t ipc{};
  std::memcpy(ipc.data, &prime.fd, sizeof prime.fd);
  void *memory = gpu.open(ipc);
  close(prime.fd);
  return memory;
}

int unshare(int node, uint32_t handle) {
  drm_gem_close request{handle, 0};
  return error_of(ioctl(node, DRM_IOCTL_GEM_CLOSE, &request));
}

TEST(RenderNode, EachRootDeviceHasOneAtItsPciAddress) {
  const Gpu gpu;
  EXPECT_THAT(list(kFolder), ::testing::ElementsAre(node_of(gpu), ::testing::Ne(node_of(gpu))));
  EXPECT_EQ(error_of(open("/dev/dri/by-path/pci-0000:00:00.0-render", O_RDWR)), ENOENT);
}

TEST(RenderNode, ItsHandlesHoldInEachProcessThatHasItsDescriptor) {
  const Peer other([](const Channel &first) {
    Gpu gpu;
    const int node = first.receive_descriptor();
    first.send(share(node, gpu, gpu.allocate(2)));
    void *opened = open_shared(node, gpu, first.receive<uint32_t>());
    EXPECT_TRUE(gpu.holds(opened, 1));
    gpu.fill(opened, 3);
    first.notify();
    first.wait();
  });
  Gpu gpu;
  const int node = open_node(gpu);
  void *own = gpu.allocate(1);
  other.send_descriptor(node);
  other.send(share(node, gpu, own));
  const auto others = other.receive<uint32_t>();
  other.wait();
  EXPECT_TRUE(gpu.holds(own, 3));
  EXPECT_TRUE(gpu.holds(open_shared(node, gpu, others), 2));
  other.notify();
}

TEST(RenderNode, AHandleKeepsItsMemoryUntilItIsClosed) {
  Gpu gpu;
  const int node = open_node(gpu);
  void *memory = gpu.allocate(1);
  const uint32_t handle = share(node, gpu, memory);
  EXPECT_EQ(share(node, gpu, memory), handle);
  OK(zeMemFree(gpu.context, memory));
  void *opened = open_shared(node, gpu, handle);
  EXPECT_TRUE(gpu.holds(opened, 1));
  OK(zeMemCloseIpcHandle(gpu.context, opened));

  OK(unshare(node, handle));
  EXPECT_EQ(unshare(node, handle), EINVAL);
  EXPECT_EQ(open_shared(node, gpu, handle), nullptr);
  close(node);
  EXPECT_EQ(count_shared_files(), 0);
}

TEST(RenderNode, ItRefusesAnotherOpeningsHandleAndAnOrdinaryFile) {
  Gpu gpu;
  const int node = open_node(gpu);
  for (const uint32_t handle : {share(open_node(gpu), gpu, gpu.allocate(1)), 0U, UINT32_MAX}) {
    drm_prime_handle prime{handle, 0, -1};
    EXPECT_EQ(error_of(ioctl(node, DRM_IOCTL_PRIME_HANDLE_TO_FD, &prime)), ENOENT);
  }
  drm_prime_handle prime{0, 0, open("/dev/null", O_RDONLY)};
  EXPECT_EQ(error_of(ioctl(node, DRM_IOCTL_PRIME_FD_TO_HANDLE, &prime)), EINVAL);
  close(prime.fd);
  EXPECT_EQ(error_of(ioctl(node, DRM_IOCTL_PRIME_FD_TO_HANDLE, &prime)), EBADF);
}

TEST(RenderNode, OtherFilesAreLeftToTheKernel) {
  const Gpu gpu;
  EXPECT_THAT(list("/dev"), ::testing::Contains("null"));
  EXPECT_THAT(list("/dev/dri/by-pathos"), ::testing::IsEmpty());
  const std::string path = ::testing::TempDir() + "ptrkind-" + std::to_string(getpid());
  const int file = open(path.c_str(), O_CREAT | O_EXCL | O_RDWR, 0500);
  unlink(path.c_str());
  struct stat status{};
  OK(fstat(file, &status));
  EXPECT_EQ(status.st_mode & 0777, 0500U);
  int unread = -1;
  ASSERT_EQ(pwrite(file, "abc", 3, 0), 3);
  OK(ioctl(file, FIONREAD, &unread));
  EXPECT_EQ(unread, 3);
  EXPECT_EQ(unshare(file, 1), ENOTTY);
}

}  // namespace
