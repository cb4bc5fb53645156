# The stand-ins for AMD's and Intel's kernel drivers, and the tests on the real runtimes above them.
set(PTRKIND_TEST_STACKS "" CACHE STRING "The stacks of tests/stacks/stacks.sh to run the tests on")
if(CMAKE_CROSSCOMPILING OR NOT PTRKIND_TEST_EXTERNAL OR NOT CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  return()
endif()

find_path(PTRKIND_KERNEL_HEADERS drm/xe_drm.h
  HINTS ${PTRKIND_DEPS_DIR}/kernel-headers/x86_64-conda-linux-gnu/sysroot/usr/include)
find_path(PTRKIND_LIBDRM_HEADERS amdgpu.h PATH_SUFFIXES libdrm)
if(NOT PTRKIND_KERNEL_HEADERS OR NOT PTRKIND_LIBDRM_HEADERS)
  ptrkind_skip_test(stand_ins "the headers of Linux 6.8 and libdrm; tests/stacks/check installs them")
  return()
endif()

function(add_stand_in kernel)
  list(TRANSFORM ARGN PREPEND ${kernel}/)
  add_library(${kernel}_stand_in MODULE stand_in.c ${ARGN})
  ptrkind_configure_target(${kernel}_stand_in)
  set_target_properties(${kernel}_stand_in PROPERTIES C_STANDARD 11 C_VISIBILITY_PRESET hidden)
  target_compile_definitions(${kernel}_stand_in PRIVATE _GNU_SOURCE)
  target_include_directories(${kernel}_stand_in PRIVATE .)
  target_include_directories(${kernel}_stand_in SYSTEM PRIVATE
    ${PTRKIND_KERNEL_HEADERS} ${PTRKIND_LIBDRM_HEADERS})
  target_link_libraries(${kernel}_stand_in PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
endfunction()

add_stand_in(amd buffers.c files.c kfd.c libdrm.c queues.c)
add_stand_in(intel drm.c engine.c i915.c xe.c)

# One line for each run: the stack, the machine and the vendor.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS stacks.sh)
execute_process(COMMAND bash -c [[source stacks.sh && list_runs "$@"]] bash ${PTRKIND_TEST_STACKS}
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} OUTPUT_VARIABLE runs COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "[^\n]+" runs "${runs}")
foreach(run IN LISTS runs)
  separate_arguments(run)
  list(POP_FRONT run stack machine vendor)
  set(name stack.${stack}.${machine})
  set(with ${CMAKE_CURRENT_SOURCE_DIR}/with ${PROJECT_BINARY_DIR} ${stack} ${machine})
  # Copies get a process of their own. When the stand-in fails one, HIP 6.4 and 7.2 keep their lock
  # on its host buffer, and HSA then reports that lock for whatever is mapped there next.
  set(tests ${with} $<TARGET_FILE:runtime_test> --gtest_brief=1)
  add_test(NAME ${name}.tests COMMAND ${tests} --gtest_filter=-*Transfer*.*)
  add_test(NAME ${name}.copies COMMAND ${tests} --gtest_filter=*Transfer*.*)
  add_test(NAME ${name}.selftest COMMAND ${with} $<TARGET_FILE:ptrkind-cli> selftest
    --drivers=real --vendor=${vendor} --compare)
  add_test(NAME ${name}.soak COMMAND ${with} $<TARGET_FILE:learn_soak> 300000)
  # Intel's device addresses never change sides, so there the events cannot be missed.
  if(NOT vendor STREQUAL ze)
    add_test(NAME ${name}.soak_control COMMAND ${with} $<TARGET_FILE:learn_soak> 300000 control)
    set_tests_properties(${name}.soak_control PROPERTIES TIMEOUT 300 LABELS stack)
  endif()
  set_tests_properties(${name}.selftest PROPERTIES FAIL_REGULAR_EXPRESSION " [1-9][0-9]* of [0-9]+ raw")
  set_tests_properties(${name}.tests ${name}.copies ${name}.selftest ${name}.soak
    PROPERTIES TIMEOUT 300 LABELS stack)
endforeach()

add_custom_target(stack-tests DEPENDS amd_stand_in intel_stand_in learn_soak runtime_test ptrkind-cli)
