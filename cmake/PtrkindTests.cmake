# GoogleTest, and the functions that add tests.

find_package(GTest QUIET)
if(NOT TARGET GTest::gmock_main)
  include(FetchContent)
  set(INSTALL_GTEST OFF)
  FetchContent_Declare(googletest
    GIT_REPOSITORY https://github.com/google/googletest.git GIT_TAG v1.14.0 GIT_SHALLOW ON)
  FetchContent_MakeAvailable(googletest)
endif()
include(GoogleTest)

option(PTRKIND_REQUIRE_ALL_TESTS "Fail a test that would skip for want of a package" OFF)
set(PTRKIND_DEPS_DIR "$ENV{PTRKIND_DEPS_DIR}" CACHE PATH
    "Where .ci/install put the optional conda-forge packages")

# ptrkind_add_test(<name> SOURCES ... [LIBRARIES ...] [LABEL <label>] [ENVIRONMENT VAR=value])
# CTest gives each case a process of its own: a driver that has been loaded never goes away.
function(ptrkind_add_test name)
  cmake_parse_arguments(ARG "" "LABEL;ENVIRONMENT" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${name} ${ARG_SOURCES})
  ptrkind_configure_target(${name})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${name} PRIVATE ptrkind::ptrkind GTest::gmock_main ${ARG_LIBRARIES})
  set(properties TIMEOUT 300)
  if(ARG_LABEL)
    list(APPEND properties LABELS ${ARG_LABEL})
  endif()
  if(ARG_ENVIRONMENT)
    list(APPEND properties ENVIRONMENT ${ARG_ENVIRONMENT})
  endif()
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
                       PROPERTIES ${properties})
endfunction()

# Stands in for tests whose package is missing: skipped with the reason, or failed in CI.
function(ptrkind_skip_test name reason)
  add_test(NAME ${name} COMMAND sh -c "echo \"$0\"; exit 77" "${name} needs ${reason}")
  if(NOT PTRKIND_REQUIRE_ALL_TESTS)
    set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77)
    message(STATUS "Skipping ${name}: it needs ${reason}")
  endif()
endfunction()
