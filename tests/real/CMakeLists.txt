# ptrkind and the emulators against headers and binaries that other people wrote.
if(CMAKE_CROSSCOMPILING OR NOT PTRKIND_TEST_EXTERNAL)
  return()  # They are the build machine's, and not instrumented.
endif()

set(deps ${PTRKIND_DEPS_DIR})
set(only_there NO_DEFAULT_PATH)
find_path(PTRKIND_REAL_CUDA cuda.h HINTS ENV CUDA_PATH PATHS /usr/local/cuda PATH_SUFFIXES include)
find_path(PTRKIND_REAL_CUDA12 cuda.h ${only_there}
  PATHS ${deps}/cuda12/targets/${CMAKE_SYSTEM_PROCESSOR}-linux/include)
find_path(PTRKIND_REAL_HIP hip/hip_runtime_api.h)
find_path(PTRKIND_REAL_HSA hsa/hsa_ext_amd.h)
find_path(PTRKIND_REAL_HSA6 hsa/hsa_ext_amd.h PATHS ${deps}/rocm-6.3/include ${only_there})
find_path(PTRKIND_REAL_ZE ze_ddi.h PATH_SUFFIXES level_zero)
# No package that CI can install has these two, so they are checked where a user has them.
find_path(PTRKIND_USER_ROCM hip/hip_runtime_api.h ${only_there}
  PATHS ENV ROCM_PATH /opt/rocm PATH_SUFFIXES include DOC "The headers of ROCm 6 or later")
set(PTRKIND_USER_ZE "" CACHE PATH "The folder of a recent ze_ddi.h")

find_file(PTRKIND_REAL_CUDA_STUB libcuda.so ${only_there}
  PATHS ${PTRKIND_REAL_CUDA}/.. PATH_SUFFIXES lib64/stubs lib/stubs)
find_file(PTRKIND_REAL_CUDA_DRIVER libcuda.so.1 PATHS ${deps}/libcuda/cuda-compat ${only_there})
find_library(PTRKIND_REAL_HIP5_RUNTIME libamdhip64.so.5)
find_file(PTRKIND_REAL_HIP6_RUNTIME libamdhip64.so.6 PATHS ${deps}/rocm-6.3/lib ${only_there})
find_library(PTRKIND_REAL_ZE_LOADER libze_loader.so.1)
find_file(PTRKIND_REAL_ZE_CURRENT_LOADER libze_loader.so.1 PATHS ${deps}/ze/lib ${only_there})
find_library(PTRKIND_REAL_UCP ucp PATHS ${deps}/peers/lib ${only_there})
find_library(PTRKIND_REAL_OPEN_MPI mpi PATHS ${deps}/ompi/lib ${only_there})

function(use_headers target folder)
  target_include_directories(${target} SYSTEM PRIVATE ${folder})
  target_compile_definitions(${target} PRIVATE __HIP_PLATFORM_AMD__)
endfunction()

# check_abi(<name> <source in abi/> <include folder> <what it needs>). To compile is to pass.
function(check_abi name source folder needs)
  if(NOT folder)
    ptrkind_skip_test(abi_${name} "${needs}")
    return()
  endif()
  add_library(abi_${name} OBJECT abi/${source}.cpp)
  ptrkind_configure_target(abi_${name})
  use_headers(abi_${name} ${folder})
  foreach(own include src src/core backends tests)
    target_include_directories(abi_${name} PRIVATE ${PROJECT_SOURCE_DIR}/${own})
  endforeach()
  if(source STREQUAL "hsa")
    file(STRINGS ${folder}/hsa/hsa_ext_amd.h has_type REGEX HSA_EXT_POINTER_TYPE_HSA_VMEM)
    if(has_type)
      target_compile_definitions(abi_${name} PRIVATE HEADER_HAS_VIRTUAL_POINTER_TYPES)
    endif()
  endif()
endfunction()

check_abi(cuda cuda "${PTRKIND_REAL_CUDA}" "the CUDA Toolkit")
check_abi(cuda12 cuda "${PTRKIND_REAL_CUDA12}" "CUDA 12's headers in PTRKIND_DEPS_DIR")
check_abi(hip hip "${PTRKIND_REAL_HIP}" libamdhip64-dev)
check_abi(hsa hsa "${PTRKIND_REAL_HSA}" libhsa-runtime-dev)
check_abi(hsa6 hsa "${PTRKIND_REAL_HSA6}" "ROCm 6.3 in PTRKIND_DEPS_DIR")
check_abi(ze ze "${PTRKIND_REAL_ZE}" libze-dev)
if(PTRKIND_USER_ROCM)
  check_abi(user_hip hip ${PTRKIND_USER_ROCM} "")
  if(EXISTS ${PTRKIND_USER_ROCM}/hsa/hsa_ext_amd.h)
    check_abi(user_hsa hsa ${PTRKIND_USER_ROCM} "")
  endif()
endif()
if(PTRKIND_USER_ZE)
  check_abi(user_ze ze ${PTRKIND_USER_ZE} "")
