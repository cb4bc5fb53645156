// What MPICH's messages cost with <ptrkind/interop/mpl_*.h>, beside what they cost without.
// `Ranks` asks what two ranks on one node were seen to ask, in MPICH 5.1.0a1 for CUDA and HIP.
// For Level Zero MPICH has other routes besides, which ask more often about the same addresses.
#include <algorithm>
#include <array>

#include <ptrkind/interop/mpich.h>

#include "interop/mpl_fixture.hpp"

namespace {

using namespace ptrkind::testing;

constexpr size_t kSmall = 8;
constexpr size_t kMedium = size_t{64} << 10;
constexpr size_t kLarge = size_t{4} << 20;

// The engine's own calls are left out: they follow from the bytes that it stages.
struct Cost {
  uint64_t calls = 0;
  size_t staged = 0;
};

struct Costs {
  Cost stock;
  Cost ours;
};

class Ranks {
 public:
  // MPICH registers its cells in shared memory once it has sent from a device.
  explicit Ranks(Vendor vendor)
      : vendor_(vendor),
        cell_(vendor, vendor == Vendor::ze ? Memory::mapped : Memory::registered),
        peers_(vendor, Memory::device) {}

  Costs send(const Buffer &from, const Buffer &to, size_t size) {
    costs_ = {};
    const uint64_t before = MplTest::driver_calls();
    if (is_device(from)) {
      let_receiver_read(from, to, size);
    } else if (size == kSmall) {
      pass_through_cell(from, to, size);
    } else {
      meet(from, to, size);
    }
    costs_.ours.calls = MplTest::driver_calls() - before;
    return costs_;
  }

 private:
  static bool is_device(const Buffer &buffer) {
    return ptrkind_attr_is_device(buffer.truth().attr);
  }

  static bool is_plain(const Buffer &buffer) {
    return buffer.truth().attr.kind == PTRKIND_KIND_HOST;
  }

  void pass_through_cell(const Buffer &from, const Buffer &to, size_t size) {
    ask(from.data());
    ask(from.data());
    write_header();
    copy(from, cell_, size);
    ask(to.data());
    copy(cell_, to, size);
  }

  void let_receiver_read(const Buffer &from, const Buffer &to, size_t size) {
    ask(from.data());
    ask_bounds(from);
    write_header();
    ask(to.data());
    ask(to.data());
    copy(peers_, to, size);
    write_header();
  }

  // The kernel copies between two hosts' buffers. To a device's, the sender writes.
  void meet(const Buffer &from, const Buffer &to, size_t size) {
    ask(from.data());
    write_header();
    ask(to.data());
    ask(to.data());
    if (is_device(to)) ask_bounds(to);
    write_header();
    if (!is_device(to)) return;
    ask(from.data());
    copy(from, peers_, size);
    write_header();
  }

  // MPICH's own query is one driver call, and exact.
  mpl_answer ask(const void *ptr) {
    ++costs_.stock.calls;
    const mpl_answer answer = MplTest::mpl().query(ptr);
    EXPECT_TRUE(answer.succeeded);
    return answer;
  }

  // Only CUDA's header replaces this. MPICH's own finds, sets and restores the current device.
  void ask_bounds(const Buffer &buffer) {
    if (vendor_ != Vendor::cuda) return;
    void *base = nullptr;
    uintptr_t length = 0;
    costs_.stock.calls += 5;
    EXPECT_EQ(MplTest::mpl().bounds(buffer.data(), &base, &length), 0);
  }

  void write_header() {
    ask(header_.data());
    ask(cell_.data());
  }

  // Between a device and what it takes for plain memory, the engine copies through a buffer of its
  // own. MPICH hands it the answers, but on HIP leaves it to ask the driver.
  void copy(const Buffer &from, const Buffer &to, size_t size) {
    const mpl_answer source = ask(from.data());
    const mpl_answer target = ask(to.data());
    EXPECT_EQ(source.struct_is_device, is_device(from));
    EXPECT_EQ(target.struct_is_device, is_device(to));
    if (!is_device(from) && !is_device(to)) return;
    const bool has_plain_end = is_plain(from) || is_plain(to);
    const bool seems_to = backend_of(vendor_) == PTRKIND_BACKEND_HIP
                              ? has_plain_end
                              : source.struct_is_plain || target.struct_is_plain;
    if (has_plain_end) costs_.stock.staged += size;
    if (seems_to) costs_.ours.staged += size;
  }

