// Libraries come and go at any time, under any name, and a query disturbs none of that.
#include <dlfcn.h>

#include <atomic>
#include <fstream>
#include <future>
#include <map>
#include <sstream>
#include <thread>

#include "query/reservation.hpp"

extern "C" {
void (*plugin_constructor_hook)() = nullptr;
}

namespace ptrkind::testing {
namespace {

void *open_library(const std::string &path) {
  void *library = dlopen(path.c_str(), RTLD_NOW);
  if (library == nullptr) throw Error(dlerror());
  return library;
}

// Loads a copy of an emulator in which sonames or symbols have other names, no longer than theirs.
void *open_renamed(const std::string &file, const std::map<std::string, std::string> &new_names) {
  std::ostringstream contents;
  contents << std::ifstream(emulator_directory() + "/" + file, std::ios::binary).rdbuf();
  std::string image = contents.str();
  for (const auto &[name, new_name] : new_names) {
    image.replace(image.find(name + '\0'), new_name.size() + 1, new_name + '\0');
  }
  const int copy = memfd_create("renamed", 0);
  EXPECT_EQ(write(copy, image.data(), image.size()), static_cast<ssize_t>(image.size()));
  return open_library("/proc/self/fd/" + std::to_string(copy));
}

void *open_cuda_as(const std::string &soname) {
  return open_renamed("libcuda.so.1", {{"libcuda.so.1", soname}});
}

template <class... Args>
#ifdef __clang__
__attribute__((no_sanitize("function")))  // The emulator's types differ from these in name.
#endif
void call(void *library, const char *name, Args... args) {
  EXPECT_EQ(reinterpret_cast<int (*)(Args...)>(dlsym(library, name))(args...), 0) << name;
}

TEST(NoRuntime, IsAnsweredInlineUntilTheNextLoad) {
  expect_plain_host(unproven_host());
  EXPECT_TRUE(ptrkind_detail_all_host()) << "glibc's load counter was not found";
  open_library(PLUGIN);
  EXPECT_FALSE(ptrkind_detail_all_host());
  expect_plain_host(unproven_host());
  EXPECT_TRUE(ptrkind_detail_all_host());
}

TEST(LateRuntime, IsNoticedByEachInlineQuery) {
  const std::function<bool(const void *)> sees_device[] = {
      [](const void *ptr) { return !ptrkind_is_host(ptr); },
      [](const void *ptr) { return ptrkind_is_device(ptr); },
      [](const void *ptr) { return !ptrkind_is_cpu_accessible(ptr); },
      [](const void *ptr) { return attr_at(ptr).kind == PTRKIND_KIND_DEVICE; }};
  expect_plain_host(unproven_host());
  for (const auto &query : sees_device) {
    in_child([&] {
      for (const Vendor vendor : gpu_vendors()) {
        EXPECT_TRUE(query(Buffer(vendor, Memory::device).data())) << name_of(vendor);
      }
    });
  }
}

TEST(LateRuntime, IsNoticedWhenItTakesThePlaceOfAnUnloadedPlugin) {
  void *plugin = open_library(PLUGIN);
  expect_plain_host(unproven_host());
  dlclose(plugin);
  EXPECT_THAT(Buffer(Vendor::cuda, Memory::device), IsDevice());
}

TEST(LateRuntime, HipIsNoticedAfterHsa) {
  EXPECT_THAT(Buffer(Vendor::hsa, Memory::device), IsDevice());
  EXPECT_THAT(Buffer(Vendor::hip7, Memory::managed), HasKind(PTRKIND_KIND_MANAGED));
}

TEST(RenamedRuntime, IsFoundUnderTheSonameThatAWheelGivesIt) {
  void *cuda = open_cuda_as("libcuda-f.so");
  void *context = nullptr;
  void *device = nullptr;
  call(cuda, "cuInit", 0);
  call(cuda, "cuCtxCreate_v2", &context, 0, 0);
  call(cuda, "cuMemAlloc_v2", &device, size_t{8});
  EXPECT_THAT(device, IsDevice(PTRKIND_BACKEND_CUDA, 0));
}

TEST(SelfContainedLevelZero, IsAskedThroughItsPlainNames) {
  void *ze = open_renamed("libze_loader.so.1",
                          {{"zeLoaderInit", "renamed"}, {"libze_emulated_gpu.so.1", "libc.so.6"}});
  expect_plain_host(unproven_host());
  const uint64_t context_descriptor[] = {0xd, 0, 0};
  const uint64_t host_descriptor[] = {0x16, 0, 0};
  uint32_t count = 1;
  void *driver = nullptr;
  void *context = nullptr;
  void *pinned = nullptr;
  call(ze, "zeInit", 0);
  call(ze, "zeDriverGet", &count, &driver);
  call(ze, "zeContextCreate", driver, context_descriptor, &context);
  call(ze, "zeMemAllocHost", context, host_descriptor, size_t{64}, size_t{64}, &pinned);
  EXPECT_THAT(pinned, HasKind(PTRKIND_KIND_PINNED));
  EXPECT_EQ(dlopen("libze_emulated_gpu.so.1", RTLD_LAZY | RTLD_NOLOAD), nullptr);
}

TEST(RenamedRuntime, IsNotSeenInALibraryWithASimilarName) {
  open_cuda_as("libcudart.so");
  EXPECT_EQ(backend_info(PTRKIND_BACKEND_CUDA).state, PTRKIND_STATE_NOT_LOADED);
}

TEST(SecondRuntime, InTheSameNamespaceMakesUnclaimedMemoryUnknown) {
  const Buffer device(Vendor::cuda, Memory::device);
  EXPECT_THAT(device, IsDevice());
  open_cuda_as("libcuda-f.so");
  expect_unknown(unproven_host(), PTRKIND_ERROR_SECOND_RUNTIME);
  EXPECT_THAT(device, IsDevice());
}

TEST(SecondRuntime, InAnotherNamespaceMakesUnclaimedMemoryUnknown) {
  expect_plain_host(unproven_host());
  ASSERT_NE(dlmopen(LM_ID_NEWLM, BARE_CUDA, RTLD_NOW), nullptr) << dlerror();
  expect_unknown(unproven_host(), PTRKIND_ERROR_SECOND_RUNTIME);
  EXPECT_TRUE(ptrkind_is_cpu_accessible(proven_host()));
}

TEST(MissingSymbol, ThatIsRequiredMakesUnprovenMemoryUnknown) {
  open_library(BARE_CUDA);
  EXPECT_EQ(expect_unknown(unproven_host(), PTRKIND_ERROR_MISSING_SYMBOL).backend,
            PTRKIND_BACKEND_CUDA);
  EXPECT_EQ(backend_info(PTRKIND_BACKEND_CUDA).failure, PTRKIND_ERROR_MISSING_SYMBOL);
  EXPECT_TRUE(ptrkind_is_cpu_accessible(proven_host()));
  EXPECT_THAT(Buffer(Vendor::hip7, Memory::device), IsDevice());
  EXPECT_EQ(dlerror(), nullptr);
}

TEST(MissingSymbol, ThatIsOptionalTurnsOffOnlyWhatNeedsIt) {
  // The copy is bound first. The emulators share their state, so the original can allocate.
  open_renamed("libcuda.so.1", {{"cuMemRelease", "renamed"}});
  expect_plain_host(unproven_host());
  for (const Memory memory : ordinary_memory(Vendor::cuda)) {
    const Buffer buffer(Vendor::cuda, memory);
    EXPECT_THAT(buffer, IsClassifiedLike(buffer));
  }
  Reservation reservation(Vendor::cuda, 1);
  reservation.map(0, Reservation::kNumaNode);
  EXPECT_EQ(allocation_at(reservation.slot(0)).origin, PTRKIND_ORIGIN_UNKNOWN);
}

TEST(Plugin, CanStillBeUnloadedAfterAQuery) {
  void *plugin = open_library(PLUGIN);
  expect_plain_host(unproven_host());
  dlclose(plugin);
  EXPECT_EQ(dlopen(PLUGIN, RTLD_NOW | RTLD_NOLOAD), nullptr);
  expect_plain_host(unproven_host());
}

TEST(Plugin, ThatBroughtARuntimeCanBeClosedUnderTheQueries) {
  void *plugin = open_library(CUDA_PLUGIN);
  expect_plain_host(unproven_host());
  dlclose(plugin);
  EXPECT_EQ(dlopen(CUDA_PLUGIN, RTLD_NOW | RTLD_NOLOAD), nullptr);
  expect_plain_host(unproven_host());
}

TEST(PendingErrors, SurviveAQueryThatBindsRuntimes) {
  for (const Vendor vendor : gpu_vendors()) Driver::start(vendor);
  const void *ptr = unproven_host();
  ASSERT_EQ(dlopen("libnot-installed.so", RTLD_NOW), nullptr);
  errno = EDOM;
  const bool host = ptrkind_is_host(ptr);
  EXPECT_EQ(errno, EDOM);
  EXPECT_THAT(dlerror(), ::testing::HasSubstr("libnot-installed.so"));
  EXPECT_TRUE(host);
}

// Loads the plugin, whose constructor waits for another thread to query. The thread starts first,
// since sanitizers need the loader in order to start one.
ptrkind_status status_during_constructor_of(const char *plugin) {
  static std::promise<void> constructing;
  static std::promise<void> answered;
  std::promise<void> running;
  ptrkind_status status = PTRKIND_ERROR_INVALID_ARGUMENT;
  std::thread querier([&] {
    running.set_value();
    constructing.get_future().wait();
    ptrkind_attr attr;
    status = ptrkind_query_attr(unproven_host(), &attr);
    answered.set_value();
  });
  running.get_future().wait();
  plugin_constructor_hook = [] {
    constructing.set_value();
    answered.get_future().wait();
  };
  open_library(plugin);
  querier.join();
  return status;
}

TEST(WaitingConstructor, DoesNotHangTheFirstQuery) {
  EXPECT_OK(status_during_constructor_of(PLUGIN));
}

TEST(WaitingConstructor, DoesNotHangAQueryOfAKnownRuntime) {
  EXPECT_THAT(Buffer(Vendor::cuda, Memory::device), IsDevice());
  EXPECT_OK(status_during_constructor_of(CUDA_PLUGIN));
}

TEST(WaitingConstructor, ThatBringsARuntimeGetsAStatusAndNoHang) {
  expect_plain_host(unproven_host());
  EXPECT_EQ(status_during_constructor_of(CUDA_PLUGIN), PTRKIND_ERROR_LOADER_BUSY);
  EXPECT_THAT(Buffer(Vendor::cuda, Memory::device), IsDevice());
  expect_plain_host(unproven_host());
}

TEST(PluginConstructor, CanItselfAllocateAndQuery) {
  plugin_constructor_hook = [] { EXPECT_THAT(Buffer(Vendor::cuda, Memory::device), IsDevice()); };
  open_library(CUDA_PLUGIN);
  EXPECT_EQ(counters(Vendor::cuda).allocations, 1U);
}

TEST(FirstQuery, FromEightThreadsAtOnceSetsUpOnce) {
  constexpr size_t kThreads = 8;
  std::vector<Buffer> buffers;
  for (const MemoryCase memory_case : ordinary_cases()) buffers.emplace_back(memory_case);
  const Meter ze(Vendor::ze);
  std::atomic<size_t> ready{0};
  std::vector<std::thread> threads(kThreads);
  for (std::thread &thread : threads) {
    thread = std::thread([&] {
      const size_t index = ready++;
      while (ready < kThreads) std::this_thread::yield();
      for (size_t step = 0; step < buffers.size(); ++step) {
        const Buffer &buffer = buffers[(index + step) % buffers.size()];
        EXPECT_THAT(buffer, IsClassifiedLike(buffer));
      }
      expect_plain_host(unproven_host());
    });
  }
  for (std::thread &thread : threads) thread.join();
  EXPECT_EQ(ze.read().contexts_created, 1U);
}

}  // namespace
}  // namespace ptrkind::testing
