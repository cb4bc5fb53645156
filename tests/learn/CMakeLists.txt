ptrkind_add_test(learn_test LABEL core LIBRARIES query_support SOURCES explain_test.cpp source_test.cpp)

add_executable(learn_soak soak.cpp)
ptrkind_configure_target(learn_soak)
target_link_libraries(learn_soak PRIVATE ptrkind::testing)
add_test(NAME LearningSoak.GivesNoStaleAnswer COMMAND learn_soak 2000000)

if(NOT PTRKIND_TEST_EXTERNAL)
  return()
elseif(PTRKIND_REAL_UCP)
  set(peers ${PTRKIND_DEPS_DIR}/peers)
  ptrkind_add_test(ucm_test LABEL external SOURCES ucm_test.cpp ucm_unwatch.c
    LIBRARIES query_support -Wl,--no-as-needed ${peers}/lib/libucs.so ${peers}/lib/libucm.so
              ${CMAKE_DL_LIBS})
  target_include_directories(ucm_test SYSTEM PRIVATE ${peers}/include)
  target_compile_definitions(ucm_test PRIVATE _GNU_SOURCE)
else()
  ptrkind_skip_test(ucm_test "UCX 1.22 in PTRKIND_DEPS_DIR")
endif()
