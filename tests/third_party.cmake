# Finds the headers and binaries that other people wrote, and builds test programs with them.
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

# Runs cases with the folder of a real library first on the library path.
function(add_cases_on library program prefix filter needs)
  if(library)
    cmake_path(GET library PARENT_PATH folder)
    add_cases(${program} ${prefix} ${filter} LD_LIBRARY_PATH=${folder})
  else()
    ptrkind_skip_test(${prefix} "${needs}")
  endif()
endfunction()
