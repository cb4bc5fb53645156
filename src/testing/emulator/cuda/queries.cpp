// What CUDA says about a pointer.
#include <optional>

#include "testing/emulator/core/slabs.hpp"
#include "testing/emulator/cuda/driver.hpp"
#include "testing/emulator/cuda/runtime_imports.hpp"

namespace ptrkind::emulator::cuda {
namespace {

size_t width_of(int attribute) {
  switch (attribute) {
    case kAttrSyncMemops: return switches().cuda_narrow_sync_memops ? 1 : 4;
    case kAttrRangeSize: return switches().cuda_narrow_range_size ? 4 : 8;
    case kAttrType:
    case kAttrIsManaged:
    case kAttrOrdinal:
    case kAttrLegacyIpc:
    case kAttrMapped:
    case kAttrRdmaCapable:
    case kAttrAccessFlags: return 4;
    default: return 8;
  }
}

bool is_known(int attribute) {
  constexpr int kPeerTokens = 5;
  if (emulated_release().cuda_is_old && attribute >= kAttrAccessFlags) return false;
  const int last = switches().cuda_no_mapping_attributes ? kAttrPool : kAttrBlockId;
  return attribute >= kAttrContext && attribute <= last && attribute != kPeerTokens;
}

bool is_managed(const Allocation &allocation) {
  return allocation.place == Place::kManaged &&
         !(allocation.origin == Origin::kPool && switches().cuda_managed_pool_is_host);
}

int type_of(const Allocation &allocation) {
  if (switches().cuda_unknown_type) return kUndefinedType;
  return allocation.place == Place::kDevice || is_managed(allocation) ? kTypeDevice : kTypeHost;
}

size_t reported_size(const Allocation &allocation) {
  const bool rounds = switches().cuda_rounded_sizes && allocation.place == Place::kDevice;
  return rounds ? round_up(allocation.size, kPacking) : allocation.size;
}

// The padding of a rounded size belongs to its allocation.
const Allocation *look_up(uintptr_t address) {
  const Allocation *allocation = find(kCuda, address);
  if (allocation == nullptr && switches().cuda_rounded_sizes) {
    allocation = find(kCuda, address / kPacking * kPacking);
    if (allocation != nullptr && allocation->place != Place::kDevice) return nullptr;
  }
  return allocation != nullptr && allocation->is_disowned ? nullptr : allocation;
}

bool current_device_reaches(const Allocation &allocation) {
  if (!is_active(current_context())) return false;
  const Resource &context = *current_context();
  if ((allocation.access & device_bit(context.device)) != 0) return true;
  if (allocation.origin == Origin::kPool || allocation.origin == Origin::kVirtual) return false;
  return allocation.place != Place::kDevice ||
         (context.access & device_bit(allocation.device)) != 0;
}

// It has no device address, which is what the range queries give.
bool is_host_only_pool(const Allocation &allocation) {
  return allocation.origin == Origin::kPool && (allocation.access & kAllDevices) == 0;
}

Block range_of(const Allocation &allocation) {
  if (allocation.origin == Origin::kVirtual) return *find_reservation(kCuda, allocation.base);
  return {is_host_only_pool(allocation) ? 0 : allocation.base, reported_size(allocation), nullptr};
}

Block mapping_of(const Allocation &allocation, uintptr_t address) {
  if (allocation.piece != nullptr) return allocation.piece->mapping_at(address);
  const uintptr_t first_page = allocation.base / page_size() * page_size();
  return {first_page, round_up(allocation.base + allocation.size, page_size()) - first_page,
          nullptr};
}

uint64_t mapping_id_of(const Allocation &allocation, uintptr_t address) {
  if (allocation.piece != nullptr) return allocation.piece->mapping_id(address);
  return allocation.origin == Origin::kVirtual ? allocation.owner->serial : allocation.id;
}

int access_flags_of(const Allocation &allocation) {
  const bool depends_on_device =
      allocation.origin == Origin::kVirtual ||
      (allocation.place == Place::kDevice && is_active(current_context()));
  if (depends_on_device && !current_device_reaches(allocation)) return 0;
  const bool is_read_only =
      allocation.origin == Origin::kRegistered && (allocation.flags & kRegisterReadOnly) != 0;
  return is_read_only ? kAccessRead : kAccessReadWrite;
}

bool has_host_address(const Allocation &allocation) {
  return allocation.origin != Origin::kVirtual || allocation.cpu_can_access() ||
         allocation.read_only_view != nullptr;
}

uint64_t value_of(int attribute, const Allocation &allocation, uintptr_t address) {
  const bool is_symbol = allocation.origin == Origin::kSymbol;
  const bool on_device = allocation.place == Place::kDevice;
  const bool is_plain_device = on_device && allocation.origin == Origin::kPlain;
  switch (attribute) {
    case kAttrContext: return is_symbol && !on_device ? 0 : to_address(allocation.context);
    case kAttrType: return static_cast<uint64_t>(type_of(allocation));
    case kAttrDevicePointer:
      return current_device_reaches(allocation) ? device_address(allocation, address) : 0;
    case kAttrHostPointer:
      return has_host_address(allocation) ? host_address(allocation, address) : 0;
    case kAttrSyncMemops: return allocation.sync_memops || is_managed(allocation) ? 1 : 0;
    case kAttrBufferId: return allocation.id;
    case kAttrIsManaged: return is_managed(allocation) ? 1 : 0;
    case kAttrOrdinal: return static_cast<uint64_t>(allocation.device);
    case kAttrLegacyIpc: return is_plain_device ? 1 : 0;
    case kAttrRangeStart: return range_of(allocation).address;
    case kAttrRangeSize: return range_of(allocation).size;
    case kAttrMapped: return 1;
    case kAttrHandleTypes: return allocation.owner != nullptr ? allocation.owner->flags : 0;
    case kAttrRdmaCapable: return is_plain_device || (on_device && is_symbol) ? 1 : 0;
    case kAttrAccessFlags: return static_cast<uint64_t>(access_flags_of(allocation));
    case kAttrPool: return allocation.origin == Origin::kPool ? to_address(allocation.owner) : 0;
    case kAttrMappingSize: return mapping_of(allocation, address).size;
    case kAttrMappingBase: return mapping_of(allocation, address).address;
    default: return mapping_id_of(allocation, address);
  }
}

bool devices_use_plain_memory_at(uintptr_t address) {
  return machine()->cuda_uses_malloc_memory && address != 0 && !is_in_arena(address);
}

// For an address that no allocation holds. Empty: the output is left unwritten.
std::optional<uint64_t> default_value(int attribute, uintptr_t address) {
  const Block *reservation = find_reservation(kCuda, address);
  const bool as_device = reservation != nullptr && switches().cuda_reserved_is_device;
  const bool zeros = switches().cuda_plain_writes_zeros;
  switch (attribute) {
    case kAttrType: return as_device ? kTypeDevice : 0;
    case kAttrOrdinal: return zeros || as_device ? 0 : static_cast<uint64_t>(kInvalidOrdinal);
    case kAttrDevicePointer: return devices_use_plain_memory_at(address) ? address : 0;
    case kAttrHostPointer: return address;
    case kAttrRangeStart:
    case kAttrRangeSize:
      if (reservation != nullptr) {
        return attribute == kAttrRangeStart ? reservation->address : reservation->size;
      }
      return zeros ? std::optional<uint64_t>(0) : std::nullopt;
    default: return 0;
  }
}

// Where the plural query gives a default or a null address, this one fails.
int query_one(void *out, int attribute, uintptr_t address) {
  if (out == nullptr || !is_known(attribute)) return kInvalidValue;
  const Allocation *allocation = look_up(address);
  const bool is_address = attribute == kAttrDevicePointer || attribute == kAttrHostPointer;
  if (allocation == nullptr && !(is_address && devices_use_plain_memory_at(address))) {
    return kInvalidValue;
  }
  if (attribute == kAttrDevicePointer && !is_active(current_context())) {
    return current_context() == nullptr ? kInvalidContext : kContextIsDestroyed;
  }
  const uint64_t value =
      allocation != nullptr ? value_of(attribute, *allocation, address) : address;
  if (is_address && value == 0) return kInvalidValue;
  write_output(out, {value, width_of(attribute)});
  return kSuccess;
}

int query_many(unsigned count, const int *attributes, void **outs, uintptr_t address) {
  if (attributes == nullptr || outs == nullptr) return kInvalidValue;
  if (address == 0 && switches().cuda_null_fails) return kInvalidValue;
  const Allocation *allocation = look_up(address);
  if (allocation == nullptr && switches().cuda_plain_fails) return kInvalidValue;
  for (unsigned i = 0; i < count; ++i) {
    if (outs[i] == nullptr || !is_known(attributes[i])) return kInvalidValue;
    const std::optional<uint64_t> value = allocation != nullptr
                                              ? value_of(attributes[i], *allocation, address)
                                              : default_value(attributes[i], address);
    if (value) write_output(outs[i], {*value, width_of(attributes[i])});
  }
  return kSuccess;
}

template <typename Body>
int query_call(const char *function, Body body) {
  return enter(kCuda, function, Effect::kOrdinary, [&] {
    const int error = check_query();
    return error != 0 ? error : body();
  });
}

template <typename Base, typename Size>
int address_range(const char *function, Base *base, Size *size, uintptr_t address) {
  return call(function, Needs::kContext, [&] {
    const Allocation *allocation = look_up(address);
    if (allocation == nullptr || is_host_only_pool(*allocation)) return kNotFound;
    const bool needs_its_device =
        allocation->place == Place::kDevice && allocation->context != nullptr;
    if (needs_its_device && !current_device_reaches(*allocation)) return kNotFound;
    // The H100 gives a host mapping no base. A driver with no other way to it is taken to give one.
    const bool hides_base = allocation->origin == Origin::kVirtual &&
                            allocation->place == Place::kHost &&
                            !switches().cuda_no_mapping_attributes;
    put(base, hides_base ? 0 : allocation->base);
    put(size, reported_size(*allocation));
    return kSuccess;
  });
}

}  // namespace

extern "C" {

int cuPointerGetAttribute(void *out, int attribute, uintptr_t address) {
  return query_call(__func__, [&] { return query_one(out, attribute, address); });
}

int cuPointerGetAttributes(unsigned count, const int *attributes, void **outs, uintptr_t address) {
  return query_call(__func__, [&] { return query_many(count, attributes, outs, address); });
}

int cuPointerSetAttribute(const unsigned *value, int attribute, uintptr_t address) {
  return call(__func__, Needs::kHealthyDevice, [&] {
    Allocation *allocation = find(kCuda, address);
    if (value == nullptr || attribute != kAttrSyncMemops || allocation == nullptr ||
        allocation->is_disowned) {
      return kInvalidValue;
    }
    if (allocation->origin == Origin::kVirtual) return kNotSupported;
    allocation->sync_memops = *value != 0;
    if (allocation->sync_memops)
      wait_for(left_by_blocking_calls(allocation->base, allocation->size));
    return kSuccess;
  });
}

int cuMemGetAddressRange_v2(uintptr_t *base, size_t *size, uintptr_t address) {
  return address_range(__func__, base, size, address);
}

// The plain name is the 32-bit form, there to catch a caller who looks up the wrong one.
int cuMemGetAddressRange(uint32_t *base, uint32_t *size, uint32_t address) {
  return address_range(__func__, base, size, address);
}

}  // extern "C"
}  // namespace ptrkind::emulator::cuda
