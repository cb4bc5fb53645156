# The vendors' own libraries on a machine with no GPU.
add_program(real_runtime_test real_runtime_test.cpp)
target_include_directories(real_runtime_test PRIVATE ${PROJECT_SOURCE_DIR}/src/core)
target_compile_definitions(real_runtime_test PRIVATE BACKENDS_DIR="${PROJECT_SOURCE_DIR}/backends")
add_cases_on("${PTRKIND_REAL_CUDA_DRIVER}" real_runtime_test cuda_driver RealCuda.*
  "NVIDIA's libcuda in PTRKIND_DEPS_DIR")
add_cases_on("${PTRKIND_REAL_CUDA_STUB}" real_runtime_test cuda_stub CudaStub.*
  "the CUDA Toolkit")
add_cases_on("${PTRKIND_REAL_HIP5_RUNTIME}" real_runtime_test hip5 RealHip.*
  libamdhip64-dev)
add_cases_on("${PTRKIND_REAL_HIP6_RUNTIME}" real_runtime_test hip6 RealHip.*
  "HIP 6.3 in PTRKIND_DEPS_DIR")
