#include "testing/emulator/core/shared_memory.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <optional>
#include <sstream>
#include <string>

#include "testing/emulator/core/mapping_calls.hpp"

namespace ptrkind::emulator {
namespace {

constexpr char kName[] = "ptrkind-emulator";

struct Identity {
  SharedMemory::Label label;
  uint64_t key;
};

std::string name_of(const Identity &file) {
  const SharedMemory::Label &label = file.label;
  std::ostringstream name;
  name.imbue(std::locale::classic());
  name << kName << ' ' << label.vendor << ' ' << static_cast<int>(label.type) << ' '
       << static_cast<int>(label.place) << ' ' << label.device << ' ' << label.size << ' '
       << file.key;
  return name.str();
}

std::string path_of(const std::string &process, int descriptor) {
  return "/proc/" + process + "/fd/" + std::to_string(descriptor);
}

// Empty unless the path leads to a file of ours with that key.
std::optional<Identity> identify(const std::string &path, uint64_t key) {
  char target[256] = {};
  if (readlink(path.c_str(), target, sizeof target - 1) < 0) return std::nullopt;
  std::istringstream name(target);
  name.imbue(std::locale::classic());
  std::string first;
  int vendor = 0;
  int type = 0;
  int place = 0;
  Identity file{};
  name >> first >> vendor >> type >> place >> file.label.device >> file.label.size >> file.key;
  if (!name || first != std::string("/memfd:") + kName || (key != 0 && key != file.key)) {
    return std::nullopt;
  }
  file.label.vendor = static_cast<Driver>(vendor);
  file.label.type = static_cast<Type>(type);
  file.label.place = static_cast<Place>(place);
  return file;
}

// CUDA needs no descriptor for a handle, so its programs do not expect to run out of them.
template <typename Open>
int with_enough_descriptors(Open open) {
  const int descriptor = open();
  rlimit limit{};
  if (descriptor >= 0 || errno != EMFILE || getrlimit(RLIMIT_NOFILE, &limit) != 0)
    return descriptor;
  limit.rlim_cur = limit.rlim_max;
  return setrlimit(RLIMIT_NOFILE, &limit) == 0 ? open() : -1;
}

// Takes over the descriptor.
std::shared_ptr<SharedMemory> map_file(int descriptor, const Identity &file) {
  void *bytes = mmap(nullptr, file.label.size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
  if (bytes == MAP_FAILED) {
    close(descriptor);
    return nullptr;
  }
  return std::make_shared<SharedMemory>(descriptor, file.label, file.key,
                                        static_cast<char *>(bytes));
}

uint64_t next_key() {
  static uint64_t last = 0;
  last = std::max(last + 1, static_cast<uint64_t>(Clock::now().time_since_epoch().count()));
  return last ^ static_cast<uint64_t>(getpid()) << 40;
}

}  // namespace

std::shared_ptr<SharedMemory> SharedMemory::create(const Label &label) {
  const Identity file{label, next_key()};
  const int descriptor =
      with_enough_descriptors([&] { return memfd_create(name_of(file).c_str(), MFD_CLOEXEC); });
  if (descriptor < 0) return nullptr;
  if (ftruncate(descriptor, static_cast<off_t>(round_up(label.size, page_size()))) == 0) {
    return map_file(descriptor, file);
  }
  close(descriptor);
  return nullptr;
}

std::shared_ptr<SharedMemory> SharedMemory::open(const IpcHandle &handle, Driver driver,
                                                 Type type) {
  std::string path = path_of("self", handle.descriptor);
  if (!identify(path, handle.key)) {
    path = path_of(std::to_string(handle.exporter), handle.exporter_descriptor);
    if (!identify(path, handle.key)) return nullptr;
  }
  const int descriptor =
      with_enough_descriptors([&] { return ::open(path.c_str(), O_RDWR | O_CLOEXEC); });
  if (descriptor < 0) return nullptr;
  // Again, since the exporter may have reused the number meanwhile.
  const std::optional<Identity> file = identify(path_of("self", descriptor), handle.key);
  if (file && file->label.vendor == vendor_of(driver) && file->label.type == type) {
    return map_file(descriptor, *file);
  }
  close(descriptor);
  return nullptr;
}

SharedMemory::~SharedMemory() {
  if (covered_ != 0) {
    MappingCalls::map(label_.vendor, covered_, covered_size_, later_protection_,
                      MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE);
  }
  munmap(bytes_, label_.size);
  // Intel's driver lets a program close the descriptor in a handle.
  if (identify(path_of("self", descriptor_), key_)) close(descriptor_);
}

IpcHandle SharedMemory::handle() const { return {descriptor_, descriptor_, getpid(), key_, 0, {}}; }

bool write_handle(void *out, const SharedMemory *memory, size_t size) {
  if (memory == nullptr) return false;
  const IpcHandle handle = memory->handle();
  std::memcpy(out, &handle, size);
  return true;
}

void SharedMemory::copy_from(const char *source, size_t size) {
  const size_t page = page_size();
  for (size_t done = 0; done < size; done += page) {
    const char *part = source + done;
    const size_t length = std::min(page, size - done);
    const bool is_zero = part[0] == 0 && std::memcmp(part, part + 1, length - 1) == 0;
    if (!is_zero) std::memcpy(bytes_ + done, part, length);
  }
}

bool SharedMemory::cover(uintptr_t address, size_t size, int later_protection, int protection) {
  if (MappingCalls::map(label_.vendor, address, size, protection, MAP_FIXED | MAP_SHARED,
                        descriptor_) == nullptr) {
    return false;
  }
  covered_ = address;
  covered_size_ = size;
  later_protection_ = later_protection;
  return true;
}

}  // namespace ptrkind::emulator
