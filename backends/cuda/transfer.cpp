#include "cuda/transfer_contexts.hpp"

namespace ptrkind::transfer::cuda {
namespace {

Registry<Api> apis;
Registry<Home> homes;  // by context

// `work` gets the entry points, and gives the driver's result.
template <class Work>
Outcome with_api(uint32_t runtime, const Work &work) {
  Api *api = nullptr;
  const Outcome bound = bind(apis, runtime, api);
  return api == nullptr ? bound : check(work(*api));
}

// The same, in the site's context.
template <class Work>
Outcome at_site(const Site &site, const Work &work) {
  return with_api(site.runtime, [&](const Api &api) {
    return api.in_context(site.context, [&] { return work(api); });
  });
}

// A driver that has no ids leaves 0. Nothing then tells a context from the next at its address.
int read_id(const Api &api, void *context, uint64_t &out) {
  out = 0;
  const int code = api.cuCtxGetId == nullptr ? 0 : api.cuCtxGetId(context, &out);
  if (api.cuCtxGetId != nullptr && code == 0) ++out;
  return code == kNotSupported ? 0 : code;
}

template <class Work>
Outcome with_streams(const Site &site, const Work &work) {
  return at_site(site, [&](const Api &api) {
    uint64_t id = 0;
    if (const int code = read_id(api, site.context, id)) return code;
    Home *home = nullptr;
    if (id != 0) (void)homes.find_or_add(site.runtime, os::address_of(site.context), home);
    return work(api, Streams(api.streams, site, home, id));
  });
}

Outcome choose_context(Site &site, const void *memory, const void *other) {
  if (site.device < 0) site.device = 0;
  return with_api(site.runtime, [&](Api &api) {
    return context_for_copy(api, site.device, memory, other, site.context);
  });
}

Outcome copy(const Site &site, Move &move, Ticket &ticket) {
  return with_streams(site, [&](const Api &api, const Streams &streams) {
    return streams.run(move.lane, ticket, [&](void *stream) {
      return api.cuMemcpyAsync(os::address_of(move.dst), os::address_of(move.src), move.size,
                               stream);
    });
  });
}

Outcome mark(const Site &given, void *stream, Ticket &ticket) {
  Site site = given;
  Outcome outcome = with_api(
      site.runtime, [&](const Api &api) { return api.cuStreamGetCtx(stream, &site.context); });
  if (outcome.failed()) return outcome;
  bool is_captured = false;
  outcome = with_streams(site, [&](const Api &, const Streams &streams) {
    return streams.mark(stream, ticket, is_captured);
  });
  return is_captured ? Outcome{PTRKIND_ERROR_UNSUPPORTED} : outcome;
}

Outcome finish(Ticket &ticket, Wait wait) {
  const Site site = ticket.site;
  return at_site(site, [&](const Api &api) {
    uint64_t id = 0;
    if (const int code = read_id(api, site.context, id)) return code;
    if (id == ticket.home_id) return Streams(api.streams, ticket).finish(ticket, wait);
    ticket = {};
    return kContextDestroyed;
  });
}

Outcome pin(Site &site, void *ptr, size_t size, Pin &out) {
  return at_site(site, [&](const Api &api) {
    out = api.cuMemHostRegister_v2(ptr, size, kRegisterPortable) == 0 ? Pin::made : Pin::refused;
    return 0;
  });
}

Outcome unpin(const Site &site, void *ptr) {
  return with_api(site.runtime, [&](const Api &api) {
    // A registration ends with its context, so only the driver knows whether that still exists.
    void *context = nullptr;
    const int code = read_handle(api, kPointerContext, ptr, context);
    if (code != 0 || context == nullptr) return code;
    return api.in_context(context, [&] { return api.cuMemHostUnregister(ptr); });
  });
}

Outcome allocate(Site &site, size_t size, void *&out) {
  return with_api(site.runtime, [&](Api &api) {
    if (const int code = context_on(api, site.device, site.context)) return code;
    return api.in_context(site.context, [&] {
      Address address = 0;
      const int code = api.cuMemAlloc_v2(&address, size);
      if (code == 0) out = os::pointer_to(address);
      return code;
    });
  });
}

Outcome release(const Site &site, void *ptr) {
  return with_api(site.runtime, [&](const Api &api) {
    bool tried = false;
    const auto free_it = [&] {
      tried = true;
      return api.cuMemFree_v2(os::address_of(ptr));
    };
    const int code = api.in_context(site.context, free_it);
    // The caller gets no second chance, and the driver finds the context from the address.
    return tried ? code : first_failure(code, free_it());
  });
}

Outcome prefetch(const Site &given, const void *ptr, size_t size, Towards towards) {
  Site site = given;
  ptrkind_device_info device;
  const ptrkind_status status = ptrkind_query_runtime_device(site.runtime, site.device, &device);
  if (status != PTRKIND_OK || (device.capabilities & PTRKIND_CAP_CONCURRENT_MANAGED) == 0) {
    return {status};
  }
  const Outcome chosen = site.context == nullptr ? choose_context(site, ptr, ptr) : Outcome{};
  if (chosen.failed()) return chosen;
  return with_streams(site, [&](const Api &api, const Streams &streams) {
    if (api.cuMemPrefetchAsync == nullptr) return 0;
    const int target = towards == Towards::host ? kCpuDevice : site.device;
    Ticket unused;
    return streams.run(Lane::blocking, unused, [&](void *stream) {
      return api.cuMemPrefetchAsync(os::address_of(ptr), size, target, stream);
    });
  });
}

Outcome find_address(const ptrkind_device_info &device, const ptrkind_allocation &allocation,
                     const void *ptr, void *&out) {
  Api *api = nullptr;
  if (const Outcome bound = bind(apis, allocation.runtime, api); bound.failed()) return bound;
  if (allocation.attr.kind == PTRKIND_KIND_MANAGED) {
    if ((device.capabilities & PTRKIND_CAP_MANAGED) != 0) out = mutable_pointer(ptr);
    return {};
  }
  if (allocation.origin == PTRKIND_ORIGIN_VIRTUAL || allocation.origin == PTRKIND_ORIGIN_POOL) {
    bool granted = false;
    const Outcome outcome = read_access(*api, allocation.origin, device.ordinal, ptr, granted);
    if (granted) out = mutable_pointer(ptr);
    return outcome;
  }
  void *context = nullptr;
  if (const int code = context_on(*api, device.ordinal, context)) return check(code);
  return check(api->in_context(context, [&] {
    Address address = 0;
    const int code =
        api->cuPointerGetAttribute(&address, kPointerDeviceAddress, os::address_of(ptr));
    if (code == 0) out = os::pointer_to(address);
    return code == kInvalidValue ? 0 : code;
  }));
}

bool is_reserved(uint32_t runtime, const void *ptr) {
  void *start = nullptr;
  const auto ask = [&](const Api &api) { return read_handle(api, kPointerRangeStart, ptr, start); };
  return !with_api(runtime, ask).failed() && start != nullptr;
}

}  // namespace

extern const Operations kOperations = {choose_context, copy,     mark,    finish,   pin,
                                       unpin,          allocate, release, prefetch, find_address,
                                       is_reserved};

}  // namespace ptrkind::transfer::cuda
