#include "raw.hpp"

#include <array>
#include <cstring>
#include <functional>

namespace ptrkind::cli {
namespace {

using testing::Driver;
using testing::Vendor;

enum class As : std::uint8_t { number, address, handle };

struct Field {
  std::string name;
  std::size_t offset;
  std::size_t width;  // the most that the driver might write
  As format;
};

struct alignas(8) Outputs : std::array<unsigned char, 128> {};

class Recorder {
 public:
  Recorder(const void *ptr, RawAnswers &answers) : ptr_(ptr), answers_(answers) {}

  // Makes the call over zeros and again over ones, which shows exactly the bytes that it writes.
  // Returns the first outputs, or zeros if the call failed.
  Outputs record(const std::string &function, const std::vector<Field> &fields,
                 const std::function<int(unsigned char *)> &call) {
    Outputs zeros{};
    Outputs ones{};
    ones.fill(0xff);
    const int code = call(zeros.data());
    call(ones.data());
    answers_.fields.emplace_back(function, "returns " + std::to_string(code));
    for (const Field &field : fields) {
      std::size_t width = 0;
      while (width < field.width && zeros[field.offset + width] == ones[field.offset + width])
        ++width;
      answers_.fields.emplace_back(function + "." + field.name,
                                   format(&zeros[field.offset], width, field.format));
    }
    return code == 0 ? zeros : Outputs{};
  }

 private:
  std::string format(const unsigned char *bytes, std::size_t width, As as) const {
    if (width == 0) return "unwritten";
    std::int64_t value = 0;
    std::memcpy(&value, bytes, width);
    if (width == 4) value = static_cast<std::int32_t>(value);
    const std::string suffix = " (" + std::to_string(width) + (width == 1 ? " byte)" : " bytes)");
    if (as == As::number) return std::to_string(value) + suffix;
    if (value == 0) return "null" + suffix;
    if (as == As::handle) return "set" + suffix;
    const std::uint64_t below = PTRKIND_ADDRESS(ptr_) - static_cast<std::uint64_t>(value);
    return (below == 0 ? "the pointer" : "another address") + suffix;
  }

