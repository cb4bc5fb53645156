// The structs of runtime_entry_points.inc.
#pragma once

#include "testing/emulator/core/kernels.hpp"
#include "testing/emulator/core/runtime_errors.hpp"

namespace ptrkind::emulator::cuda_like {

struct Triple {  // a position or an extent
  size_t x;
  size_t y;
  size_t z;
};

struct PitchedPointer {
  uintptr_t address;
  size_t pitch;
  size_t width;
  size_t height;
};

struct BoxSide {
  void *array;
  Triple position;
  PitchedPointer memory;

  [[nodiscard]] uintptr_t slice(size_t z) const {
    return memory.address + ((position.z + z) * memory.height + position.y) * memory.pitch +
           position.x;
  }
};

struct BoxCopy {  // cudaMemcpy3DParms
  BoxSide src;
  BoxSide dst;
  Triple extent;
  int direction;
};

}  // namespace ptrkind::emulator::cuda_like
