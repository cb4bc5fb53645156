set(backends ${PROJECT_SOURCE_DIR}/backends)

ptrkind_add_library(ptrkind ptrkind
  os/address_space.cpp os/environment.cpp os/libraries.cpp os/loader_state.cpp
  ${backends}/host/host.cpp)

add_subdirectory(transfer)

if(PTRKIND_BUILD_TOOLS)
  add_subdirectory(testing)
endif()

if(PTRKIND_BUILD_TOOLS)
  add_subdirectory(emulator)
endif()
