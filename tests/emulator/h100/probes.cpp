#include "probes.hpp"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csetjmp>
#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <iostream>
#include <sstream>

namespace transcript {
namespace {

using std::to_string;

enum class As { kNumber, kOrdinal, kAddress, kHandle, kContext };

struct Attribute {
  CUpointer_attribute number;
  const char *name;
  As format;
};

constexpr Attribute kAttributes[] = {
    {CU_POINTER_ATTRIBUTE_CONTEXT, "context", As::kContext},
    {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, "type", As::kNumber},
    {CU_POINTER_ATTRIBUTE_DEVICE_POINTER, "device_ptr", As::kAddress},
    {CU_POINTER_ATTRIBUTE_HOST_POINTER, "host_ptr", As::kAddress},
    {CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, "sync_memops", As::kNumber},
    {CU_POINTER_ATTRIBUTE_BUFFER_ID, "buffer_id", As::kHandle},
    {CU_POINTER_ATTRIBUTE_IS_MANAGED, "managed", As::kNumber},
    {CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, "ordinal", As::kOrdinal},
    {CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE, "legacy_ipc", As::kNumber},
    {CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, "range_start", As::kAddress},
    {CU_POINTER_ATTRIBUTE_RANGE_SIZE, "range_size", As::kNumber},
    {CU_POINTER_ATTRIBUTE_MAPPED, "mapped", As::kNumber},
    {CU_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES, "handle_types", As::kNumber},
    {CU_POINTER_ATTRIBUTE_IS_GPU_DIRECT_RDMA_CAPABLE, "rdma", As::kNumber},
    {CU_POINTER_ATTRIBUTE_ACCESS_FLAGS, "access", As::kNumber},
    {CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE, "pool", As::kHandle},
    {CU_POINTER_ATTRIBUTE_MAPPING_SIZE, "mapping_size", As::kNumber},
    {CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR, "mapping_base", As::kAddress},
    {CU_POINTER_ATTRIBUTE_MEMORY_BLOCK_ID, "block_id", As::kHandle}};

std::string reduce(uint64_t value, As format, CUdeviceptr base) {
  constexpr int64_t kFar = 1024 * kMiB;
  if (format == As::kOrdinal) return to_string(static_cast<int32_t>(value));
  if (format == As::kNumber || value == 0) return to_string(value);
  if (format == As::kHandle) return "set";
  if (format == As::kContext) return value == address(primary) ? "primary" : "other";
  const auto offset = static_cast<int64_t>(value - base);
  if (std::abs(offset) >= kFar) return "far";
  return (offset < 0 ? "base" : "base+") + to_string(offset);
}

// Asking over zeros and again over ones shows how many bytes the driver writes.
std::string answer(const Attribute &attribute, Form form, CUdeviceptr base, CUdeviceptr at) {
  uint64_t outputs[] = {0, UINT64_MAX};
  for (uint64_t &output : outputs) {
    CUpointer_attribute number = attribute.number;
    void *slot = &output;
    const CUresult code = form == Form::kPlural ? cuPointerGetAttributes(1, &number, &slot, at)
                                                : cuPointerGetAttribute(slot, number, at);
    if (code != CUDA_SUCCESS) return "!" + to_string(code);
  }
  const uint64_t unwritten = outputs[0] ^ outputs[1];
  const int width = unwritten == 0 ? 8 : __builtin_ctzll(unwritten) / 8;
  return width == 0 ? "-" : reduce(outputs[0], attribute.format, base) + "/" + to_string(width);
}

std::string answers(Form form, CUdeviceptr base, CUdeviceptr at) {
  std::string text;
  for (const Attribute &attribute : kAttributes) {
    text += std::string(" ") + attribute.name + "=" + answer(attribute, form, base, at);
  }
  return text;
}

std::string mapping_at(CUdeviceptr at) {
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    std::istringstream fields(line);
    CUdeviceptr start = 0;
    CUdeviceptr end = 0;
    char dash = 0;
    std::string rights;
    std::string skipped;
    std::string file;
    fields >> std::hex >> start >> dash >> end >> rights >> skipped >> skipped >> skipped >> file;
    if (at >= start && at < end) return rights + " file=" + (file.empty() ? "none" : file);
  }
  return "none file=none";
}

bool kernel_reads(CUdeviceptr at) {
  int ends[2];
  if (pipe(ends) != 0) std::abort();
  const bool reads = syscall(SYS_write, ends[1], at, 1) == 1;  // unseen by sanitizers
  close(ends[0]);
  close(ends[1]);
  return reads;
}

bool populates(CUdeviceptr at) {
  const auto page = static_cast<size_t>(getpagesize());
  return madvise(reinterpret_cast<void *>(at - at % page), page, MADV_POPULATE_READ) == 0;
}

sigjmp_buf after_fault;

void handle_faults(void (*handler)(int)) {
  for (const int number : {SIGSEGV, SIGBUS}) (void)std::signal(number, handler);
}

__attribute__((no_sanitize("address", "thread"))) bool cpu_can(CUdeviceptr at, bool store) {
  handle_faults([](int /*signal*/) { siglongjmp(after_fault, 1); });
  volatile bool can = false;
  if (sigsetjmp(after_fault, 1) == 0) {
    auto *byte = reinterpret_cast<volatile char *>(at);
    const char value = *byte;
    if (store) *byte = value;
    can = true;
  }
  handle_faults(SIG_DFL);
  return can;
}

}  // namespace

