function(add_test_library name source)
  add_library(${name} SHARED ${source})
  ptrkind_configure_target(${name})
endfunction()

add_test_library(plain_plugin plugin.c)
add_test_library(cuda_plugin plugin.c)
target_link_options(cuda_plugin PRIVATE LINKER:--no-as-needed)
target_link_libraries(cuda_plugin PRIVATE ptrkind-emulated-cuda)

# A second namespace cannot hold a second sanitizer runtime.
add_test_library(bare_cuda bare_library.c)
target_compile_options(bare_cuda PRIVATE -fno-sanitize=all -fno-profile-arcs)
target_link_options(bare_cuda PRIVATE -fno-sanitize=all)
set_target_properties(bare_cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/bare)

add_library(watched_allocator OBJECT allocator.cpp)
ptrkind_configure_target(watched_allocator)
target_include_directories(watched_allocator PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_compile_options(watched_allocator PRIVATE -fno-sanitize=all -fno-builtin)
target_compile_definitions(watched_allocator PRIVATE
  PTRKIND_TEST_SHARED=$<BOOL:${BUILD_SHARED_LIBS}>)

ptrkind_add_test(process_test LIBRARIES query_support watched_allocator
  SOURCES address_space_test.cpp environment_test.cpp fork_test.cpp loader_test.cpp warm_test.cpp)
set_target_properties(process_test PROPERTIES ENABLE_EXPORTS ON)
add_dependencies(process_test plain_plugin cuda_plugin bare_cuda)
target_compile_definitions(process_test PRIVATE
  PLUGIN="$<TARGET_FILE:plain_plugin>" CUDA_PLUGIN="$<TARGET_FILE:cuda_plugin>"
  BARE_CUDA="$<TARGET_FILE:bare_cuda>")
# Coverage counters lie in the library's data, and a static library's data lies among ours.
if(BUILD_SHARED_LIBS AND NOT CMAKE_CXX_FLAGS_DEBUG MATCHES --coverage)
  target_compile_definitions(process_test PRIVATE PTRKIND_TEST_LIBRARY_DATA_IS_APART)
endif()

add_executable(lifetime_test lifetime_test.cpp)
ptrkind_configure_target(lifetime_test)
target_link_libraries(lifetime_test PRIVATE ptrkind::testing)
add_test(NAME Lifetime.QueriesWorkInStaticConstructorsAndExitHandlers COMMAND lifetime_test)

# The core without its GPU backends, linked into the program, where it comes before libptrkind.
get_target_property(core_sources ptrkind SOURCES)
list(FILTER core_sources EXCLUDE REGEX "backends/(cuda|hip|ze)/")
list(TRANSFORM core_sources PREPEND ${PROJECT_SOURCE_DIR}/src/ REGEX "^[^/]")
ptrkind_add_test(not_built_test LIBRARIES query_support SOURCES not_built_test.cpp ${core_sources})
target_include_directories(not_built_test PRIVATE $<TARGET_PROPERTY:ptrkind,INCLUDE_DIRECTORIES>)
target_compile_definitions(not_built_test PRIVATE
  PTRKIND_WITH_CUDA=0 PTRKIND_WITH_HIP=0 PTRKIND_WITH_ZE=0)
target_link_options(not_built_test PRIVATE LINKER:--as-needed)
