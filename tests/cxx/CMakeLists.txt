# The C++ API promises to work in these dialects too.
add_library(ptrkind-cxx-dialect OBJECT dialect.cpp)
ptrkind_configure_target(ptrkind-cxx-dialect)
set_target_properties(ptrkind-cxx-dialect PROPERTIES CXX_STANDARD 20)
target_compile_options(ptrkind-cxx-dialect PRIVATE -fno-exceptions -fno-rtti -Wold-style-cast)
target_link_libraries(ptrkind-cxx-dialect PRIVATE ptrkind::ptrkind)

ptrkind_add_test(ptrkind-cxx-tests LABEL core
  SOURCES api_test.cpp ownership_test.cpp
  LIBRARIES ptrkind::testing)
