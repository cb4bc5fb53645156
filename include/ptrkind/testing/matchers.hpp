// GoogleMock matchers and printers. Each matcher takes a pointer, a Buffer or a ptrkind_attr:
//   EXPECT_THAT(ptr, IsDevice(PTRKIND_BACKEND_CUDA, 1));
#ifndef PTRKIND_TESTING_MATCHERS_HPP
#define PTRKIND_TESTING_MATCHERS_HPP

#include <gmock/gmock.h>

#include <algorithm>
#include <functional>
#include <ostream>
#include <string>
#include <utility>

#include <ptrkind/ptrkind.h>
#include <ptrkind/testing/buffer.hpp>
#include <ptrkind/testing/process.hpp>

// The C types are global, so their printers must be.
inline void PrintTo(ptrkind_status value, std::ostream *os) { *os << ptrkind_status_name(value); }
inline void PrintTo(ptrkind_kind value, std::ostream *os) { *os << ptrkind_kind_name(value); }
inline void PrintTo(ptrkind_domain value, std::ostream *os) { *os << ptrkind_domain_name(value); }
inline void PrintTo(ptrkind_backend value, std::ostream *os) { *os << ptrkind_backend_name(value); }
inline void PrintTo(ptrkind_origin value, std::ostream *os) { *os << ptrkind_origin_name(value); }
inline void PrintTo(ptrkind_state value, std::ostream *os) { *os << ptrkind_state_name(value); }
inline void PrintTo(const ptrkind_attr &value, std::ostream *os) {
  *os << ptrkind::testing::describe(value);
}

namespace ptrkind::testing {

inline void PrintTo(Vendor value, std::ostream *os) { *os << name_of(value); }
inline void PrintTo(Memory value, std::ostream *os) { *os << name_of(value); }
inline void PrintTo(MemoryCase value, std::ostream *os) { *os << name_of(value); }
inline void PrintTo(const Buffer &value, std::ostream *os) {
  *os << name_of(value.memory_case()) << " buffer of " << value.size() << " bytes at "
      << value.data();
}

inline void PrintTo(const ProcessResult &value, std::ostream *os) {
  *os << "exit status " << value.exit_code << " after\n" << value.out << value.err;
}

class AttrMatcher {
 public:
  using is_gtest_matcher = void;

  AttrMatcher(std::string description, std::function<bool(ptrkind_attr)> accepts)
      : description_(std::move(description)), accepts_(std::move(accepts)) {}

  bool MatchAndExplain(ptrkind_attr attr, std::ostream * /*os*/) const { return accepts_(attr); }

  bool MatchAndExplain(const void *ptr, std::ostream *os) const {
    ptrkind_attr attr;
    const ptrkind_status status = ptrkind_query_attr(ptr, &attr);
    if (os != nullptr) {
      *os << "which is " << describe(attr);
      if (status != PTRKIND_OK) *os << ", because " << ptrkind_status_text(status);
    }
    return accepts_(attr);
  }

  bool MatchAndExplain(const Buffer &buffer, std::ostream *os) const {
    return MatchAndExplain(buffer.data(), os);
  }

  void DescribeTo(std::ostream *os) const { *os << "is " << description_; }
  void DescribeNegationTo(std::ostream *os) const { *os << "is not " << description_; }

 private:
  std::string description_;
  std::function<bool(ptrkind_attr)> accepts_;
};

inline AttrMatcher IsHost() { return {"in the host domain", ptrkind_attr_is_host}; }
inline AttrMatcher IsDevice() { return {"device memory", ptrkind_attr_is_device}; }
inline AttrMatcher IsCpuAccessible() { return {"CPU-accessible", ptrkind_attr_is_cpu_accessible}; }

inline AttrMatcher IsDevice(ptrkind_backend backend, int device) {
  return {describe(ptrkind_attr_make(PTRKIND_KIND_DEVICE, backend, device)),
          [=](ptrkind_attr attr) {
            return ptrkind_attr_is_device(attr) && attr.backend == backend && attr.device == device;
          }};
}

inline AttrMatcher HasKind(ptrkind_kind kind) {
  return {std::string("of kind ") + ptrkind_kind_name(kind),
          [=](ptrkind_attr attr) { return attr.kind == kind; }};
}

// The answer agrees with how `buffer` was allocated. The buffer must outlive the matcher.
inline AttrMatcher IsClassifiedLike(const Buffer &buffer) {
  return {describe(buffer.truth().attr),
          [&buffer](ptrkind_attr attr) { return buffer.mismatch(attr).empty(); }};
}

// Takes a Buffer, and names the first byte that differs from pattern(size, seed).
MATCHER_P(HoldsPattern, seed,
          std::string(negation ? "does not hold" : "holds") + " pattern " + std::to_string(seed)) {
  const auto actual = arg.read();
  const auto expected = pattern(actual.size(), static_cast<unsigned>(seed));
  const auto [got, wanted] = std::mismatch(actual.begin(), actual.end(), expected.begin());
  if (got == actual.end()) return true;
  *result_listener << "whose byte " << got - actual.begin() << " is " << +*got << ", not "
                   << +*wanted;
  return false;
}

}  // namespace ptrkind::testing

#endif
