ptrkind_add_test(track-test SOURCES declared_test.cpp driver_test.cpp model_test.cpp
                 LIBRARIES ptrkind::testing LABEL core)
ptrkind_add_test(track-stress-test SOURCES concurrency_test.cpp resources_test.cpp
                 LIBRARIES ptrkind::testing)
