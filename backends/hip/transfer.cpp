// HIP does the work where it can, and HSA the rest.
#include "hip/transfer_calls.hpp"
#include "hip/transfer_hsa.hpp"

namespace ptrkind::transfer::hip {
namespace {

// hipDeviceReset destroys our streams, whose handles then come back as the application's. It frees
// a byte of ours as well, and the id of that allocation does not come back.
struct Device {
  os::Mutex lock;
  void *witness = nullptr;
  uint64_t witness_id = 0;
  Home home;
};

Registry<Hip> hips;
Registry<Hsa> hsas;
Registry<Device> devices;  // by ordinal

// ROCm has no contexts. A site's context records that HSA, not HIP, made a pin or an allocation.
char made_by_hsa;

struct Rocm {
  Hsa *hsa = nullptr;
  Hip *hip = nullptr;  // null if the site is not HIP's
};

Outcome find_layers(const Site &site, Rocm &out) {
  const Outcome bound = bind(hsas, site.runtime, out.hsa, &ptrkind_backend_info::base_library);
  // A GPU that HIP_VISIBLE_DEVICES hides has no ordinal.
  if (bound.failed() || site.context == &made_by_hsa || site.device < 0) return bound;
  const Outcome hip_bound = bind(hips, site.runtime, out.hip);
  return hip_bound.status == PTRKIND_ERROR_UNAVAILABLE ? Outcome{} : hip_bound;
}

// 0 for memory that HIP does not know.
int read_id(const Hip &hip, void *ptr, uint64_t &out) {
  int attribute = kPointerBufferId;
  void *slot = &out;
  out = 0;
  return ptr == nullptr ? 0 : hip.hipDrvPointerGetAttributes(1, &attribute, &slot, ptr);
}

// An id that lasts until the current device is reset. 0 if the device has no byte to spare.
int identify(const Hip &hip, Device &device, uint64_t &out) {
  const std::lock_guard<os::Mutex> lock(device.lock);
  if (const int code = read_id(hip, device.witness, out)) return code;
  if (out != 0 && out == device.witness_id) return 0;
  device.witness = nullptr;
  out = 0;
  void *witness = nullptr;
  if (const int code = hip.hipMalloc(&witness, 1)) return code == kOutOfMemory ? 0 : code;
  const int code = read_id(hip, witness, out);
  if (code != 0 || out == 0) return first_failure(code, hip.hipFree(witness));
  device.witness = witness;
  device.witness_id = out;
  return 0;
}

// On the site's device, which is current.
template <class Work>
int with_streams(const Hip &hip, const Site &site, const Work &work) {
  Device *device = nullptr;
  uint64_t id = 0;
  (void)devices.find_or_add(site.runtime, static_cast<uintptr_t>(site.device), device);
  if (const int code = device == nullptr ? 0 : identify(hip, *device, id)) return code;
  return work(Streams(hip.streams, site, id == 0 ? nullptr : &device->home, id));
}

// Of memory that HSA has a record of, HIP may have none.
Outcome needs_hips_word(const Hsa &hsa, const void *ptr, bool is_owned, bool &out) {
  Hsa::Knows knows = Hsa::Knows::as_host_memory;
  const Outcome outcome = is_owned ? hsa.look_up(ptr, knows) : Outcome{};
  out = knows != Hsa::Knows::as_host_memory;
  return outcome;
}

bool is_known(const Hip &hip, const void *ptr) {
  void *base = nullptr;
  size_t size = 0;
  return hip.hipMemGetAddressRange(&base, &size, mutable_pointer(ptr)) == 0;
}

Outcome copy(const Site &site, Move &move, Ticket &ticket) {
  Rocm rocm;
  Outcome outcome = find_layers(site, rocm);
  if (outcome.failed()) return outcome;
  if (rocm.hip == nullptr) return rocm.hsa->copy(move);

  bool ask_dst = false;
  bool ask_src = false;
  outcome = needs_hips_word(*rocm.hsa, move.dst, move.owns_dst, ask_dst);
  if (!outcome.failed()) outcome = needs_hips_word(*rocm.hsa, move.src, move.owns_src, ask_src);
  if (outcome.failed()) return outcome;
  const Hip &hip = *rocm.hip;
  bool is_hips = true;
  outcome = hip.call(site.device, [&] {
    is_hips = (!ask_dst || is_known(hip, move.dst)) && (!ask_src || is_known(hip, move.src));
    if (!is_hips) return 0;
    return with_streams(hip, site, [&](const Streams &streams) {
      return streams.run(move.lane, ticket, [&](void *stream) {
        return hip.hipMemcpyAsync(move.dst, move.src, move.size, kInferDirection, stream);
      });
    });
  });
  return is_hips || outcome.failed() ? outcome : rocm.hsa->copy(move);
}

Outcome mark(const Site &given, void *stream, Ticket &ticket) {
  Hip *hip = nullptr;
  if (const Outcome bound = bind(hips, given.runtime, hip); bound.failed()) return bound;
  Site site{given.backend, given.runtime, hip->hipGetStreamDeviceId(stream)};
  if (site.device < 0 && stream != nullptr) return {PTRKIND_ERROR_INVALID_ARGUMENT};
  if (site.device < 0) site.device = 0;  // as the thread's first call will choose
  bool is_captured = false;
  const auto record = [&] {
    return with_streams(*hip, site, [&](const Streams &streams) {
      return streams.mark(stream, ticket, is_captured);
    });
  };
  const Outcome outcome =
      hip->call(site.device, record, os::address_of(stream) == kPerThreadStream);
  return is_captured ? Outcome{PTRKIND_ERROR_UNSUPPORTED} : outcome;
}

Outcome finish(Ticket &ticket, Wait wait) {
  const Site site = ticket.site;
  const Hip &hip = *hips.find(site.runtime);
  return hip.call(Hip::kAnyDevice, [&] {
    uint64_t id = 0;
    if (ticket.home != nullptr) {
      Device &device = *devices.find(site.runtime, static_cast<uintptr_t>(site.device));
      const std::lock_guard<os::Mutex> lock(device.lock);
      if (const int code = read_id(hip, device.witness, id)) return code;
    }
    if (id == ticket.home_id) return Streams(hip.streams, ticket).finish(ticket, wait);
    ticket = {};
    return kContextDestroyed;
  });
}

Outcome pin(Site &site, void *ptr, size_t size, Pin &out) {
  Rocm rocm;
  if (const Outcome found = find_layers(site, rocm); found.failed()) return found;
  if (rocm.hip == nullptr) {
    site.context = &made_by_hsa;
    out = rocm.hsa->pin(ptr, size);
    return {};
  }
  return rocm.hip->call(site.device, [&] {
    out = rocm.hip->hipHostRegister(ptr, size, kRegisterPortable) == 0 ? Pin::made : Pin::refused;
    return 0;
  });
}

Outcome unpin(const Site &site, void *ptr) {
  if (site.context == &made_by_hsa) return hsas.find(site.runtime)->unpin(ptr);
  const Hip &hip = *hips.find(site.runtime);
  const Outcome outcome = hip.call(Hip::kAnyDevice, [&] { return hip.hipHostUnregister(ptr); });
  return outcome.vendor_code == kNotRegistered ? Outcome{} : outcome;  // after a device reset
}

Outcome allocate(Site &site, size_t size, void *&out) {
  Rocm rocm;
  if (const Outcome found = find_layers(site, rocm); found.failed()) return found;
  if (rocm.hip != nullptr) {
    return rocm.hip->call(site.device, [&] { return rocm.hip->hipMalloc(&out, size); });
  }
  site.context = &made_by_hsa;
  return rocm.hsa->allocate(site, size, out);
}

Outcome release(const Site &site, void *ptr) {
  if (site.context == &made_by_hsa) return hsas.find(site.runtime)->release(ptr);
  const Hip &hip = *hips.find(site.runtime);
  bool tried = false;
  const auto free_it = [&] {
    tried = true;
    return hip.hipFree(ptr);
  };
  const Outcome outcome = hip.call(Hip::kAnyDevice, free_it);
  // The caller gets no second chance.
  if (!tried) (void)hip.call(Hip::kAnyDevice, free_it);
  if (!tried) free_it();
  return outcome;
}

Outcome prefetch(const Site &site, const void *ptr, size_t size, Towards towards) {
  Rocm rocm;
  const Outcome found = find_layers(site, rocm);
  if (rocm.hip == nullptr) return found;
  const Hip &hip = *rocm.hip;
  const int target = towards == Towards::host ? kCpuDevice : site.device;
  return hip.call(site.device, [&] {
    return with_streams(hip, site, [&](const Streams &streams) {
      Ticket unused;
      return streams.run(Lane::blocking, unused, [&](void *stream) {
        return hip.hipMemPrefetchAsync(ptr, size, target, stream);
      });
    });
  });
}

Outcome find_address(const ptrkind_device_info &device, const ptrkind_allocation &allocation,
                     const void *ptr, void *&out) {
  Rocm rocm;
  const Outcome found = find_layers({PTRKIND_BACKEND_HIP, allocation.runtime}, rocm);
  return rocm.hsa == nullptr ? found : rocm.hsa->find_address(device, allocation, ptr, out);
}

}  // namespace

extern const Operations kOperations = {nullptr, copy,     mark,    finish,   pin,
                                       unpin,   allocate, release, prefetch, find_address};

}  // namespace ptrkind::transfer::hip