// Flushed at once, since scenes fork.
void say(const std::string &fact) { std::cout << scene << ": " << fact << std::endl; }

bool show(const char *call, CUresult code) {
  say(call + (" = " + to_string(code)));
  return code == CUDA_SUCCESS;
}

void need(const char *call, CUresult code) {
  if (code == CUDA_SUCCESS) return;
  say(std::string("cannot set up: ") + call + " = " + to_string(code));
  std::_Exit(1);
}

void start_driver() {
  NEED(cuInit(0));
  NEED(cuDevicePrimaryCtxRetain(&primary, 0));
  NEED(cuCtxSetCurrent(primary));
}

char *touched_pages(size_t size) {
  void *pages = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) std::abort();
  return static_cast<char *>(std::memset(pages, 1, size));
}

void ask(const std::string &what, Form form, CUdeviceptr base, CUdeviceptr at) {
  say(what + (form == Form::kPlural ? ": plural" : ": singular") + answers(form, base, at));
}

void glance(const std::string &what, CUdeviceptr base, CUdeviceptr at) {
  ask(what, Form::kPlural, base, at);
  std::ostringstream view;
  view << what << ": mapping=" << mapping_at(at) << " kernel_reads=" << kernel_reads(at)
       << " populates=" << populates(at) << " cpu_reads=" << cpu_can(at, false)
       << " cpu_writes=" << cpu_can(at, true);
  say(view.str());
}

void examine(const std::string &what, CUdeviceptr base) {
  const CUdeviceptr at = base + 100;
  glance(what, base, at);
  ask(what, Form::kSingular, base, at);

  CUdeviceptr start = 0;
  size_t size = 0;
  CUmemGenericAllocationHandle physical = 0;
  const CUresult range = cuMemGetAddressRange(&start, &size, at);
  const CUresult retain = cuMemRetainAllocationHandle(&physical, reinterpret_cast<void *>(at));
  if (retain == CUDA_SUCCESS) cuMemRelease(physical);
  say(what + ": address_range=" + to_string(range) + "," + reduce(start, As::kAddress, base) + "," +
      to_string(size) + " retain=" + to_string(retain));

  CUcontext current = nullptr;
  cuCtxGetCurrent(&current);
  cuCtxSetCurrent(nullptr);  // This pops one, so another may lie below.
  say(what + ": plural, no context" + answers(Form::kPlural, base, at));
  say(what + ": singular, no context" + answers(Form::kSingular, base, at));
  say(what + ": no context: address_range=" + to_string(cuMemGetAddressRange(&start, &size, at)));
  cuCtxSetCurrent(current);

  CUipcMemHandle handle;
  say(what + ": ipc_get=" + to_string(cuIpcGetMemHandle(&handle, base)));
}

}  // namespace transcript
