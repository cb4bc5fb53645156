// Asking each Level Zero driver about a pointer.
#include "os/address_space.hpp"
#include "os/base.hpp"
#include "ze/loader_handles.hpp"
#include "ze/mapping.hpp"

namespace ptrkind::ze {
namespace {

// One context's answer, and the way to ask that context more.
struct Answer {
  const Api *api = nullptr;
  void *context = nullptr;
  bool is_handed = false;
  AllocationProperties properties;
  void *device = nullptr;
};

int ask_context(const Api &api, void *context, const void *ptr, Answer &answer) {
  answer.api = &api;
  answer.context = context;
  const int result = api.zeMemGetAllocProperties(context, ptr, &answer.properties, &answer.device);
  if (result != kSuccess) answer.properties.type = kTypeUnknown;
  return result;
}

bool is_claimed(const Answer &answer) { return answer.properties.type != kTypeUnknown; }

// The first reason why "nobody claims it" would prove nothing.
struct Doubt {
  ptrkind_status status = PTRKIND_OK;
  int result = kSuccess;

  void note(ptrkind_status cause, int code = kSuccess) {
    if (status == PTRKIND_OK) *this = {cause, code};
  }
  void note_result(int code) {
    if (code == kSuccess) return;
    note(code == kUninitialized ? PTRKIND_ERROR_SHUT_DOWN : PTRKIND_ERROR_DRIVER_FAILED, code);
  }
};

__attribute__((noinline)) void ask_handed_contexts(const Driver &driver, const void *ptr,
                                                   Answer &answer, Doubt &doubt) {
  bool asked = false;
  for (const HandedContext &handed : handed_contexts()) {
    void *context = handed.handle;
    if (context == nullptr || handed.driver != &driver) continue;
    asked = true;
    doubt.note_result(ask_context(*loader_binding.get(), context, ptr, answer));
    answer.is_handed = is_claimed(answer);
    if (answer.is_handed) return;
  }
  if (!asked) doubt.note(PTRKIND_ERROR_NEEDS_CONTEXT);
}

int32_t ordinal_of(const Answer &answer) {
  if (answer.device == nullptr) return -1;
  const Items<Device> all = devices();
  for (const Device &device : all) {
    if (answer.device == (answer.is_handed ? device.loader_handle.load() : device.handle)) {
      return static_cast<int32_t>(&device - all.first);
    }
  }
  return -1;
}

bool is_reserved(const Answer &answer, const void *ptr) {
  int access = 0;
  size_t size = 0;
  return answer.api->zeVirtualMemGetAccessAttribute != nullptr &&
         answer.api->zeVirtualMemGetAccessAttribute(answer.context, ptr, 1, &access, &size) ==
             kSuccess;
}

// Intel's driver can keep its wrapper of the application's pages after zeMemFree and munmap. That
// then hides a mapping at the same address. A mapping of host memory has larger pages, so the
// kernel is seldom asked.
bool is_stale_wrapper(const Answer &answer, const void *ptr) {
  return answer.properties.type == kTypeHost && answer.properties.page_size == kWrapperPageSize &&
         is_reserved(answer, ptr) && !os::is_readable(os::address_of(ptr));
}

inline ptrkind_status ask(const void *ptr, Answer &answer, ptrkind_attr &out) {
  if (is_torn_down()) return fail(out, PTRKIND_ERROR_SHUT_DOWN, PTRKIND_BACKEND_ZE);
  Doubt doubt;
  doubt.note_result(notice_drivers());
  for (const Driver &driver : drivers()) {
    if (driver.context != nullptr) {
      doubt.note_result(ask_context(*driver.api, driver.context, ptr, answer));
    } else {
      ask_handed_contexts(driver, ptr, answer, doubt);
    }
    if (!is_claimed(answer)) continue;
    Library &library = *driver.library;
    if ((library.may_grow || library.is_withheld) && doubt.status == PTRKIND_OK)
      note_claim(library);
    if (is_stale_wrapper(answer, ptr))
      return fail(out, PTRKIND_ERROR_UNCONFIRMED, PTRKIND_BACKEND_ZE);
    out = map_answer(answer.properties.type, ordinal_of(answer));
    return out.kind == PTRKIND_KIND_UNKNOWN ? PTRKIND_ERROR_UNRECOGNIZED : PTRKIND_OK;
  }
  if (doubt.status != PTRKIND_OK) return fail(out, doubt.status, PTRKIND_BACKEND_ZE, doubt.result);
  out = kPlainHost;
  return PTRKIND_OK;
}

}  // namespace

ptrkind_status classify(const void *ptr, Need /*need*/, ptrkind_attr &out) {
  Answer answer;
  return ask(ptr, answer, out);
}

ptrkind_status describe(const void *ptr, ptrkind_allocation &out) {
  Answer answer;
  const ptrkind_status status = ask(ptr, answer, out.attr);
  if (status != PTRKIND_OK || !is_claimed(answer)) return status;

  // A freed block of a pool keeps its type, but has no bounds.
  void *base = nullptr;
  size_t size = 0;
  if (answer.api->zeMemGetAddressRange != nullptr &&
      answer.api->zeMemGetAddressRange(answer.context, ptr, &base, &size) == kSuccess) {
    set_bounds(out, ptr, os::address_of(base), size);
  }
  out.id = answer.properties.id;
  out.id_quality = PTRKIND_ID_SHARED;
  if (answer.is_handed) out.context = answer.context;
  if (out.attr.device >= 0) out.device_handle = loader_handle_of(devices().first[out.attr.device]);
  out.origin = map_origin(answer.properties, !answer.is_handed,
                          out.size != 0 && is_reserved(answer, out.base));
  out.ipc = map_export(out.origin, answer.properties.type);
  return PTRKIND_OK;
}

void place(const void *ptr, ptrkind_placement &out) {
  Answer answer;
  ptrkind_attr attr{};
  if (ask(ptr, answer, attr) == PTRKIND_OK && answer.properties.page_size != 0) {
    out.page_size = answer.properties.page_size;
  }
}

}  // namespace ptrkind::ze
