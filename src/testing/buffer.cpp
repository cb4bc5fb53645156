#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <sstream>

#include <ptrkind/testing/buffer.hpp>

#include "allocator.hpp"
#include "memory_table.hpp"

namespace ptrkind::testing {
namespace {

std::unique_ptr<detail::Block> allocate(MemoryCase wanted, std::size_t size, int device) {
  const detail::MemoryFacts &facts = detail::facts_of(wanted.memory);
  const bool plain = facts.is_of(Vendor::host);
  const std::string vendor = name_of(wanted.vendor);
  if (size == 0 || size > PTRDIFF_MAX)
    throw Error("a buffer cannot have " + std::to_string(size) + " bytes");
  if (!plain && !facts.is_of(wanted.vendor)) {
    throw Unsupported(vendor + " has no " + facts.name + " memory");
  }
  auto &driver = static_cast<detail::Allocator &>(Driver::start(wanted.vendor));
  auto block = std::make_unique<detail::Block>(wanted.memory, size, device);
  if (plain) {
    detail::allocate_plain(*block);
    return block;
  }
  if (device < 0 || device >= driver.device_count()) {
    throw Unsupported(vendor + " has no device " + std::to_string(device));
  }
  try {
    driver.allocate(*block);
  } catch (const Error &error) {
    // Real drivers refuse a feature that they lack with all sorts of codes.
    const bool universal = wanted.memory == Memory::device || wanted.memory == Memory::pinned;
    if (driver.source() == Source::real && !universal) throw Unsupported(error.what());
    throw;
  }
  return block;
}

Truth truth_of(Vendor vendor, const detail::Block &block) {
  const detail::MemoryFacts &facts = detail::facts_of(block.memory);
  if (facts.kind == PTRKIND_KIND_HOST) {
    return {ptrkind_attr_make(facts.kind, PTRKIND_BACKEND_HOST, -1), facts.origin, nullptr, 0};
  }
  ptrkind_attr attr = ptrkind_attr_make(facts.kind, backend_of(vendor), block.device);
  if (block.memory == Memory::virtual_host_denied) attr.flags = PTRKIND_FLAG_CPU_DENIED;
  if (block.cpu_denied) attr.flags = PTRKIND_FLAG_CPU_DENIED;
  if (block.cpu_mapped && facts.kind == PTRKIND_KIND_DEVICE) attr.flags = PTRKIND_FLAG_CPU_MAPPED;
  // Level Zero has no registration: it imports the application's pages as an allocation.
  const bool imported = vendor == Vendor::ze && block.memory == Memory::registered;
  return {attr, imported ? PTRKIND_ORIGIN_IMPORTED : facts.origin, block.data, block.size};
}

// On ROCm 7.2 a pool is made of mappings of 32 MiB. Only HIP can tell a block of one from such a
// mapping, and it cannot always be asked.
bool may_look_like_a_pool_chunk(const Truth &truth, MemoryCase memory_case) {
  if (memory_case.memory == Memory::device_pool) return memory_case.vendor == Vendor::hip7;
  return truth.attr.backend == PTRKIND_BACKEND_HIP && truth.origin == PTRKIND_ORIGIN_VIRTUAL &&
         truth.size == std::size_t{32} << 20;
}

// The cases of docs/semantics.md in which a driver does not tell the origin.
bool may_hide_origin(const Truth &truth, Memory memory, const ptrkind_allocation &answer) {
  const bool is_device = truth.attr.kind == PTRKIND_KIND_DEVICE;
  switch (truth.attr.backend) {
    case PTRKIND_BACKEND_CUDA:
      return is_device && (answer.ipc & PTRKIND_IPC_UNKNOWN) != 0 &&
             (truth.origin == PTRKIND_ORIGIN_PLAIN || truth.origin == PTRKIND_ORIGIN_IMPORTED);
    case PTRKIND_BACKEND_HIP:
      return is_device &&
             (truth.origin == PTRKIND_ORIGIN_PLAIN || truth.origin == PTRKIND_ORIGIN_POOL);
    case PTRKIND_BACKEND_ZE:
      // Intel's driver calls the pages that it has wrapped its own. Another vendor's, which is
      // asked through the application's context, does not mark opened memory.
      return truth.origin == PTRKIND_ORIGIN_PLAIN || memory == Memory::registered ||
             (memory == Memory::ipc_opened && answer.context != nullptr);
    default: return false;
  }
}

// An older CUDA driver tells the bounds of a mapping only to a thread that has a context.
bool may_hide_bounds(const Truth &truth) {
  constexpr int kMappingSize = 18;
  std::size_t size = 0;
  return truth.attr.backend == PTRKIND_BACKEND_CUDA && truth.origin == PTRKIND_ORIGIN_VIRTUAL &&
         Driver::load(Vendor::cuda)
                 .call("cuPointerGetAttribute", &size, kMappingSize, truth.base) != 0;
}

bool bounds_agree(const Truth &truth, Memory memory, const ptrkind_allocation &answer) {
  if (truth.size == 0) return answer.size == 0;
  if (memory == Memory::device_symbol || memory == Memory::managed_symbol ||
      ptrkind_bounds_may_be_a_pools(&answer)) {
    // A driver may keep all of a module's variables in one allocation, or open a whole pool.
    const auto offset = PTRKIND_ADDRESS(truth.base) - PTRKIND_ADDRESS(answer.base);
    return offset < answer.size && truth.size <= answer.size - offset;
  }
  if (answer.base != truth.base) return false;
  constexpr std::size_t kLargestGranule = std::size_t{2} << 20;
  for (std::size_t granule = 1; granule <= kLargestGranule; granule *= 2) {
    if (answer.size == detail::round_up(truth.size, granule)) return true;
  }
  return false;
}

}  // namespace

detail::Block::~Block() {
  for (auto step = undo.rbegin(); step != undo.rend(); ++step) {
    try {
      (*step)();
    } catch (const Error &) {  // NOLINT(bugprone-empty-catch): a test may have broken the driver.
    }
  }
}

Buffer::Buffer(Vendor vendor, Memory memory, std::size_t size, int device)
    : case_{vendor, memory},
      size_(size),
      block_(allocate(case_, size, device)),
      data_(block_->data),
      truth_(truth_of(vendor, *block_)) {}

Buffer::Buffer(Buffer &&other) noexcept = default;
Buffer &Buffer::operator=(Buffer &&other) noexcept = default;
Buffer::~Buffer() = default;

void Buffer::free() { block_.reset(); }

void Buffer::check_range(std::size_t offset, std::size_t size) const {
  if (!block_) throw Error("the buffer has been freed");
  if (offset > size_ || size > size_ - offset) {
    throw Error(std::to_string(size) + " bytes at offset " + std::to_string(offset) +
                " do not fit in a buffer of " + std::to_string(size_));
  }
}

void Buffer::copy(void *dst, const void *src, std::size_t size) const {
  if (size == 0) return;
  if (ptrkind_attr_is_cpu_accessible(truth_.attr)) {
    std::memcpy(dst, src, size);
  } else {
    block_->copy(dst, src, size);
  }
}

void Buffer::write(const std::vector<std::uint8_t> &bytes, std::size_t offset) {
  check_range(offset, bytes.size());
  copy(at(offset), bytes.data(), bytes.size());
}

std::vector<std::uint8_t> Buffer::read(std::size_t offset, std::size_t size) const {
  check_range(offset, size);
  std::vector<std::uint8_t> bytes(size);
  copy(bytes.data(), at(offset), size);
  return bytes;
}

std::string Buffer::mismatch(ptrkind_attr answer) const {
  const ptrkind_attr &truth = truth_.attr;
  if (answer.kind == truth.kind && answer.backend == truth.backend &&
      ptrkind_attr_is_cpu_accessible(answer) == ptrkind_attr_is_cpu_accessible(truth) &&
      (truth.kind != PTRKIND_KIND_DEVICE || answer.device == truth.device)) {
    return {};
  }
  return "expected " + describe(truth) + ", got " + describe(answer);
}

std::string Buffer::mismatch(const ptrkind_allocation &answer) const {
  const bool may_say_nothing = may_look_like_a_pool_chunk(truth_, case_);
  const bool origin_agrees = answer.origin == truth_.origin ||
                             (answer.origin == PTRKIND_ORIGIN_UNKNOWN &&
                              (may_say_nothing || may_hide_origin(truth_, case_.memory, answer)));
  std::ostringstream text;
  if (const std::string of_attr = mismatch(answer.attr); !of_attr.empty()) {
    text << of_attr;
  } else if (!origin_agrees) {
    text << "expected origin " << ptrkind_origin_name(truth_.origin) << ", got "
         << ptrkind_origin_name(answer.origin);
  } else if (!bounds_agree(truth_, case_.memory, answer) &&
             !(answer.size == 0 && (may_say_nothing || may_hide_bounds(truth_)))) {
    text << "expected " << truth_.size << " bytes at " << truth_.base << ", got " << answer.size
         << " at " << answer.base;
  }
  return text.str();
}

std::vector<std::uint8_t> pattern(std::size_t size, unsigned seed) {
  std::vector<std::uint8_t> bytes(size);
  std::uint64_t state = (seed + std::uint64_t{1}) * 0x9e3779b97f4a7c15U;
  for (std::size_t done = 0; done < size; done += sizeof state) {
    state ^= state << 13;  // xorshift64
    state ^= state >> 7;
    state ^= state << 17;
    std::memcpy(&bytes[done], &state, std::min(sizeof state, size - done));
  }
  return bytes;
}

std::string describe(ptrkind_attr attr) {
  std::string text = ptrkind_kind_name(attr.kind);
  if (attr.backend != PTRKIND_BACKEND_HOST) {
    text = ptrkind_backend_name(attr.backend) + (" " + text);
  }
  if (attr.kind == PTRKIND_KIND_DEVICE) text += " " + std::to_string(attr.device);
  if ((attr.flags & PTRKIND_FLAG_CPU_DENIED) != 0) text += ", CPU denied";
  if ((attr.flags & PTRKIND_FLAG_CPU_MAPPED) != 0) text += ", CPU mapped";
  if ((attr.flags & PTRKIND_FLAG_DECLARED) != 0) text += ", declared";
  if ((attr.flags & PTRKIND_FLAG_HINTED) != 0) text += ", hinted";
  if (const int code = ptrkind_attr_vendor_code(attr); code != 0) {
    text += ", vendor code " + std::to_string(code);
  }
  return text;
}

bool cpu_can_read(const void *ptr) {
  // A write to a pipe takes the same page faults as a load, and gives EFAULT where that would
  // crash. process_vm_readv would not do: it refuses the device-file mappings of real drivers.
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw Error("cannot create a pipe");
  const bool readable = syscall(SYS_write, ends[1], ptr, 1) == 1;  // unseen by sanitizers
  close(ends[0]);
  close(ends[1]);
  return readable;
}

}  // namespace ptrkind::testing