  const void *ptr_;
  RawAnswers &answers_;
};

std::int32_t int_at(const Outputs &outputs, std::size_t offset) {
  std::int32_t value = 0;
  std::memcpy(&value, &outputs[offset], sizeof value);
  return value;
}

struct Attribute {
  int number;
  const char *name;
  As format;
};

constexpr Attribute kMemoryType{2, "memory_type", As::number};
constexpr Attribute kIsManaged{8, "is_managed", As::number};
constexpr std::size_t kSlot = 8;

constexpr Attribute kOrdinal{9, "device_ordinal", As::number};

// The plural query of CUDA and HIP. The managed flag and the ordinal fill the first two slots, and
// `extra` those from the eighth.
Outputs record_plural(Recorder &recorder, const Driver &driver, const char *function,
                      const void *ptr, const std::vector<Attribute> &extra) {
  std::vector<Attribute> attributes = {kIsManaged,
                                       kOrdinal,
                                       {4, "host_pointer", As::address},
                                       {6, "sync_memops", As::number},
                                       {7, "buffer_id", As::handle},
                                       {12, "range_size", As::number},
                                       {13, "mapped", As::number}};
  attributes.insert(attributes.end(), extra.begin(), extra.end());
  std::vector<Field> fields;
  std::vector<int> numbers;
  for (const Attribute &attribute : attributes) {
    fields.push_back({attribute.name, numbers.size() * kSlot, kSlot, attribute.format});
    numbers.push_back(attribute.number);
  }
  return recorder.record(function, fields, [&](unsigned char *out) {
    std::vector<void *> slots;
    slots.reserve(fields.size());
    for (const Field &field : fields) slots.push_back(out + field.offset);
    return driver.call(function, numbers.size(), numbers.data(), slots.data(), ptr);
  });
}

std::vector<Field> range_fields() {
  return {{"base", 0, 8, As::address}, {"size", 8, 8, As::number}};
}

void ask_cuda(const Driver &driver, const void *ptr, RawAnswers &answers) {
  Recorder recorder(ptr, answers);
  const Outputs plural = record_plural(recorder, driver, "cuPointerGetAttributes", ptr,
                                       {kMemoryType,
                                        {1, "context", As::handle},
                                        {11, "range_start", As::address},
                                        {14, "allowed_handle_types", As::number},
                                        {17, "mempool_handle", As::handle}});
  answers.owned = int_at(plural, 7 * kSlot) != 0;
  answers.managed = int_at(plural, 0) != 0;
  for (const Attribute &attribute :
       {kMemoryType, Attribute{18, "mapping_size", As::number},
        Attribute{19, "mapping_base", As::address}, Attribute{20, "memory_block_id", As::handle}}) {
    recorder.record("cuPointerGetAttribute(" + std::to_string(attribute.number) + ")",
                    {{attribute.name, 0, kSlot, attribute.format}}, [&](unsigned char *out) {
                      return driver.call("cuPointerGetAttribute", out, attribute.number, ptr);
                    });
  }
}

// Gives the type.
int ask_hsa(const Driver &driver, const void *ptr, RawAnswers &answers) {
  const std::vector<Field> fields = {
      {"type", 4, 4, As::number},        {"agent_base", 8, 8, As::address},
      {"host_base", 16, 8, As::address}, {"size", 24, 8, As::number},
      {"owner", 40, 8, As::handle},      {"global_flags", 48, 4, As::number}};
  const Outputs info =
      Recorder(ptr, answers).record("hsa_amd_pointer_info", fields, [&](unsigned char *out) {
        constexpr std::uint32_t kSize = 56;
        std::memcpy(out, &kSize, sizeof kSize);
        return driver.call("hsa_amd_pointer_info", ptr, out, nullptr, nullptr, nullptr);
      });
  answers.owned = int_at(info, 4) != 0;
  return int_at(info, 4);
}

// HIP's getters are not all harmless. RANGE_START_ADDR can unmap IPC-opened memory, MEMORY_TYPE
// crashes 6.0 and 6.1 on unknown memory, and hipPointerGetAttributes sets up memory on device 0
// for what HIP did not allocate there itself.
void ask_hip(const Driver &driver, const void *ptr, RawAnswers &answers) {
  constexpr int kGraphics = 3;
  constexpr int kIpc = 4;
  const int hsa_type = ask_hsa(driver, ptr, answers);
  Recorder recorder(ptr, answers);
  const Outputs range = recorder.record(
      "hipMemGetAddressRange", range_fields(),
      [&](unsigned char *out) { return driver.call("hipMemGetAddressRange", out, out + 8, ptr); });
  const int size = int_at(range, 8);
  const Outputs plural =
      record_plural(recorder, driver, "hipDrvPointerGetAttributes", ptr,
                    size != 0 ? std::vector{kMemoryType} : std::vector<Attribute>{});
  answers.managed = answers.owned && int_at(plural, 0) != 0;
  if (size != -1 && int_at(plural, kSlot) <= 0 && hsa_type != kGraphics && hsa_type != kIpc) {
    const std::vector<Field> fields = {{"type", 0, 4, As::number},
                                       {"device", 4, 4, As::number},
                                       {"device_pointer", 8, 8, As::address},
                                       {"host_pointer", 16, 8, As::address},
                                       {"is_managed", 24, 4, As::number},
                                       {"allocation_flags", 28, 4, As::number}};
    recorder.record("hipPointerGetAttributes", fields, [&](unsigned char *out) {
      return driver.call("hipPointerGetAttributes", out, ptr);
    });
  }
  driver.call("hipGetLastError");  // An error left pending would change ptrkind's next answer.
}

void ask_ze(const Driver &driver, void *context, const void *ptr, RawAnswers &answers) {
  Recorder recorder(ptr, answers);
  const std::vector<Field> fields = {{"type", 16, 4, As::number},
                                     {"id", 24, 8, As::handle},
                                     {"page_size", 32, 8, As::number},
                                     {"device", 40, 8, As::handle}};
  const Outputs properties =
      recorder.record("zeMemGetAllocProperties", fields, [&](unsigned char *out) {
        constexpr std::array<std::uint64_t, 2> kTypeAndChain = {0x17, 0};
        std::memcpy(out, kTypeAndChain.data(), sizeof kTypeAndChain);
        return driver.call("zeMemGetAllocProperties", context, ptr, out, out + 40);
      });
  constexpr int kShared = 3;
  answers.owned = int_at(properties, 16) != 0;
  answers.managed = int_at(properties, 16) == kShared;
  recorder.record("zeMemGetAddressRange", range_fields(), [&](unsigned char *out) {
    return driver.call("zeMemGetAddressRange", context, ptr, out, out + 8);
  });
}

}  // namespace

RawAnswers ask_driver(Driver &driver, int device, const void *ptr) {
  RawAnswers answers;
  switch (driver.vendor()) {
    case Vendor::host: break;
    case Vendor::cuda: ask_cuda(driver, ptr, answers); break;
    case Vendor::hsa: ask_hsa(driver, ptr, answers); break;
    case Vendor::ze: ask_ze(driver, driver.context(device), ptr, answers); break;
    default: ask_hip(driver, ptr, answers);
  }
  return answers;
}

}  // namespace ptrkind::cli
