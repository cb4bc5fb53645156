// What CUDA says about a pointer.
#include <optional>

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

bool is_mapping_attribute(int attribute) {
  return attribute >= kAttrMappingSize && attribute <= kAttrBlockId;
}

bool is_too_new(int attribute) {
  return emulated_release().cuda_is_old && attribute >= kAttrAccessFlags;
}

bool is_plural_attribute(int attribute) {
  if (is_too_new(attribute)) return false;
  return (attribute >= kAttrContext && attribute <= kAttrHostPointer) ||
         (attribute >= kAttrSyncMemops && attribute <= kAttrHandleTypes) || attribute == kAttrPool;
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
  if (allocation != nullptr || !switches().cuda_rounded_sizes) return allocation;
  allocation = find(kCuda, address / kPacking * kPacking);
  return allocation != nullptr && allocation->place == Place::kDevice ? allocation : nullptr;
}

bool current_device_reaches(const Allocation &allocation) {
  const Resource &context = *current_context();
  if ((allocation.access & device_bit(context.device)) != 0) return true;
  if (allocation.origin == Origin::kPool || allocation.origin == Origin::kVirtual) return false;
  return allocation.place != Place::kDevice ||
         (context.access & device_bit(allocation.device)) != 0;
}

Block range_of(const Allocation &allocation) {
  if (allocation.origin == Origin::kVirtual) return *find_reservation(kCuda, allocation.base);
  return {allocation.base, reported_size(allocation), nullptr};
}

uint64_t value_of(int attribute, const Allocation &allocation, uintptr_t address) {
  const bool on_device = allocation.place == Place::kDevice;
  switch (attribute) {
    case kAttrContext: return to_address(allocation.context);
    case kAttrType: return static_cast<uint64_t>(type_of(allocation));
    case kAttrDevicePointer:
      return current_device_reaches(allocation) ? device_address(allocation, address) : 0;
    case kAttrHostPointer: return host_address(allocation, address);
    case kAttrSyncMemops: return allocation.sync_memops ? 1 : 0;
    case kAttrBufferId: return allocation.id;
    case kAttrIsManaged: return is_managed(allocation) ? 1 : 0;
    case kAttrOrdinal: return static_cast<uint64_t>(allocation.device);
    case kAttrLegacyIpc: return on_device && allocation.origin == Origin::kPlain ? 1 : 0;
    case kAttrRangeStart: return range_of(allocation).address;
    case kAttrRangeSize: return range_of(allocation).size;
    case kAttrMapped: return 1;
    case kAttrHandleTypes: return allocation.owner != nullptr ? allocation.owner->flags : 0;
    case kAttrRdmaCapable: return on_device ? 1 : 0;
    case kAttrAccessFlags: return current_device_reaches(allocation) ? kAccessReadWrite : 0;
    case kAttrPool: return allocation.origin == Origin::kPool ? to_address(allocation.owner) : 0;
    case kAttrMappingSize: return reported_size(allocation);
    case kAttrMappingBase: return allocation.base;
    default:
      return allocation.origin == Origin::kVirtual ? allocation.owner->serial : allocation.id;
  }
}

// For an address that no allocation holds. Empty: the output is left unwritten.
std::optional<uint64_t> default_value(int attribute, uintptr_t address) {
  const Block *reservation = find_reservation(kCuda, address);
  const bool as_device = reservation != nullptr && switches().cuda_reserved_is_device;
  const bool zeros = switches().cuda_plain_writes_zeros;
  switch (attribute) {
    case kAttrType: return as_device ? kTypeDevice : 0;
    case kAttrOrdinal: return zeros || as_device ? 0 : static_cast<uint64_t>(kInvalidOrdinal);
    case kAttrDevicePointer:
    case kAttrHostPointer:
      return machine()->cuda_uses_malloc_memory && !is_in_arena(address) ? address : 0;
    case kAttrRangeStart:
    case kAttrRangeSize:
      if (reservation != nullptr) {
        return attribute == kAttrRangeStart ? reservation->address : reservation->size;
      }
      return zeros ? std::optional<uint64_t>(0) : std::nullopt;
    default: return 0;
  }
}

int check_context_for(int attribute) {
  const bool depends = attribute == kAttrDevicePointer || attribute == kAttrAccessFlags;
  return depends ? check(Needs::kContext) : kSuccess;
}

int query_one(void *out, int attribute, uintptr_t address) {
  const bool known = is_plural_attribute(attribute) || attribute == kAttrRdmaCapable ||
                     attribute == kAttrAccessFlags ||
                     (is_mapping_attribute(attribute) && !switches().cuda_no_mapping_attributes);
  if (out == nullptr || !known || is_too_new(attribute)) return kInvalidValue;
  if (const int error = check_context_for(attribute)) return error;
  const Allocation *allocation = look_up(address);
  const bool is_address = attribute == kAttrDevicePointer || attribute == kAttrHostPointer;
  const bool about_range =
      attribute == kAttrRangeStart || attribute == kAttrRangeSize || attribute == kAttrMapped;
  uint64_t value = 0;
  if (allocation != nullptr) {
    value = value_of(attribute, *allocation, address);
  } else if (is_address || (about_range && find_reservation(kCuda, address) != nullptr)) {
    value = default_value(attribute, address).value_or(0);
  } else {
    return kInvalidValue;
  }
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
    if (outs[i] == nullptr || !is_plural_attribute(attributes[i])) return kInvalidValue;
    if (const int error = check_context_for(attributes[i])) return error;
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
    if (allocation == nullptr) return kNotFound;
    const bool needs_its_device =
        allocation->place == Place::kDevice && allocation->context != nullptr;
    if (needs_its_device && !current_device_reaches(*allocation)) return kNotFound;
    put(base, allocation->base);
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
    if (value == nullptr || attribute != kAttrSyncMemops || allocation == nullptr) {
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
