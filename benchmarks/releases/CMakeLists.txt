# The inline queries of this tree beside those of each release, in one process. Each is a module
# with its own headers and its own static library. It needs a clone that has those commits.
include(ExternalProject)

add_executable(releases main.cpp $<TARGET_OBJECTS:race>)
ptrkind_configure_benchmark(releases)
add_custom_target(run-releases USES_TERMINAL COMMAND releases
  $<TARGET_FILE:contestant-1.0> $<TARGET_FILE:contestant-1.1> $<TARGET_FILE:contestant-now>)

function(add_contestant name)
  set(prefix ${CMAKE_CURRENT_BINARY_DIR}/${name})
  ExternalProject_Add(ptrkind-${name} ${ARGN} PREFIX ${prefix} EXCLUDE_FROM_ALL ON
    BUILD_BYPRODUCTS ${prefix}/lib/libptrkind.a
    CMAKE_ARGS -DCMAKE_INSTALL_PREFIX=${prefix} -DCMAKE_INSTALL_LIBDIR=lib -DBUILD_SHARED_LIBS=OFF
               -DPTRKIND_BUILD_TOOLS=OFF -DCMAKE_INSTALL_MESSAGE=NEVER)
  add_library(contestant-${name} MODULE EXCLUDE_FROM_ALL contestant.cpp)
  ptrkind_configure_target(contestant-${name})
  add_dependencies(contestant-${name} ptrkind-${name})
  ExternalProject_Get_Property(ptrkind-${name} SOURCE_DIR)
  target_include_directories(contestant-${name} PRIVATE ${SOURCE_DIR}/include)
  target_link_libraries(contestant-${name} PRIVATE ${prefix}/lib/libptrkind.a)
  target_link_options(contestant-${name} PRIVATE LINKER:--exclude-libs,ALL)
endfunction()

add_contestant(1.0 GIT_REPOSITORY ${PROJECT_SOURCE_DIR} GIT_TAG ebefbab UPDATE_DISCONNECTED ON)
add_contestant(1.1 GIT_REPOSITORY ${PROJECT_SOURCE_DIR} GIT_TAG bb677b3 UPDATE_DISCONNECTED ON)
add_contestant(now SOURCE_DIR ${PROJECT_SOURCE_DIR} BUILD_ALWAYS ON)