  Vendor vendor_;
  Buffer cell_;
  Buffer peers_;  // stands for the other rank's device memory, opened by IPC
  std::array<char, 64> header_{};
  Costs costs_;
};

class MplMessages : public MplTest {
 protected:
  static std::vector<Memory> kinds() {
    std::vector<Memory> kinds = ordinary_memory(vendor());
    kinds.insert(kinds.end(), {Memory::heap, Memory::mapped});
    return kinds;
  }

  // The watch cannot keep the answers for Level Zero's shared and registered memory.
  static bool is_free(Memory memory) {
    if (vendor() == Vendor::ze && (memory == Memory::managed || memory == Memory::registered)) {
      return false;
    }
    return memory != Memory::device;
  }

  static void check_pair(Ranks &ranks, const Buffer &from, const Buffer &to, size_t size) {
    SCOPED_TRACE(name_of(from.memory_case()) + " to " + name_of(to.memory_case()));
    const Costs first = ranks.send(from, to, size);
    EXPECT_EQ(first.ours.staged, first.stock.staged);
    ranks.send(from, to, size);
    const Costs warm = ranks.send(from, to, size);
    EXPECT_EQ(warm.ours.staged, warm.stock.staged);
    EXPECT_LE(warm.ours.calls, warm.stock.calls);
    if (is_free(from.memory_case().memory) && is_free(to.memory_case().memory)) {
      EXPECT_EQ(warm.stock.calls, size == kSmall ? 9U : 7U);  // as counted in MPICH, on the heap
      EXPECT_EQ(warm.ours.calls, 0U);
    }
  }
};

TEST_P(MplMessages, NoPairOfKindsCostsMoreThanInStockMpich) {
  PTRKIND_IN_FRESH_PROCESS();  // another vendor's driver would be asked too
  Ranks ranks(vendor());
  std::vector<Buffer> buffers;  // none is freed, so that each one's first message is from new pages
  for (const size_t size : {kSmall, kMedium, kLarge}) {
    SCOPED_TRACE(size);
    for (const Memory from : kinds()) {
      for (const Memory to : kinds()) {
        buffers.push_back(buffer(from, size));
        buffers.push_back(buffer(to, size));
        check_pair(ranks, buffers[buffers.size() - 2], buffers.back(), size);
      }
    }
  }
}

// The test is only worth having if it agrees with the call that MPICH would go on to make.
TEST_P(MplMessages, OnlyMemoryThatHasAnIpcHandleGetsIpcBounds) {
  for (const Memory memory : {Memory::device, Memory::pitched, Memory::device_pool,
                              Memory::virtual_device, Memory::managed}) {
    const std::vector<Memory> known = every_memory(vendor());
    if (std::find(known.begin(), known.end(), memory) == known.end()) continue;
    const Buffer subject = buffer(memory, 8192);
    std::array<char, 64> handle{};
    int code = 0;
    if (vendor() == Vendor::cuda) {
      driver().check("cuCtxSetCurrent", driver().context(0));
      code = driver().call("cuIpcGetMemHandle", handle.data(), subject.data());
      driver().check("cuCtxSetCurrent", nullptr);
    } else if (vendor() == Vendor::ze) {
      code = driver().call("zeMemGetIpcHandle", driver().context(0), subject.data(), handle.data());
    } else {
      code = driver().call("hipIpcGetMemHandle", handle.data(), subject.data());
    }
    // ptrkind does not tell HIP's pools from hipMalloc's memory, so MPICH tries, as in stock.
    const bool is_hidden = memory == Memory::device_pool && backend() == PTRKIND_BACKEND_HIP;
    void *base = nullptr;
    uintptr_t length = 0;
    EXPECT_EQ(ptrkind_mpl_ipc_bounds(subject.at(100), &base, &length),
              code == 0 || is_hidden ? PTRKIND_OK : PTRKIND_ERROR_UNSUPPORTED)
        << name_of(memory);
    EXPECT_EQ(base, subject.truth().base) << name_of(memory);
    EXPECT_GE(length, subject.size()) << name_of(memory);
  }
}

PTRKIND_INSTANTIATE(MplMessages,
                    (std::vector{Vendor::cuda, Vendor::hip5, Vendor::hip7, Vendor::ze}));

TEST(MplIpcBounds, RefusesPlainMemoryAndNullOutputs) {
  void *base = &base;
  uintptr_t length = 1;
  EXPECT_EQ(ptrkind_mpl_ipc_bounds(&length, &base, &length), PTRKIND_ERROR_UNSUPPORTED);
  EXPECT_EQ(base, nullptr);
  EXPECT_EQ(length, 0U);
  EXPECT_EQ(ptrkind_mpl_ipc_bounds(&length, nullptr, &length), PTRKIND_ERROR_INVALID_ARGUMENT);
  EXPECT_EQ(ptrkind_mpl_ipc_bounds(&length, &base, nullptr), PTRKIND_ERROR_INVALID_ARGUMENT);
}

// The application registers and unregisters a buffer that MPICH has already asked about.
class MplRegistration : public ::testing::TestWithParam<Memory> {
 protected:
  void set_registered(bool is_on) {
    Driver &cuda = Driver::start(Vendor::cuda);
    cuda.check("cuCtxSetCurrent", cuda.context(0));
    if (is_on) cuda.check("cuMemHostRegister_v2", host_.data(), host_.size(), 0);
    if (!is_on) cuda.check("cuMemHostUnregister", host_.data());
    cuda.check("cuCtxSetCurrent", nullptr);
  }

