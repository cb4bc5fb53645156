# The emulated libcuda against the answers that were recorded on an H100.
if(CMAKE_CROSSCOMPILING OR NOT PTRKIND_TEST_EXTERNAL)
  return()
endif()

function(compare_with_h100 name)
  set(here ${CMAKE_CURRENT_SOURCE_DIR})
  add_test(NAME h100_${name}
    COMMAND ${here}/compare.sh ${here}/${name}.txt ${here}/${name}-differences.txt ${ARGN})
  set_tests_properties(h100_${name} PROPERTIES TIMEOUT 60 LABELS external
    ENVIRONMENT LD_LIBRARY_PATH=${PTRKIND_EMULATOR_DIR})
endfunction()

compare_with_h100(selftest $<TARGET_FILE:ptrkind-cli> internal-answers --vendor cuda)

if(PTRKIND_REAL_CUDA)
  file(STRINGS ${PTRKIND_REAL_CUDA}/cuda.h is_cuda_13 REGEX "define CUDA_VERSION 13[0-9]+$")
endif()
if(NOT is_cuda_13 OR NOT PTRKIND_REAL_CUDA_STUB)
  ptrkind_skip_test(h100_transcript "the CUDA Toolkit 13")
  return()
endif()

# With no LD_LIBRARY_PATH it runs on the installed driver, to record another GPU.
add_executable(cuda_transcript probes.cpp streams.cpp transcript.cpp)
ptrkind_configure_target(cuda_transcript)
ptrkind_compile_as_one(cuda_transcript)
target_include_directories(cuda_transcript SYSTEM PRIVATE ${PTRKIND_REAL_CUDA})
target_link_libraries(cuda_transcript PRIVATE ${PTRKIND_REAL_CUDA_STUB} Threads::Threads)
set_target_properties(cuda_transcript PROPERTIES SKIP_BUILD_RPATH ON)
add_dependencies(cuda_transcript ptrkind-emulators)
compare_with_h100(transcript $<TARGET_FILE:cuda_transcript>)
