// Loads and starts a vendor's driver, emulated or real, as an application would.
#ifndef PTRKIND_TESTING_DRIVER_HPP
#define PTRKIND_TESTING_DRIVER_HPP

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

#include <ptrkind/attr.h>

// With no SDK, a call's prototype matches the vendor's in its registers but not in its types.
#ifdef __clang__
#define PTRKIND_DETAIL_ANY_PROTOTYPE __attribute__((no_sanitize("function")))
#else
#define PTRKIND_DETAIL_ANY_PROTOTYPE
#endif

namespace ptrkind::testing {

// A process holds one version of HIP. `hsa` is ROCm without HIP, as under OpenMP offload.
enum class Vendor : std::uint8_t { host, cuda, hip5, hip6, hip7, hsa, ze };

enum class Source : std::uint8_t { emulated, real };

const char *name_of(Vendor vendor);
ptrkind_backend backend_of(Vendor vendor);

// cuda, hip7 and ze: one for each GPU backend. They can share a process.
std::vector<Vendor> gpu_vendors();

// Every vendor but `host`. The four of ROCm each need a process of their own.
std::vector<Vendor> every_gpu_vendor();

// ptrkind::testing reports every failure by throwing this.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
  Error(const std::string &message, int code) : std::runtime_error(message), vendor_code_(code) {}

  // What a driver's call returned, or 0.
  [[nodiscard]] int vendor_code() const { return vendor_code_; }

 private:
  int vendor_code_ = 0;
};

// The request is sound, but this machine or driver has no such library, device or memory.
class Unsupported : public Error {
 public:
  using Error::Error;
};

// Where the emulated drivers lie: ptrkind/emulators beside the ptrkind-emulator library.
std::string emulator_directory();

// One vendor's libraries in this process. They are never unloaded. Thread-safe.
class Driver {
 public:
  // Loads the libraries and calls nothing in them. A driver that is already loaded is returned as
  // it is, whatever its source.
  static Driver &load(Vendor vendor, Source source = Source::emulated);

  // Loads and initialises, once. It creates no context.
  static Driver &start(Vendor vendor, Source source = Source::emulated);

  Driver(const Driver &) = delete;
  Driver &operator=(const Driver &) = delete;
  virtual ~Driver() = default;

  [[nodiscard]] Vendor vendor() const { return vendor_; }
  [[nodiscard]] Source source() const { return source_; }

  // An entry point by its exported name, or null. HIP's include HSA's.
  [[nodiscard]] void *find(const char *name) const;

  // Calls an entry point and returns the vendor's code. Integers and enums travel as 64 bits, so
  // any width of parameter will do: call("cuMemAlloc_v2", &ptr, 4096).
  template <class... Args>
  int call(const char *name, Args... args) const {
    return invoke(require(name), widen(args)...);
  }

  // The same, but any code other than 0 throws.
  template <class... Args>
  void check(const char *name, Args... args) const {
    throw_if_failed(name, call(name, args...));
  }

  // Calls an entry point that is already at hand, with the arguments exactly as they are given.
  template <class... Args>
  PTRKIND_DETAIL_ANY_PROTOTYPE static int invoke(void *function, Args... args) {
    return reinterpret_cast<int (*)(Args...)>(function)(args...);
  }

  // The rest need a started driver. Level Zero's sub-devices are not counted, so with several of
  // its drivers these numbers are not ptrkind's ordinals; a Buffer's truth has those.
  [[nodiscard]] virtual int device_count() const = 0;

  // The hsa_agent_t's handle or ze_device_handle_t; null for CUDA.
  [[nodiscard]] virtual void *device_handle(int device) const;

  // The ze_driver_handle_t; otherwise null.
  [[nodiscard]] virtual void *driver_handle(int device) const;

  // The context that buffers on this device belong to, made at first use and never left current:
  // CUDA's primary context, or a ze_context_handle_t. Null for ROCm.
  virtual void *context(int device);

 protected:
  Driver(Vendor vendor, Source source, void *library)
      : vendor_(vendor), source_(source), library_(library) {}

  void throw_if_failed(const char *name, int code) const;

 private:
  virtual void initialize() = 0;
  [[nodiscard]] void *require(const char *name) const;

  template <class T>
  static auto widen(T value) {
    if constexpr (std::is_null_pointer_v<T>) {
      return static_cast<void *>(value);
    } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
      return static_cast<std::int64_t>(value);
    } else {
      return value;
    }
  }

  Vendor vendor_;
  Source source_;
  void *library_;
  std::mutex start_mutex_;
  bool started_ = false;
};

}  // namespace ptrkind::testing

#endif
