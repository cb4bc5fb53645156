ptrkind_add_test(ptrkind-pure-tests LABEL core
  SOURCES attr_test.cpp plan_test.cpp text_test.cpp
  LIBRARIES ptrkind-text-properties)
