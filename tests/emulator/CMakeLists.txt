ptrkind_add_test(emulator_test LIBRARIES ptrkind::testing LABEL core
  SOURCES emulator_test.cpp level_zero_test.cpp stream_test.cpp)
