set(backends ${PROJECT_SOURCE_DIR}/backends)

ptrkind_add_library(ptrkind ptrkind
  os/address_space.cpp os/environment.cpp os/exit.cpp os/libraries.cpp os/loader_state.cpp
  os/variables.cpp
  query/audit.cpp query/devices.cpp query/fork.cpp query/hints.cpp query/pointers.cpp
  query/policies.cpp query/ranges.cpp query/roster.cpp query/shortcuts.cpp
  track/promises.cpp track/releases.cpp track/track.cpp track/tracker.cpp track/tree.cpp
  ${backends}/host/host.cpp)

set(CUDA_sources cuda/driver.cpp cuda/pointers.cpp)
set(HIP_sources hip/agents.cpp hip/driver.cpp hip/hip_calls.cpp hip/ordinals.cpp hip/pointers.cpp
  hip/virtual_memory.cpp)
set(ZE_sources ze/driver.cpp ze/loader_handles.cpp ze/pointers.cpp ze/topology.cpp)
foreach(vendor CUDA HIP ZE)
  target_compile_definitions(ptrkind PRIVATE
    PTRKIND_WITH_${vendor}=$<BOOL:${PTRKIND_WITH_${vendor}}>)
  if(PTRKIND_WITH_${vendor})
    list(TRANSFORM ${vendor}_sources PREPEND ${backends}/)
    target_sources(ptrkind PRIVATE ${${vendor}_sources})
  endif()
endforeach()

add_subdirectory(transfer)

if(PTRKIND_BUILD_TOOLS)
  add_subdirectory(testing)
  add_subdirectory(cli)
  add_subdirectory(emulator)
endif()
