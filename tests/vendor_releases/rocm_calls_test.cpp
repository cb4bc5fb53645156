// What the emulators have learnt from AMD's runtimes about captures and deallocation callbacks.
#include <cstdlib>
#include <functional>
#include <future>

#include "vendor_releases/subject.hpp"

namespace ptrkind::testing {
namespace {

using Codes = std::pair<int, int>;  // of a call, and of the end of the capture around it

class RocmCalls : public SubjectTest {
 protected:
  // An emulator that is a blend of releases does as the latest.
  static int release() {
    return std::getenv("PTRKIND_TEST_VENDOR") != nullptr ? rocm_release(driver()) : 99;
  }

  static Codes beside_global_capture(int thread_mode, const std::function<int()> &call) {
    void *stream = nullptr;
    void *graph = nullptr;
    driver().check("hipStreamCreateWithFlags", &stream, 1);
    driver().check("hipStreamBeginCapture", stream, 0);
    const int code = std::async(std::launch::async, [&] {
                       driver().check("hipThreadExchangeStreamCaptureMode", &thread_mode);
                       return call();
                     }).get();
    const int end = driver().call("hipStreamEndCapture", stream, &graph);
    driver().check("hipStreamDestroy", stream);
    return {code, end};
  }
};

TEST_P(RocmCalls, ARelaxedThreadMayAllocateDuringACaptureButNotCopyBlocking) {
  constexpr int kGlobal = 0;
  constexpr int kRelaxed = 2;
  const int spoilt = release() <= 61 ? 0 : 901;
  const Buffer pinned = buffer(Memory::pinned);
  void *memory = nullptr;
  const auto allocate = [&] { return driver().call("hipMalloc", &memory, 1); };
  const auto copy = [&] { return driver().call("hipMemcpy", &memory, pinned.data(), 1, 4); };
  EXPECT_EQ(beside_global_capture(kGlobal, allocate), Codes(900, spoilt));
  EXPECT_EQ(beside_global_capture(kRelaxed, allocate), Codes(0, 0));
  driver().check("hipFree", memory);
  EXPECT_EQ(beside_global_capture(kRelaxed, copy), Codes(906, spoilt));

  void *other = nullptr;
  driver().check("hipStreamCreateWithFlags", &other, 1);
  const auto wait = [&] { return driver().call("hipStreamSynchronize", other); };
  EXPECT_EQ(beside_global_capture(kGlobal, wait), Codes(release() == 52 ? 0 : 900, spoilt));
  EXPECT_EQ(beside_global_capture(kRelaxed, wait), Codes(release() == 60 ? 900 : 0, 0));
}

TEST_P(RocmCalls, ADeallocationCallbackComesInsideTheFreeAndMayAskHsa) {
  const auto note_type = +[](void *ptr, void *types) {
    static_cast<std::vector<int> *>(types)->push_back(hsa_type_of(driver(), ptr));
  };
  std::vector<int> types;
  for (const Memory memory : {Memory::device, Memory::pinned}) {
    Buffer watched = buffer(memory, size_t{8} << 20);
    for (void *ptr : {watched.data(), watched.at(16), watched.at(16)}) {
      driver().check("hsa_amd_register_deallocation_callback", ptr, note_type, &types);
    }
    driver().check("hsa_amd_deregister_deallocation_callback", watched.at(16), note_type);
    types.clear();
    watched.free();
    EXPECT_EQ(types, std::vector<int>{release() == 52 ? 1 : 0});
  }
  EXPECT_EQ(driver().call("hsa_amd_register_deallocation_callback", &types, note_type, &types),
            0x1003);
}

PTRKIND_INSTANTIATE_SUBJECTS(RocmCalls, hip_subjects());

}  // namespace
}  // namespace ptrkind::testing
