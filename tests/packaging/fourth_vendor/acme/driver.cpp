#include "acme.hpp"

namespace ptrkind::acme {
namespace {

constexpr auto kId = static_cast<ptrkind_backend>(4);  // its place in vendors.cmake

class Driver final : public Runtime {
 public:
  explicit Driver(int (*owns)(const void *)) : owns_(owns) {}

  ptrkind_status classify(const void *ptr, Need /*need*/, ptrkind_attr &out) override {
    out = owns_(ptr) != 0 ? ptrkind_attr_make(PTRKIND_KIND_DEVICE, kId, 0) : kPlainHost;
    return PTRKIND_OK;
  }
  ptrkind_status describe(const void *ptr, ptrkind_allocation &out) override {
    return classify(ptr, Need::attr, out.attr);
  }
  bool is_idle() override { return false; }
  void report(ptrkind_backend_info &out) override {
    out.state = PTRKIND_STATE_ACTIVE;
    out.device_count = 1;
  }
  ptrkind_status describe_device(int32_t /*ordinal*/, ptrkind_device_info & /*out*/) override {
    return PTRKIND_OK;
  }

 private:
  int (*owns_)(const void *);
};

}  // namespace

Runtime *create(os::Library library, RuntimeStorage &storage) {
  int (*owns)(const void *) = nullptr;
  return library.find("acme_owns", owns) ? storage.make<Driver>(owns) : nullptr;
}

ptrkind_status start(const ptrkind_backend_info & /*runtime*/, int32_t & /*vendor_code*/) {
  return PTRKIND_OK;
}

}  // namespace ptrkind::acme
