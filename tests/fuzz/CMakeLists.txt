add_library(ptrkind-text-properties STATIC hint_properties.cpp mpi_kinds_properties.cpp)
ptrkind_configure_target(ptrkind-text-properties)
target_include_directories(ptrkind-text-properties
  PUBLIC ${PROJECT_SOURCE_DIR}/tests PRIVATE ${PROJECT_SOURCE_DIR}/include)

if(NOT CMAKE_CXX_COMPILER_ID MATCHES Clang)
  return()
endif()

# Built only by name. The parsers are inline, so a fuzzer links no library of ours.
function(ptrkind_add_fuzzer name check source)
  set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
  add_executable(${name} EXCLUDE_FROM_ALL fuzzer.cpp ${source})
  ptrkind_configure_target(${name})
  target_include_directories(${name} PRIVATE
    ${PROJECT_SOURCE_DIR}/tests ${PROJECT_SOURCE_DIR}/include)
  target_compile_definitions(${name} PRIVATE PTRKIND_FUZZ_CHECK=${check})
  target_compile_options(${name} PRIVATE ${sanitizers} -g)
  target_link_options(${name} PRIVATE ${sanitizers})
endfunction()

ptrkind_add_fuzzer(fuzz-mpi-kinds check_mpi_kinds mpi_kinds_properties.cpp)
ptrkind_add_fuzzer(fuzz-hint check_hint_message hint_properties.cpp)
