# A driver that is installed but has no GPU, or crashes.
add_library(cli_useless_cuda MODULE useless_cuda.c)
ptrkind_configure_target(cli_useless_cuda)
set_target_properties(cli_useless_cuda PROPERTIES
  OUTPUT_NAME cuda SUFFIX .so.1 LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/useless)

# Optimising the instrumented command takes longer than all of its runs.
if(CMAKE_CXX_FLAGS_DEBUG MATCHES -fsanitize)
  target_compile_options(ptrkind-cli PRIVATE ${PTRKIND_TEST_FLAGS})
endif()

ptrkind_add_test(cli_test
  SOURCES command_test.cpp text_test.cpp vendor_numbers_check.cpp
          ${PROJECT_SOURCE_DIR}/src/cli/json.cpp ${PROJECT_SOURCE_DIR}/src/cli/table.cpp
  LIBRARIES ptrkind::testing)
add_dependencies(cli_test ptrkind-cli cli_useless_cuda)
target_include_directories(cli_test PRIVATE ${PROJECT_SOURCE_DIR}/src)
if(PTRKIND_CUDA_HEADER_DIR)
  target_include_directories(cli_test SYSTEM PRIVATE ${PTRKIND_CUDA_HEADER_DIR})
endif()
target_compile_definitions(cli_test PRIVATE __HIP_PLATFORM_AMD__
  COMMAND_PATH="$<TARGET_FILE:ptrkind-cli>" PROJECT_VERSION="${PROJECT_VERSION}"
  USELESS_DRIVER_DIR="$<TARGET_FILE_DIR:cli_useless_cuda>")

add_test(NAME cli_json COMMAND ${CMAKE_COMMAND} -DPTRKIND=$<TARGET_FILE:ptrkind-cli>
         -DEMULATORS=${PTRKIND_EMULATOR_DIR} -P ${CMAKE_CURRENT_SOURCE_DIR}/json_test.cmake)