endif()

function(add_program name source)
  add_executable(${name} ${source})
  ptrkind_configure_target(${name})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${name} PRIVATE ptrkind::testing GTest::gtest_main ${CMAKE_DL_LIBS} ${ARGN})
  ptrkind_use_precompiled_gmock(${name})
  add_dependencies(${name} ptrkind-emulators)
endfunction()

# add_cases(<program> <prefix> <filter> <VAR=value>): one program runs on several libraries.
function(add_cases program prefix filter environment)
  gtest_discover_tests(${program} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
    TEST_PREFIX ${prefix}. TEST_FILTER "${filter}"
    PROPERTIES TIMEOUT 300 LABELS external ENVIRONMENT "${environment}")
endfunction()

# Applications that are linked to the emulators as they would be to the drivers.
set(on_emulators LD_LIBRARY_PATH=${PTRKIND_EMULATOR_DIR})
foreach(sdk CUDA CUDA12)
  string(TOLOWER ${sdk} name)
  if(PTRKIND_REAL_${sdk})
    add_program(${name}_application_test cuda_application_test.cpp ptrkind-emulated-cuda)
    use_headers(${name}_application_test ${PTRKIND_REAL_${sdk}})
    add_cases(${name}_application_test ${name} * ${on_emulators})
  endif()
endforeach()

if(PTRKIND_REAL_HIP AND PTRKIND_REAL_HSA)
  file(STRINGS ${PTRKIND_REAL_HIP}/hip/hip_version.h major REGEX "define HIP_VERSION_MAJOR [567]$")
  string(REGEX MATCH "[567]$" major "${major}")
  if(major)
    add_program(rocm_application_test rocm_application_test.cpp
      ptrkind-emulated-hip${major} ptrkind-emulated-hsa)
    use_headers(rocm_application_test "${PTRKIND_REAL_HIP};${PTRKIND_REAL_HSA}")
    add_cases(rocm_application_test rocm * ${on_emulators})
  else()
    ptrkind_skip_test(rocm_application_test "the headers of HIP 5, 6 or 7")
  endif()
endif()

# Runs cases with the folder of a real library first on the library path.
function(add_cases_on library program prefix filter needs)
  if(library)
    cmake_path(GET library PARENT_PATH folder)
    add_cases(${program} ${prefix} ${filter} LD_LIBRARY_PATH=${folder})
  else()
    ptrkind_skip_test(${prefix} "${needs}")
  endif()
endfunction()

if(PTRKIND_REAL_ZE)
  add_library(ze_test_npu MODULE npu_driver.cpp)
  ptrkind_configure_target(ze_test_npu)
  use_headers(ze_test_npu ${PTRKIND_REAL_ZE})
  add_program(ze_loader_test ze_loader_test.cpp ptrkind::transfer)
  use_headers(ze_loader_test ${PTRKIND_REAL_ZE})
  target_compile_definitions(ze_loader_test PRIVATE NPU_DRIVER="$<TARGET_FILE:ze_test_npu>")
  add_dependencies(ze_loader_test ze_test_npu)
  add_cases(ze_loader_test ze_emulated Loader.* ${on_emulators})
  add_cases_on("${PTRKIND_REAL_ZE_LOADER}" ze_loader_test ze_system -CurrentLoader.* libze-dev)
  add_cases_on("${PTRKIND_REAL_ZE_CURRENT_LOADER}" ze_loader_test ze_current *
    "level-zero 1.33 in PTRKIND_DEPS_DIR")
endif()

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

if(PTRKIND_REAL_UCP)
  add_library(nvml_stand_in SHARED nvml_stand_in.c)
  ptrkind_configure_target(nvml_stand_in)
  set_target_properties(nvml_stand_in PROPERTIES OUTPUT_NAME nvidia-ml SOVERSION 1)
  add_program(ucx_agreement_test ucx_test.cpp ${PTRKIND_REAL_UCP} ${deps}/peers/lib/libucs.so)
  use_headers(ucx_agreement_test ${deps}/peers/include)
  target_compile_definitions(ucx_agreement_test PRIVATE
    NVML_STAND_IN="$<TARGET_FILE:nvml_stand_in>")
  add_dependencies(ucx_agreement_test nvml_stand_in)
  add_cases(ucx_agreement_test peers * UCX_MODULES=cuda)
else()
  ptrkind_skip_test(ucx_agreement_test "UCX 1.22 in PTRKIND_DEPS_DIR")
endif()

if(PTRKIND_REAL_OPEN_MPI)
  add_program(open_mpi_agreement_test open_mpi_test.cpp ${PTRKIND_REAL_OPEN_MPI})
  use_headers(open_mpi_agreement_test ${deps}/ompi/include)
  add_cases(open_mpi_agreement_test peers * OMPI_MCA_opal_cuda_support=1)
else()
  ptrkind_skip_test(open_mpi_agreement_test "Open MPI 5 in PTRKIND_DEPS_DIR")
endif()
