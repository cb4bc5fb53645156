// Loading libraries as an untidy application would.
#pragma once

#include <dlfcn.h>

#include <fstream>
#include <map>
#include <sstream>

#include "query/support.hpp"

// What the test plugins' constructors call.
extern "C" void (*plugin_constructor_hook)();

namespace ptrkind::testing {

inline void *open_library(const std::string &path) {
  void *library = dlopen(path.c_str(), RTLD_NOW);
  if (library == nullptr) throw Error(dlerror());
  return library;
}

// Loads a copy of an emulator in which sonames or symbols have other names, no longer than theirs.
inline void *open_renamed(const std::string &file,
                          const std::map<std::string, std::string> &new_names) {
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

inline void *open_cuda_as(const std::string &soname) {
  return open_renamed("libcuda.so.1", {{"libcuda.so.1", soname}});
}

template <class... Args>
#ifdef __clang__
__attribute__((no_sanitize("function")))  // The emulator's types differ from these in name.
#endif
void call(void *library, const char *name, Args... args) {
  EXPECT_EQ(reinterpret_cast<int (*)(Args...)>(dlsym(library, name))(args...), 0) << name;
}

inline bool is_loaded(const char *path) {
  void *library = dlopen(path, RTLD_NOW | RTLD_NOLOAD);
  return library != nullptr && dlclose(library) == 0;
}

inline void *allocate_with_level_zero(void *ze) {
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
  return pinned;
}

// Starts a copy of toy_cuda.c, and gives its one allocation.
inline void *start_toy(void *library) {
  void *memory = nullptr;
  call(library, "cuInit", 0);
  call(library, "toy_allocate", &memory);
  return memory;
}

}  // namespace ptrkind::testing