  // Whether the engine stages a copy that comes after some host messages.
  bool stages(bool is_to_device) {
    for (int i = 0; i < 3; ++i) mpl_cuda_side.query(host_.data());
    mpl_cuda_side.query(&is_to_device);
    if (!is_to_device) mpl_cuda_side.query(device_.data());
    const bool is_plain = mpl_cuda_side.query(host_.data()).struct_is_plain;
    if (is_to_device) mpl_cuda_side.query(device_.data());
    mpl_cuda_side.query(&is_plain);
    return is_plain;
  }

 private:
  Buffer device_{Vendor::cuda, Memory::device};
  Buffer host_{Vendor::cuda, GetParam()};
};

TEST_P(MplRegistration, ACopyFromADeviceSeesItAtOnce) {
  EXPECT_TRUE(stages(false));
  set_registered(true);
  EXPECT_FALSE(stages(false));
  set_registered(false);
  EXPECT_TRUE(stages(false));
}

TEST_P(MplRegistration, ACopyToADeviceSeesItFromTheSecondOn) {
  EXPECT_TRUE(stages(false));
  set_registered(true);
  stages(true);
  EXPECT_FALSE(stages(true));
  set_registered(false);
  stages(true);
  EXPECT_TRUE(stages(true));
}

PTRKIND_INSTANTIATE(MplRegistration, (std::vector{Memory::heap, Memory::mapped}));

// Level Zero's host memory where the watch has learnt an array, which it hears nothing of.
Buffer replace_a_learnt_array() {
  Buffer array(Vendor::ze, Memory::mapped, kLarge);
  for (int i = 0; i < 3; ++i) EXPECT_TRUE(mpl_ze_side.query(array.data()).struct_is_plain);
  mpl_ze_side.query(&array);
  array.free();
  Buffer registered(Vendor::ze, Memory::registered, kLarge);
  EXPECT_EQ(registered.data(), array.data());
  return registered;
}

TEST(MplZe, SeesHostMemoryInPlaceOfAnArrayBesideADevice) {
  PTRKIND_IN_FRESH_PROCESS();
  const Buffer device(Vendor::ze, Memory::device);
  const Buffer registered = replace_a_learnt_array();
  mpl_ze_side.query(device.data());
  EXPECT_EQ(mpl_ze_side.query(registered.data()).type, PTRKIND_MPL_REGISTERED_HOST);
  EXPECT_EQ(mpl_ze_side.query(registered.data()).type, PTRKIND_MPL_REGISTERED_HOST);
}

TEST(MplZe, SeesHostMemoryInPlaceOfAnArrayAtOnceIfXpmemCouldGetIt) {
  PTRKIND_IN_FRESH_PROCESS();
  mpl_node_has_xpmem = true;
  const Buffer registered = replace_a_learnt_array();
  EXPECT_EQ(mpl_ze_side.query(registered.data()).type, PTRKIND_MPL_REGISTERED_HOST);
}

}  // namespace
