# With the emulators on the path, an explicit hint loads them and never a real driver.
ptrkind_add_test(ptrkind-hint-tests LABEL core
  SOURCES assertion_test.cpp hint_test.cpp
  LIBRARIES ptrkind::testing
  ENVIRONMENT LD_LIBRARY_PATH=${PTRKIND_EMULATOR_DIR})
