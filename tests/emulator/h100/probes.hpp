// Prints what CUDA and the kernel say about an address, one fact a line. Addresses and handles are
// reduced to what two machines can agree on.
#pragma once

#include <cuda.h>

#include <string>

namespace transcript {

constexpr size_t kMiB = size_t{1} << 20;
constexpr size_t kSize = 40000;  // not a whole number of pages

inline std::string scene;  // begins each line
inline CUcontext primary = nullptr;

void say(const std::string &fact);

// Initialises the driver, and makes device 0's primary context current.
void start_driver();

inline CUdeviceptr address(const void *ptr) { return reinterpret_cast<CUdeviceptr>(ptr); }
char *touched_pages(size_t size);

// Each attribute reads value/bytes written, "-" if nothing was written, or !code. Addresses are
// given from `base`.
enum class Form { kPlural, kSingular };
void ask(const std::string &what, Form form, CUdeviceptr base, CUdeviceptr at);

// The plural query and the kernel's view.
void glance(const std::string &what, CUdeviceptr base, CUdeviceptr at);
inline void glance(const std::string &what, CUdeviceptr base) { glance(what, base, base); }

// Every query about a byte inside, with a context and without.
void examine(const std::string &what, CUdeviceptr base);

bool show(const char *call, CUresult code);
void need(const char *call, CUresult code);

// Prints a call with its result, and is true if it worked.
#define SHOW(call) show(#call, call)

// Ends the scene if a call fails.
#define NEED(call) need(#call, call)

// The scenes about which calls wait, and which break a capture.
void waits();
void capture();

}  // namespace transcript
