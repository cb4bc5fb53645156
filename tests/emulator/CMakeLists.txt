ptrkind_add_test(emulator_test SOURCES emulator_test.cpp LIBRARIES ptrkind::testing LABEL core)
