// Prints a CUDA driver's raw answers, scene by scene, each in a process of its own. It launches no
// kernel, so it runs alike on a GPU and on the emulator. Name a scene to run only that one.
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <iostream>
#include <string_view>

#include "probes.hpp"

namespace transcript {
namespace {

using std::to_string;

// Gives the child's status.
template <typename Work>
int in_child(const Work &work) {
  const pid_t child = fork();
  if (child == 0) {
    work();
    _exit(0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

void list_device_attributes() {
  constexpr int kLastAttribute = 147;
  std::string text = "device attributes:";
  for (int number = 1; number <= kLastAttribute; ++number) {
    const auto attribute = static_cast<CUdevice_attribute>(number);
    if (attribute == CU_DEVICE_ATTRIBUTE_PCI_BUS_ID ||
        attribute == CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID)
      continue;
    int value = 0;
    const CUresult code = cuDeviceGetAttribute(&value, attribute, 0);
    text += " " + to_string(number) + "=" + (code != 0 ? "!" + to_string(code) : to_string(value));
  }
  say(text);
}

void ask_both_ways(const char *what, CUdeviceptr at) {
  ask(what, Form::kPlural, at, at);
  ask(what, Form::kSingular, at, at);
}

void states() {
  const CUdeviceptr host = address(touched_pages(kMiB));
  int version = 0;
  cuDriverGetVersion(&version);
  say("version " + to_string(version));
  ask_both_ways("before cuInit", host);
  SHOW(cuInit(0));
  ask_both_ways("no context yet", host);
  unsigned flags = 0;
  int is_active = 0;
  cuDevicePrimaryCtxGetState(0, &flags, &is_active);
  say("primary active after queries: " + to_string(is_active));

  start_driver();
  examine("mmap", host);
  ask_both_ways("null", 0);
  ask("top", Form::kPlural, ~0ULL, ~0ULL);
  int number = 99;
  auto *unknown = reinterpret_cast<CUpointer_attribute *>(&number);
  void *slot = &flags;
  SHOW(cuPointerGetAttributes(1, unknown, &slot, host));
  list_device_attributes();
}

void device() {
  start_driver();
  CUdeviceptr first = 0;
  CUdeviceptr second = 0;
  CUdeviceptr large = 0;
  NEED(cuMemAlloc(&first, kSize));
  NEED(cuMemAlloc(&second, kSize));
  NEED(cuMemAlloc(&large, 5 * kMiB));
  say("second block at base+" + to_string(second - first) +
      "; first aligned to 2 MiB: " + to_string(first % (2 * kMiB) == 0));
  examine("small", first);
  examine("large", large);
  glance("last byte", first, first + kSize - 1);
  glance("one past the end", first, first + kSize);
  glance("slack of the 2 MiB", first, first + kMiB);
  glance("past a large one", large, large + 5 * kMiB);
  cuMemFree(first);
  glance("freed, neighbour alive", first);
  cuMemFree(second);
  glance("freed, both", first);
  cuMemFree(large);
  glance("freed large", large);

  size_t pitch = 0;
  NEED(cuMemAllocPitch(&first, &pitch, 1000, 30, 4));
  glance("pitched", first);
  NEED(cuMemAlloc(&large, 4096 * kMiB));
  glance("4 GiB, last byte", large, large + 4096 * kMiB - 1);
  cuMemFree(large);
  glance("freed 4 GiB", large, large + 2048 * kMiB);
}

void pinned_with(const char *what, unsigned flags) {
  void *memory = nullptr;
  NEED(cuMemHostAlloc(&memory, kSize, flags));
  const CUdeviceptr base = address(memory);
  examine(what, base);
  CUdeviceptr alias = 0;
  cuMemHostGetDevicePointer(&alias, memory, 0);
  if (alias != base) glance("its device address", alias);
  if (flags == 0) glance("one past the end", base, base + kSize);
  cuMemFreeHost(memory);
  glance("freed", base);
}

void pinned() {
  start_driver();
  pinned_with("default", 0);
  pinned_with("portable", CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP);
  pinned_with("write-combined", CU_MEMHOSTALLOC_WRITECOMBINED | CU_MEMHOSTALLOC_DEVICEMAP);
}

void registered() {
  start_driver();
  char *pages = touched_pages(kMiB);
  const CUdeviceptr base = address(pages + 200);
  NEED(cuMemHostRegister(pages + 200, kSize, CU_MEMHOSTREGISTER_DEVICEMAP));
  examine("part of a page", base);
  glance("before it, same page", base, address(pages));
  glance("after it, same page", base, base + kSize);
  SHOW(cuMemHostRegister(pages, 100, 0));
  SHOW(cuMemHostRegister(pages + 300, 100, 0));
  SHOW(cuMemHostRegister(pages + 200 + kSize, 100, 0));
  SHOW(cuMemHostUnregister(pages + 300));
  SHOW(cuMemHostUnregister(pages + 200));
  glance("unregistered", base, base + 100);

  pages = touched_pages(kMiB);
  mprotect(pages, kMiB, PROT_READ);
  if (SHOW(cuMemHostRegister(pages, kMiB, 0))) cuMemHostUnregister(pages);
  if (SHOW(cuMemHostRegister(pages, kMiB, CU_MEMHOSTREGISTER_READ_ONLY))) {
    glance("read-only", address(pages));
  }

  pages = touched_pages(kMiB);
  NEED(cuMemHostRegister(pages, kMiB, 0));
  munmap(pages, kMiB);
  glance("unmapped while registered", address(pages));
}

void managed() {
  start_driver();
  CUdeviceptr base = 0;
  NEED(cuMemAllocManaged(&base, kSize, CU_MEM_ATTACH_GLOBAL));
  examine("global", base);
  glance("one past the end", base, base + kSize);
  cuMemFree(base);
  glance("freed", base);
  NEED(cuMemAllocManaged(&base, kSize, CU_MEM_ATTACH_HOST));
  glance("attached to the host", base);
}

void free_and_wait(CUdeviceptr base) {
  cuMemFreeAsync(base, nullptr);
  cuStreamSynchronize(nullptr);
}

void pool_of(const char *what, CUmemAllocationType type, CUmemLocationType location,
             CUmemAllocationHandleType handles = CU_MEM_HANDLE_TYPE_NONE) {
  CUmemPoolProps properties{};
  properties.allocType = type;
  properties.handleTypes = handles;
  properties.location.type = location;
  if (type != CU_MEM_ALLOCATION_TYPE_MANAGED) properties.maxSize = 64 * kMiB;
  CUmemoryPool pool = nullptr;
  CUdeviceptr base = 0;
  NEED(cuMemPoolCreate(&pool, &properties));
  NEED(cuMemAllocFromPoolAsync(&base, kSize, pool, nullptr));
  NEED(cuStreamSynchronize(nullptr));
  examine(what, base);
  free_and_wait(base);
  glance("freed", base);
}

void pools() {
  start_driver();
  CUdeviceptr small = 0;
  CUdeviceptr large = 0;
  NEED(cuMemAllocAsync(&small, kSize, nullptr));
  NEED(cuMemAllocAsync(&large, 100 * kMiB, nullptr));
  NEED(cuStreamSynchronize(nullptr));
  examine("default pool", small);
  glance("100 MiB, last byte", large, large + 100 * kMiB - 1);
  glance("one past the end", small, small + kSize);
  cuMemFreeAsync(small, nullptr);
  glance("freed, not synchronised", small);
  cuStreamSynchronize(nullptr);
  glance("freed, neighbour alive", small);
  free_and_wait(large);
  glance("freed, trimmed", large);

  pool_of("exportable", CU_MEM_ALLOCATION_TYPE_PINNED, CU_MEM_LOCATION_TYPE_DEVICE,
          CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR);
  pool_of("host NUMA", CU_MEM_ALLOCATION_TYPE_PINNED, CU_MEM_LOCATION_TYPE_HOST_NUMA);
  pool_of("host", CU_MEM_ALLOCATION_TYPE_PINNED, CU_MEM_LOCATION_TYPE_HOST);
  pool_of("managed", CU_MEM_ALLOCATION_TYPE_MANAGED, CU_MEM_LOCATION_TYPE_DEVICE);
}

// Two mappings of 2 MiB in the middle of a reservation of 8.
template <CUmemLocationType kLocation>
void virtual_memory() {
  constexpr bool kHasNode = kLocation != CU_MEM_LOCATION_TYPE_HOST;
  start_driver();
  CUdeviceptr reserved = 0;
  NEED(cuMemAddressReserve(&reserved, 8 * kMiB, 0, 0, 0));
  examine("reserved only", reserved);

  CUmemAllocationProp properties{};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location.type = kLocation;
  if (kHasNode) properties.requestedHandleTypes = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
  const CUdeviceptr first = reserved + 2 * kMiB;
  const CUdeviceptr second = reserved + 4 * kMiB;
  for (const CUdeviceptr base : {first, second}) {
    CUmemGenericAllocationHandle physical = 0;
    NEED(cuMemCreate(&physical, 2 * kMiB, &properties, 0));
    NEED(cuMemMap(base, 2 * kMiB, 0, physical, 0));
  }
  glance("mapped, no access", first);

  const CUmemAccessDesc gpu{{CU_MEM_LOCATION_TYPE_DEVICE, 0}, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  SHOW(cuMemSetAccess(first, 4 * kMiB, &gpu, 1));
  examine("GPU access", first);
  glance("second mapping", second, second + kMiB);
  glance("gap after it", second, second + 2 * kMiB);

  CUmemAccessDesc cpu{{kHasNode ? CU_MEM_LOCATION_TYPE_HOST_NUMA : kLocation, 0},
                      CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  if (SHOW(cuMemSetAccess(first, 2 * kMiB, &cpu, 1))) examine("CPU access too", first);
  cpu.flags = CU_MEM_ACCESS_FLAGS_PROT_READ;
  if (SHOW(cuMemSetAccess(second, 2 * kMiB, &cpu, 1))) glance("CPU may read", second);

  cuMemUnmap(first, 2 * kMiB);
  glance("unmapped", first);
  SHOW(cuDevicePrimaryCtxReset(0));
  glance("after a reset", second);
  cuMemUnmap(second, 2 * kMiB);
  cuMemAddressFree(reserved, 8 * kMiB);
  glance("reservation freed", reserved);
}

void contexts() {
  start_driver();
  CUdeviceptr first = 0;
  CUdeviceptr second = 0;
  void *pinned = nullptr;
  CUcontext other = nullptr;
  NEED(cuMemAlloc(&first, kSize));
  NEED(cuMemAllocHost(&pinned, kSize));
  NEED(cuCtxCreate(&other, nullptr, 0, 0));
  NEED(cuMemAlloc(&second, kSize));
  examine("primary's, from another context", first);
  examine("pinned, from another context", address(pinned));
  SHOW(cuMemcpy(second, first, kSize));
  cuCtxDestroy(other);
  cuCtxSetCurrent(primary);
  glance("context destroyed", second);

  unsigned long long id_before = 0;
  unsigned long long id = 0;
  cuCtxGetId(primary, &id_before);
  SHOW(cuDevicePrimaryCtxReset(0));
  glance("after a reset", first);
  ask("after a reset", Form::kSingular, first, first);
  glance("pinned, after a reset", address(pinned));
  SHOW(cuCtxGetId(primary, &id));
  SHOW(cuMemAlloc(&second, kSize));

  CUcontext revived = nullptr;
  NEED(cuDevicePrimaryCtxRetain(&revived, 0));
  NEED(cuCtxSetCurrent(revived));
  NEED(cuCtxGetId(revived, &id));
  NEED(cuMemAlloc(&second, kSize));
  say("revived: same handle " + to_string(revived == primary) + ", same id " +
      to_string(id == id_before) + ", same address " + to_string(second == first));
}

void import_from(int channel) {
  CUipcMemHandle handle;
  if (read(channel, &handle, sizeof handle) != sizeof handle) return;
  start_driver();
  CUdeviceptr opened = 0;
  NEED(cuIpcOpenMemHandle(&opened, handle, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS));
  examine("opened", opened);
  glance("the exporter's neighbour", opened, opened - 1000);
  SHOW(cuMemFree(opened));
  SHOW(cuIpcCloseMemHandle(opened));
  glance("closed", opened);
}

void ipc() {
  int ends[2];
  if (pipe(ends) != 0) std::abort();
  const pid_t importer = fork();  // before the driver starts, or the child could not use it
  if (importer == 0) {
    close(ends[1]);
    import_from(ends[0]);
    _exit(0);
  }
  start_driver();
  CUdeviceptr neighbour = 0;
  CUdeviceptr exported = 0;
  CUdeviceptr opened = 0;
  CUipcMemHandle handle;
  NEED(cuMemAlloc(&neighbour, kSize));
  NEED(cuMemAlloc(&exported, kSize));
  NEED(cuIpcGetMemHandle(&handle, exported));
  SHOW(cuIpcOpenMemHandle(&opened, handle, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS));
  if (write(ends[1], &handle, sizeof handle) == sizeof handle) waitpid(importer, nullptr, 0);
}

void forked() {
  start_driver();
  CUdeviceptr device = 0;
  CUdeviceptr managed = 0;
  void *pinned = nullptr;
  char *pages = touched_pages(kMiB);
  NEED(cuMemAlloc(&device, kSize));
  NEED(cuMemAllocHost(&pinned, kSize));
  NEED(cuMemAllocManaged(&managed, kSize, CU_MEM_ATTACH_GLOBAL));
  NEED(cuMemHostRegister(pages, kMiB, 0));
  in_child([&] {
    glance("device", device);
    glance("pinned", address(pinned));
    glance("managed", managed);
    glance("registered", address(pages));
    SHOW(cuInit(0));
  });
}

void at_exit() {
  static CUdeviceptr device = 0;
  (void)std::atexit([] { glance("handler older than cuInit", device); });
  start_driver();
  NEED(cuMemAlloc(&device, kSize));
  (void)std::atexit([] { glance("handler newer than cuInit", device); });
}

struct Scene {
  std::string_view name;
  void (*play)();
};

constexpr Scene kScenes[] = {{"states", states},
                             {"device", device},
                             {"pinned", pinned},
                             {"registered", registered},
                             {"managed", managed},
                             {"pools", pools},
                             {"virtual_device", virtual_memory<CU_MEM_LOCATION_TYPE_DEVICE>},
                             {"virtual_numa", virtual_memory<CU_MEM_LOCATION_TYPE_HOST_NUMA>},
                             {"virtual_host", virtual_memory<CU_MEM_LOCATION_TYPE_HOST>},
                             {"contexts", contexts},
                             {"ipc", ipc},
                             {"forked", forked},
                             {"at_exit", at_exit},
                             {"waits", waits},
                             {"capture", capture}};

}  // namespace
}  // namespace transcript

int main(int argc, char **argv) {
  using namespace transcript;
  int played = 0;
  for (const Scene &each : kScenes) {
    if (argc > 1 && each.name != argv[1]) continue;
    scene = each.name;
    const int status = in_child([&] {
      each.play();
      std::exit(0);
    });
    std::cout << "== " << scene << ": exit " << status << std::endl;
    ++played;
  }
  if (played == 0) std::cerr << "there is no scene named " << argv[1] << '\n';
  return played == 0 ? 2 : 0;
}
