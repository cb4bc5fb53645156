# Programs that know nothing of ptrkind. They are built with the vendors' headers and linked to the
# vendors' libraries, and meet the emulators only through LD_LIBRARY_PATH.
if(CMAKE_CROSSCOMPILING OR NOT PTRKIND_TEST_EXTERNAL)
  return()
endif()

find_program(PTRKIND_NVCC nvcc HINTS ENV CUDA_PATH PATHS /usr/local/cuda PATH_SUFFIXES bin)
find_program(PTRKIND_HIPCC hipcc)
find_library(PTRKIND_REAL_CUDART cudart NO_DEFAULT_PATH
  PATHS ${PTRKIND_REAL_CUDA}/.. PATH_SUFFIXES lib64 lib)
set(on_emulators LD_LIBRARY_PATH=${PTRKIND_EMULATOR_DIR})

# Read from the sources, since some of the programs cannot start without the emulators.
function(add_program_cases program prefix environment)
  gtest_add_tests(TARGET ${program} TEST_PREFIX ${prefix}. TEST_LIST cases)
  set_tests_properties(${cases} PROPERTIES TIMEOUT 60 LABELS external ENVIRONMENT ${environment}
    FAIL_REGULAR_EXPRESSION "no version information")
endfunction()

# add_program(<name> <sources> <include folders> <libraries> <what it needs> [<definition>...])
function(add_program name sources headers libraries needs)
  if("${headers};${libraries}" MATCHES NOTFOUND)
    ptrkind_skip_test(${name} "${needs}")
    return()
  endif()
  add_executable(${name} ${sources})
  ptrkind_configure_target(${name})
  target_include_directories(${name} SYSTEM PRIVATE ${headers})
  target_compile_definitions(${name} PRIVATE __HIP_PLATFORM_AMD__ ${ARGN})
  target_link_libraries(${name} PRIVATE ${libraries} GTest::gmock_main)
  ptrkind_use_precompiled_gmock(${name})
  add_dependencies(${name} ptrkind-emulators)
  add_program_cases(${name} ${name} ${on_emulators})
endfunction()

add_program(cudart_program "runtime_api.cpp;cuda_only.cpp" ${PTRKIND_REAL_CUDA}
  "${PTRKIND_REAL_CUDART};${PTRKIND_REAL_CUDA_STUB}" "the CUDA Toolkit" USES_CUDA)
add_program(hip_program runtime_api.cpp ${PTRKIND_REAL_HIP} ${PTRKIND_REAL_HIP5_RUNTIME}
  libamdhip64-dev)
find_path(PTRKIND_DRM_HEADERS drm.h PATH_SUFFIXES libdrm drm)
add_program(ze_program "level_zero.cpp;render_node.cpp" "${PTRKIND_REAL_ZE};${PTRKIND_DRM_HEADERS}"
  ${PTRKIND_REAL_ZE_LOADER} "libze-dev and libdrm-dev")
if(TARGET ze_program)
  # Its table of imports is read-only, as in most distributions' builds.
  target_link_options(ze_program PRIVATE LINKER:-z,now LINKER:-z,relro)
  add_program_cases(ze_program ze_program.real_loader
    ZE_ENABLE_ALT_DRIVERS=${PTRKIND_EMULATOR_DIR}/libze_emulated_gpu.so.1)
endif()

# CUDA 12's package has no library, and lacks a header that CUDA 13 has.
add_program(cudart12_program "runtime_api.cpp;cuda_only.cpp"
  "${PTRKIND_REAL_CUDA12};${PTRKIND_REAL_CUDA}" "ptrkind-emulated-cudart12;ptrkind-emulated-cuda"
  "the headers of CUDA 12 and 13" USES_CUDA CUDA_API_PER_THREAD_DEFAULT_STREAM)

add_program(ucx_hooks_program ucx_hooks.cpp "${PTRKIND_REAL_CUDA};${PTRKIND_DEPS_DIR}/peers/include"
  "${PTRKIND_REAL_UCP};${PTRKIND_REAL_CUDART};${PTRKIND_REAL_CUDA_STUB}"
  "the CUDA Toolkit, and UCX 1.22 in PTRKIND_DEPS_DIR")
if(TARGET ucx_hooks_program)
  target_link_directories(ucx_hooks_program PRIVATE ${PTRKIND_DEPS_DIR}/peers/lib)
  target_link_libraries(ucx_hooks_program PRIVATE ucs ucm)
  target_link_options(ucx_hooks_program PRIVATE LINKER:--no-as-needed)
endif()

# add_compiled(<name> <compiler> <what it needs> <its output> <option>...). The compiler runs as
# part of the test, so that an ordinary build does not wait for them.
function(add_compiled name compiler needs output)
  if(NOT compiler)
    ptrkind_skip_test(${name} "${needs}")
    return()
  endif()
  add_test(NAME ${name}.build COMMAND ${compiler} ${ARGN} ${CMAKE_CURRENT_SOURCE_DIR}/kernel.cu -o ${name})
  add_test(NAME ${name} COMMAND ${CMAKE_CURRENT_BINARY_DIR}/${name})
  set_tests_properties(${name}.build PROPERTIES FIXTURES_SETUP ${name} LABELS external)
  set_tests_properties(${name} PROPERTIES FIXTURES_REQUIRED ${name} LABELS external
    ENVIRONMENT ${on_emulators} PASS_REGULAR_EXPRESSION "${output}")
endfunction()

set(one_message "^ptrkind emulator: cannot launch twice[(]int[*][)]: [^\n]*\nas expected\n$")
add_compiled(nvcc_program ${PTRKIND_NVCC} "the CUDA Toolkit" "${one_message}" -cudart shared)
add_compiled(nvcc_static_program ${PTRKIND_NVCC} "the CUDA Toolkit" "nvcc -cudart shared")
add_compiled(hipcc_program ${PTRKIND_HIPCC} hipcc "${one_message}" --offload-arch=gfx90a)
