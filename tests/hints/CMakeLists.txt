# With the emulators on the path, an explicit hint loads them and never a real driver.
ptrkind_add_test(ptrkind-hint-tests LABEL core
  SOURCES assertion_test.cpp hint_test.cpp
  LIBRARIES ptrkind::testing
  ENVIRONMENT LD_LIBRARY_PATH=${PTRKIND_EMULATOR_DIR})

# The loader reads its path only at the start of a process.
add_executable(resolve-cuda resolve_cuda.c)
ptrkind_configure_target(resolve-cuda)
target_link_libraries(resolve-cuda PRIVATE ptrkind::ptrkind)
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/broken/libcuda.so.1 "not a library")

add_test(NAME HintResolve.ADriverThatIsNotInstalledIsUnavailable COMMAND resolve-cuda)
set_tests_properties(HintResolve.ADriverThatIsNotInstalledIsUnavailable PROPERTIES
  PASS_REGULAR_EXPRESSION "^PTRKIND_ERROR_UNAVAILABLE" SKIP_REGULAR_EXPRESSION "needs a machine")
add_test(NAME HintResolve.ADriverThatWillNotLoadIsUndetermined COMMAND resolve-cuda)
set_tests_properties(HintResolve.ADriverThatWillNotLoadIsUndetermined PROPERTIES
  PASS_REGULAR_EXPRESSION "^PTRKIND_ERROR_UNDETERMINED"
  ENVIRONMENT LD_LIBRARY_PATH=${CMAKE_CURRENT_BINARY_DIR}/broken)
