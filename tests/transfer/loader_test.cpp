// Copies in an untidy process: several copies of a runtime, a busy loader, a forked child. This
// program links no emulator, so that each copy that it loads has memory of its own. Each case needs
// a process of its own, as CTest gives it.
#include <dlfcn.h>
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>
#include <future>
#include <map>
#include <numeric>
#include <sstream>
#include <vector>

#include <ptrkind/testing/emulator.h>
#include <ptrkind/transfer.hpp>

extern "C" {
void (*plugin_constructor_hook)() = nullptr;
}

namespace ptrkind {
namespace {

using Bytes = std::vector<std::uint8_t>;
constexpr std::size_t kSize = 4096;

// An emulated CUDA, HIP on its HSA, or self-contained Level Zero, with the emulators' core,
// all under names that end in `mark`.
class Runtime {
 public:
  Runtime(backend vendor, char mark) : vendor_(vendor), mark_(mark) {
    open(CORE);
    if (vendor == backend::hip) open(HSA);
    library_ = open(vendor == backend::hip ? HIP : vendor == backend::ze ? ZE : CUDA);
    if (vendor == backend::cuda) {
      call("cuInit", 0);
      call("cuCtxCreate_v2", &context_, 0, 0);
    } else if (vendor == backend::ze) {
      constexpr std::uint64_t kContextDescription[] = {0xd, 0, 0};
      std::uint32_t count = 1;
      void *driver = nullptr;
      call("zeInit", 0);
      call("zeDriverGet", &count, &driver);
      call("zeDeviceGet", driver, &count, &device_);
      call("zeContextCreate", driver, kContextDescription, &context_);
    }
  }

  [[nodiscard]] void *allocate() const {
    constexpr std::uint64_t kMemoryDescription[] = {0x15, 0, 0};
    void *memory = nullptr;
    if (vendor_ == backend::ze) {
      call("zeMemAllocDevice", context_, kMemoryDescription, kSize, std::size_t{0}, device_,
           &memory);
    } else {
      call(vendor_ == backend::hip ? "hipMalloc" : "cuMemAlloc_v2", &memory, kSize);
    }
    return memory;
  }

  [[nodiscard]] Bytes read(const void *memory) const {
    Bytes bytes(kSize);
    const auto peek = reinterpret_cast<decltype(&ptrkind_emulator_peek)>(
        dlsym(library_, "ptrkind_emulator_peek"));
    EXPECT_TRUE(peek(bytes.data(), memory, kSize));
    return bytes;
  }

  [[nodiscard]] stream make_stream() const {
    constexpr std::uint64_t kQueueDescription[] = {0xe, 0, 0, 0, 0};
    stream made{vendor_, nullptr, context_};
    if (vendor_ == backend::ze) {
      call("zeCommandListCreateImmediate", context_, device_, kQueueDescription, &made.handle);
    } else {
      call(vendor_ == backend::hip ? "hipStreamCreateWithFlags" : "cuStreamCreate", &made.handle,
           0);
    }
    return made;
  }

 private:
  // None is longer than the old one.
  [[nodiscard]] std::map<std::string, std::string> new_names() const {
    const std::string mark(1, mark_);
    return {{"libptrkind-emulator.so", "libptrkind-emulato" + mark + ".so"},
            {"libcuda.so.1", "libcuda-" + mark + ".so"},
            {"libhsa-runtime64.so.1", "libhsa-runtime64-" + mark + ".so"},
            {"libze_loader.so.1", "libze_loader-" + mark + ".so"},
            {"libze_emulated_gpu.so.1", "libc.so.6"},
            {"zeLoaderInit", "renamed"},
            {"libamdhip64.so.7", "libamdhip64-" + mark + ".so"}};
  }

  void *open(const char *path) const {
    std::ostringstream contents;
    contents << std::ifstream(path, std::ios::binary).rdbuf();
    std::string image = contents.str();
    for (const auto &[name, new_name] : new_names()) {
      const std::size_t at = image.find(name);
      if (at != std::string::npos)
        image.replace(at, name.size(), new_name + std::string(name.size() - new_name.size(), 0));
    }
    const int file = memfd_create("renamed", 0);
    EXPECT_EQ(write(file, image.data(), image.size()), static_cast<ssize_t>(image.size()));
    void *library = dlopen(("/proc/self/fd/" + std::to_string(file)).c_str(), RTLD_NOW);
    if (library == nullptr) throw std::runtime_error(dlerror());
    return library;
  }

  template <class... Args>
#ifdef __clang__
  __attribute__((no_sanitize("function")))  // The emulator's types differ from these in name.
#endif
  void
  call(const char *name, Args... args) const {
    EXPECT_EQ(reinterpret_cast<int (*)(Args...)>(dlsym(library_, name))(args...), 0) << name;
  }

