cmake_minimum_required(VERSION 3.21)
project(ptrkind VERSION 1.1.0 LANGUAGES C CXX
        DESCRIPTION "Tells host, pinned, managed and device memory apart")

option(BUILD_SHARED_LIBS "Build shared libraries" ${PROJECT_IS_TOP_LEVEL})
option(PTRKIND_WITH_CUDA "Build the CUDA backend" ON)
option(PTRKIND_WITH_HIP "Build the ROCm backend" ON)
option(PTRKIND_WITH_ZE "Build the Level Zero backend" ON)
option(PTRKIND_BUILD_TOOLS "Build the emulators, ptrkind::testing and the command"
       ${PROJECT_IS_TOP_LEVEL})
option(PTRKIND_BUILD_BENCHMARKS "Build the benchmarks" OFF)
option(PTRKIND_INSTALL "Generate install rules" ${PROJECT_IS_TOP_LEVEL})
option(PTRKIND_WERROR "Treat warnings as errors" OFF)

set(deps_dir "$ENV{PTRKIND_DEPS_DIR}")
if(NOT deps_dir)
  set(deps_dir "$ENV{HOME}/.cache/ptrkind/deps")
endif()
set(PTRKIND_DEPS_DIR "${deps_dir}" CACHE PATH
    "Where .ci/install put the conda-forge packages for tests and benchmarks")

if(PROJECT_IS_TOP_LEVEL)
  option(BUILD_TESTING "Build the tests" ON)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
endif()

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
include(GNUInstallDirs)
include(PtrkindTargets)
find_package(Threads REQUIRED)

add_subdirectory(src)

if(PROJECT_IS_TOP_LEVEL AND PTRKIND_BUILD_TOOLS)
  add_custom_target(run-selftest COMMAND ptrkind-cli selftest USES_TERMINAL)
  add_dependencies(run-selftest ptrkind-cli)
endif()

if(PROJECT_IS_TOP_LEVEL AND BUILD_TESTING AND PTRKIND_BUILD_TOOLS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(PTRKIND_BUILD_BENCHMARKS)
  add_subdirectory(benchmarks)
endif()
if(PTRKIND_INSTALL)
  include(PtrkindInstall)
endif()
