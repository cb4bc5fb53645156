file(GLOB core_sources CONFIGURE_DEPENDS core/*/*.cpp)
ptrkind_add_library(ptrkind ptrkind
  ${core_sources} ${PROJECT_SOURCE_DIR}/backends/host/host.cpp ${PTRKIND_VENDOR_SOURCES})
target_compile_definitions(ptrkind PRIVATE
  ${PTRKIND_VENDOR_DEFINITIONS} PTRKIND_READ_LOADER_DATA=$<BOOL:${PTRKIND_READ_LOADER_DATA}>)

add_subdirectory(transfer)

if(PTRKIND_BUILD_TOOLS)
  add_subdirectory(testing)
  add_subdirectory(cli)
  add_subdirectory(testing/emulator)
endif()