  backend vendor_;
  char mark_;
  void *library_ = nullptr;
  void *context_ = nullptr;
  void *device_ = nullptr;
};

Bytes counting_from(std::uint8_t first) {
  Bytes bytes(kSize);
  std::iota(bytes.begin(), bytes.end(), first);
  return bytes;
}

std::uint32_t owner_of(const void *memory) {
  ptrkind_allocation allocation;
  EXPECT_EQ(ptrkind_query_allocation(memory, &allocation), PTRKIND_OK);
  return allocation.runtime;
}

using TwoCopies = ::testing::TestWithParam<backend>;

TEST_P(TwoCopies, EachCopiesItsOwnMemoryAndTheHostLiesBetween) {
  const Runtime first(GetParam(), 'a');
  const Runtime second(GetParam(), 'b');
  void *here = first.allocate();
  void *there = second.allocate();
  ASSERT_NE(owner_of(here), owner_of(there));

  ASSERT_EQ(copy(there, counting_from(1).data(), kSize), status::ok);
  EXPECT_EQ(second.read(there), counting_from(1));
  ASSERT_EQ(copy(here, there, kSize), status::ok);
  EXPECT_EQ(first.read(here), counting_from(1));

  ASSERT_EQ(copy(there, counting_from(2).data(), kSize), status::ok);
  ASSERT_EQ(copy_start(here, there, kSize, {{}, second.make_stream()})->wait(), status::ok);
  EXPECT_EQ(first.read(here), counting_from(2));
  EXPECT_EQ(trim(), status::ok);
}

TEST_P(TwoCopies, AGivenAttrFindsTheOwnerThatWasLoadedLater) {
  const auto expect_copied_by = [](const Runtime &runtime, std::uint8_t first) {
    void *device = runtime.allocate();
    const Bytes sent = counting_from(first);
    const copy_options options{{}, {}, query_attr(device).value, attr(kind::host)};
    EXPECT_EQ(copy_start(device, sent.data(), kSize, options)->wait(), status::ok);
    EXPECT_EQ(runtime.read(device), sent);
  };
  const Runtime first(GetParam(), 'a');
  expect_copied_by(first, 1);
  const Runtime second(GetParam(), 'b');
  expect_copied_by(second, 2);
  expect_copied_by(first, 3);
}

TEST(TwoLevelZeros, APlaceIsAGlobalOrdinalWhoseverTheBufferIs) {
  const Runtime first(backend::ze, 'a');
  const Runtime second(backend::ze, 'b');
  const Bytes host = counting_from(1);
  void *devices[] = {first.allocate(), second.allocate()};
  for (void *device : devices) ASSERT_EQ(copy(device, host.data(), kSize), status::ok);
  for (const std::size_t at : {0U, 1U}) {
    const place there{backend::ze, query_attr(devices[at])->device};
    for (const void *buffer :
         {static_cast<const void *>(host.data()), static_cast<const void *>(devices[1 - at])}) {
      const auto moved = make_available(buffer, kSize, there, use::read);
      ASSERT_EQ(moved.status, status::ok);
      EXPECT_EQ(owner_of(moved->data()), owner_of(devices[at]));
      EXPECT_EQ((at == 0 ? first : second).read(moved->data()), host);
    }
  }
}

using TwoNumberings = ::testing::TestWithParam<backend>;

TEST_P(TwoNumberings, APlaceIsOfTheBuffersOwnOrElseOfTheOneThatIsDescribed) {
  const Runtime first(GetParam(), 'a');
  const Runtime second(GetParam(), 'b');
  const place other_device{GetParam(), 1};
  const Bytes host = counting_from(1);
  for (const Runtime *runtime : {&first, &second}) {
    void *device = runtime->allocate();
    ASSERT_EQ(copy(device, host.data(), kSize), status::ok);
    const auto moved = make_available(device, kSize, other_device, use::read);
    ASSERT_EQ(moved.status, status::ok);
    EXPECT_EQ(owner_of(moved->data()), owner_of(device));
    EXPECT_EQ(runtime->read(moved->data()), host);
  }
  const auto moved = make_available(host.data(), kSize, other_device, use::read);
  ptrkind_backend_info described;
  ASSERT_EQ(ptrkind_query_backend(to_c(GetParam()), &described), PTRKIND_OK);
  EXPECT_EQ(owner_of(moved->data()), described.runtime);
}

constexpr auto kByName = [](const auto &each) { return name(each.param); };
INSTANTIATE_TEST_SUITE_P(, TwoCopies, ::testing::Values(backend::cuda, backend::hip, backend::ze),
                         kByName);
INSTANTIATE_TEST_SUITE_P(, TwoNumberings, ::testing::Values(backend::cuda, backend::hip), kByName);

TEST(FirstCopy, LeavesAPendingDlerror) {
  void *device = Runtime(backend::cuda, 'a').allocate();
  ASSERT_EQ(dlopen("/no/such/library", RTLD_NOW), nullptr);
  EXPECT_EQ(copy(device, counting_from(1).data(), kSize), status::ok);
  EXPECT_NE(dlerror(), nullptr);
}

TEST(FirstCopy, DoesNotHangWhileAConstructorWaitsForIt) {
  static void *const device = Runtime(backend::cuda, 'a').allocate();
  static std::promise<void> constructing;
  ASSERT_TRUE(query_attr(device));
  static std::future<status> copied = std::async(std::launch::async, [] {
    constructing.get_future().wait();
    return copy(device, counting_from(1).data(), kSize);
  });
  plugin_constructor_hook = [] {
    constructing.set_value();
    EXPECT_EQ(copied.wait_for(std::chrono::seconds(60)), std::future_status::ready);
  };
  ASSERT_NE(dlopen(PLUGIN, RTLD_NOW), nullptr);
  EXPECT_EQ(copied.get(), status::ok);
}

TEST(ForkedChild, CopiesBetweenLargeMallocs) {
  constexpr std::size_t kLarge = std::size_t{1} << 20;
  ASSERT_EQ(copy(Runtime(backend::cuda, 'a').allocate(), counting_from(1).data(), kSize),
            status::ok);
  const pid_t child = fork();
  if (child == 0) {
    const Bytes src(kLarge, 1);
    Bytes dst(kLarge);
    Bytes polled(kLarge);
    const bool copied = copy(dst.data(), src.data(), kLarge) == status::ok &&
                        copy_start(polled.data(), src.data(), kLarge)->wait() == status::ok;
    _exit(copied && dst == src && polled == src ? 0 : 1);
  }
  int exit_status = -1;
  waitpid(child, &exit_status, 0);
  EXPECT_EQ(exit_status, 0);
}

}  // namespace
}  // namespace ptrkind
