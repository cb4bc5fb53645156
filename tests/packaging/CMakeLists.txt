add_test(NAME layers
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -P ${CMAKE_CURRENT_SOURCE_DIR}/layers.cmake)

file(STRINGS ${PROJECT_SOURCE_DIR}/packaging/conda/recipe.yaml recipe_version REGEX "^  version:")
add_test(NAME conda_recipe_has_this_version COMMAND ${CMAKE_COMMAND} -E echo ${recipe_version})
set_tests_properties(conda_recipe_has_this_version PROPERTIES
  PASS_REGULAR_EXPRESSION "\"${PROJECT_VERSION}\"")

# The rest builds the project several times over, outside the checkout.
if(NOT PTRKIND_TEST_PACKAGING)
  return()
endif()

# add_case(<name> <the case whose result it needs> <script> <argument>...)
function(add_case name needs script)
  add_test(NAME packaging.${name} COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/${script} ${ARGN})
  set_tests_properties(packaging.${name} PROPERTIES
    LABELS external TIMEOUT 1200 FIXTURES_SETUP ${name} FIXTURES_REQUIRED "workspace;${needs}"
    ENVIRONMENT "PTRKIND_DEPS_DIR=${PTRKIND_DEPS_DIR}")
endfunction()

set(producer ${CMAKE_CURRENT_SOURCE_DIR}/produce.sh)
add_test(NAME packaging.make_workspace COMMAND bash ${producer} make_workspace)
add_test(NAME packaging.remove_workspace COMMAND bash ${producer} remove_workspace)
set_tests_properties(packaging.make_workspace PROPERTIES FIXTURES_SETUP workspace)
set_tests_properties(packaging.remove_workspace PROPERTIES FIXTURES_CLEANUP workspace)

add_case(shared "" produce.sh install_shared)
add_case(fourth_vendor "" produce.sh with_a_fourth_vendor)
add_case(cpack shared consume.sh cpack_archives)
add_case(shared_by_cmake shared consume.sh by_find_package shared gcc g++)
add_case(shared_by_pkg_config shared consume.sh by_pkg_config_shared)
add_case(doc_samples shared consume.sh doc_samples)
add_case(without_run_paths shared produce.sh without_run_paths)
add_case(without_an_emulator shared consume.sh selftest_without_an_emulator)
add_case(add_subdirectory shared consume.sh by_add_subdirectory)
foreach(backend CUDA HIP ZE)
  add_case(without_${backend} shared_by_cmake produce.sh without_backend ${backend})
endforeach()

# find_tool(<variable> <the cases that need it> <find_program's arguments>...)
function(find_tool variable cases)
  find_program(${variable} NAMES ${ARGN})
  if(NOT ${variable})
    ptrkind_skip_test(packaging.${cases} ${ARGV2})
  endif()
endfunction()

find_tool(PTRKIND_GIT fetch_content git)
if(PTRKIND_GIT)
  add_case(fetch_content shared consume.sh by_fetch_content)
endif()

find_tool(PTRKIND_MANDOC manual_page mandoc)
if(PTRKIND_MANDOC)
  add_case(manual_page shared consume.sh manual_page ${PTRKIND_MANDOC})
endif()

find_tool(PTRKIND_NVCC nvcc nvcc PATHS /usr/local/cuda/bin)
if(PTRKIND_NVCC)
  add_case(nvcc shared consume.sh under_nvcc ${PTRKIND_NVCC})
endif()

# The static archives come from clang, the shared libraries from g++, and each is used by the other.
find_tool(PTRKIND_CLANG clang clang-19 clang)
if(PTRKIND_CLANG)
  string(REGEX REPLACE "clang([^/]*)$" "clang++\\1" clangxx ${PTRKIND_CLANG})
  add_case(static "" produce.sh install_static ${PTRKIND_CLANG} ${clangxx})
  add_case(static_by_cmake "shared;static" consume.sh by_find_package static gcc g++)
  add_case(static_by_pkg_config "shared;static" consume.sh by_pkg_config_static)
  add_case(shared_by_clang shared consume.sh by_find_package shared ${PTRKIND_CLANG} ${clangxx})
endif()
