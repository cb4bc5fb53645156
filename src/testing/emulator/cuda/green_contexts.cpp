// Green contexts, as CUDA 13's header describes them. Their share of the device changes nothing.
#include <algorithm>

#include "testing/emulator/core/device_facts.hpp"
#include "testing/emulator/cuda/driver.hpp"

namespace ptrkind::emulator::cuda {
namespace {

constexpr int kProcessorCountAttribute = 16;
constexpr unsigned kSmallestShare = 8;

ProcessorShare share_of(unsigned count) {
  return {kResourceProcessors, {}, count, kSmallestShare, kSmallestShare, {}};
}

// Nothing can destroy a descriptor, and its contents do not matter, so there is only one.
void *descriptor() {
  static char only;
  return &only;
}

template <typename Body>
int green_call(const char *function, Resource *green, Body body,
               Effect effect = Effect::kOrdinary) {
  const auto checked = [&]() -> int {
    if (find_resource(kCuda, Type::kContext, green) == nullptr || !is_green(*green)) {
      return kInvalidContext;
    }
    return is_active(green) ? body() : kContextIsDestroyed;
  };
  return call(function, Needs::kInitialization, checked, effect);
}

}  // namespace

extern "C" {

int cuDeviceGetDevResource(int device, ProcessorShare *out, int type) {
  return call(__func__, Needs::kInitialization, [&] {
    if (device_at(kCuda, device) < 0) return kInvalidDevice;
    const auto all =
        static_cast<unsigned>(device_attribute(kCuda, kProcessorCountAttribute, device));
    return type == kResourceProcessors ? put(out, share_of(all)) : kInvalidValue;
  });
}

int cuDevSmResourceSplitByCount(ProcessorShare *groups, unsigned *count,
                                const ProcessorShare *whole, ProcessorShare *rest,
                                unsigned /*flags*/, unsigned least) {
  return call(__func__, Needs::kInitialization, [&] {
    if (count == nullptr || whole == nullptr || least > whole->count) return kInvalidValue;
    const auto each = static_cast<unsigned>(round_up(std::max(least, 1U), kSmallestShare));
    const unsigned total = whole->count;
    *count = groups == nullptr ? total / each : std::min(*count, total / each);
    if (groups != nullptr) std::fill_n(groups, *count, share_of(each));
    put(rest, share_of(total - *count * each));
    return kSuccess;
  });
}

int cuDevResourceGenerateDesc(void **out, const ProcessorShare *shares, unsigned count) {
  return call(__func__, Needs::kInitialization, [&] {
    const bool is_valid = shares != nullptr && count > 0 && shares->type == kResourceProcessors;
    return is_valid ? put(out, descriptor()) : kInvalidValue;
  });
}

int cuGreenCtxCreate(Resource **out, const void *resources, int device, unsigned flags) {
  return call(__func__, Needs::kHealthyDevice, [&] {
    if (device_at(kCuda, device) < 0) return kInvalidDevice;
    if (out == nullptr || resources != descriptor() || flags != kGreenDefaultStream) {
      return kInvalidValue;
    }
    *out = create_child(retain_primary(device), Type::kContext, device);
    (*out)->access = device_bit(device);
    return kSuccess;
  });
}

// Its streams are not destroyed, and cannot be afterwards.
int cuGreenCtxDestroy(Resource *green) {
  const auto destroy = [&] {
    wait_for(unfinished_in(green->serial));
    abandon_captures_in(green->serial);
    retire(green);
    return release_context(green->context);
  };
  return green_call(__func__, green, destroy, Effect::kReleases);
}

int cuCtxFromGreenCtx(Resource **out, Resource *green) {
  return green_call(__func__, green, [&] { return put(out, green); });
}

int cuGreenCtxStreamCreate(Resource **out, Resource *green, unsigned flags, int priority) {
  return green_call(__func__, green, [&] {
    return flags == kStreamNonBlocking ? create_stream(out, green, flags, priority) : kInvalidValue;
  });
}

}  // extern "C"
}  // namespace ptrkind::emulator::cuda
