// Plugins that each carry a copy of the single file.
#include <dlfcn.h>

#include <fstream>

#include "learn/support.hpp"

namespace ptrkind::testing {
namespace {

class Carrier {
 public:
  // RTLD_GLOBAL, so that the copies would merge if they could.
  explicit Carrier(const char *path) : handle_(dlopen(path, RTLD_NOW | RTLD_GLOBAL)) {
    if (handle_ == nullptr) throw std::runtime_error(dlerror());
  }
  Carrier(const Carrier &) = delete;
  Carrier &operator=(const Carrier &) = delete;
  ~Carrier() { dlclose(handle_); }

  template <class Result, class... Arguments>
  Result call(const char *name, Arguments... arguments) const {
    return reinterpret_cast<Result (*)(Arguments...)>(dlsym(handle_, name))(arguments...);
  }

  [[nodiscard]] bool is_host(const void *ptr) const { return call<bool>("plugin_is_host", ptr); }
  [[nodiscard]] bool is_device(const void *ptr) const {
    return call<bool>("plugin_is_device", ptr);
  }
  [[nodiscard]] int basis(const void *ptr) const { return call<int>("plugin_basis", ptr); }

 private:
  void *handle_;
};

size_t mapped_pages() {
  size_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  return pages;
}

TEST(SingleFile, CopiesKeepTheirRecordsApart) {
  const Buffer device(Vendor::cuda, Memory::device);
  const Carrier first(FIRST_CARRIER);
  const Carrier second(SECOND_CARRIER);
  ASSERT_EQ(first.call<int>("plugin_track", device.data()), PTRKIND_OK);
  EXPECT_EQ(first.basis(device.data()), PTRKIND_BASIS_TRACKED);
  EXPECT_EQ(second.basis(device.data()), PTRKIND_BASIS_DRIVER);
  EXPECT_EQ(basis_of(device.data()), PTRKIND_BASIS_DRIVER);
}

// Each learns an array, whose addresses then become device memory.
void expect_to_hear_the_driver(std::initializer_list<const Carrier *> carriers) {
  const FreedArray array([&](const void *ptr) {
    for (const Carrier *carrier : carriers) {
      EXPECT_TRUE(carrier->is_host(ptr));
      EXPECT_EQ(carrier->basis(ptr), PTRKIND_BASIS_LEARNT);
    }
    return false;
  });
  const Buffer device(Vendor::cuda, Memory::device, FreedArray::kSuccessor);
  ASSERT_TRUE(array.had(device));
  const void *middle = device.at(device.size() / 2);
  for (const Carrier *carrier : carriers) {
    EXPECT_FALSE(carrier->is_host(middle));
    EXPECT_TRUE(carrier->is_device(middle));
  }
}

TEST(SingleFile, TwoCopiesWatchAndEitherMayLeaveFirst) {
  const Buffer started(Vendor::cuda, Memory::device);
  const Carrier first(FIRST_CARRIER);
  const Carrier second(SECOND_CARRIER);
  ASSERT_EQ(first.call<int>("plugin_watch"), PTRKIND_OK);
  ASSERT_EQ(second.call<int>("plugin_watch"), PTRKIND_OK);
  expect_to_hear_the_driver({&first, &second});
  ASSERT_EQ(first.call<int>("plugin_unwatch"), PTRKIND_OK);
  expect_to_hear_the_driver({&second});
  ASSERT_EQ(first.call<int>("plugin_watch"), PTRKIND_OK);
  ASSERT_EQ(second.call<int>("plugin_unwatch"), PTRKIND_OK);
  expect_to_hear_the_driver({&first});
}

TEST(SingleFile, LoadingAndUnloadingDoesNotGrowTheProcess) {
  const Buffer device(Vendor::cuda, Memory::device);
  const auto load_and_use = [&](int times) {
    for (int time = 0; time < times; ++time) {
      const Carrier carrier(FIRST_CARRIER);
      ASSERT_EQ(carrier.basis(device.data()), PTRKIND_BASIS_DRIVER) << "it was not unloaded";
      ASSERT_TRUE(carrier.is_host(carrier.call<char *>("plugin_data")));
      ASSERT_EQ(carrier.call<int>("plugin_track", device.data()), PTRKIND_OK);
    }
  };
  load_and_use(5);
  const size_t before = mapped_pages();
  load_and_use(200);
  EXPECT_LE(mapped_pages(), before + 64);  // malloc may round its heap up
}

}  // namespace
}  // namespace ptrkind::testing
