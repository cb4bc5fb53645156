file(GLOB core_sources CONFIGURE_DEPENDS core/*/*.cpp)
ptrkind_add_library(ptrkind ptrkind
  ${core_sources} ${PROJECT_SOURCE_DIR}/backends/host/host.cpp ${PTRKIND_VENDOR_SOURCES})
# The slow path crosses a dozen files, whose small functions can then be inlined.
if(NOT CMAKE_EXPORT_COMPILE_COMMANDS)
  set_target_properties(ptrkind PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
endif()
target_compile_definitions(ptrkind PRIVATE
  ${PTRKIND_VENDOR_DEFINITIONS} PTRKIND_READ_LOADER_DATA=$<BOOL:${PTRKIND_READ_LOADER_DATA}>)

add_subdirectory(single)
add_subdirectory(transfer)

if(PTRKIND_BUILD_TOOLS)
  add_subdirectory(testing)
  add_subdirectory(cli)
  add_subdirectory(testing/emulator)
endif()
