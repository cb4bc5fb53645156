// One attr for each row of the table of meanings, and for each way to depart from it.
#pragma once

#include <ptrkind/ptrkind.hpp>

namespace samples {

using ptrkind::attr;
using ptrkind::backend;
using ptrkind::flag;
using ptrkind::kind;

constexpr attr kPlain{kind::host};
constexpr attr kCudaPinned{kind::pinned, backend::cuda, 0};
constexpr attr kCudaManaged{kind::managed, backend::cuda, 0};
constexpr attr kCudaDevice{kind::device, backend::cuda, 0};
constexpr attr kCudaDevice1{kind::device, backend::cuda, 1};
constexpr attr kCudaDenied{kind::pinned, backend::cuda, 0, flag::cpu_denied};
constexpr attr kHipPinned{kind::pinned, backend::hip, 0};
constexpr attr kHipManaged{kind::managed, backend::hip, 0};
constexpr attr kHipDevice{kind::device, backend::hip, 0};
constexpr attr kApuDevice{kind::device, backend::hip, 0, flag::cpu_mapped};
constexpr attr kZeHost{kind::pinned, backend::ze};
constexpr attr kZeShared{kind::managed, backend::ze, 0};
constexpr attr kZeDevice{kind::device, backend::ze, 0};
constexpr attr kHintedDevice{kind::device, backend::cuda, -1, flag::hinted};
constexpr attr kHintedManaged{kind::managed, backend::cuda, -1, flag::hinted};
constexpr attr kDeclaredPinned{kind::pinned, backend::host, -1, flag::declared};
constexpr attr kOtherDevice{kind::device, backend::other, 0, flag::declared};
constexpr attr kFailed{kind::unknown, backend::cuda};
constexpr attr kInvalid{kind{9}, backend::cuda, 0};

}  // namespace samples
