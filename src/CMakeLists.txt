set(backends ${PROJECT_SOURCE_DIR}/backends)

ptrkind_add_library(ptrkind ptrkind
  core/os/address_space.cpp core/os/environment.cpp core/os/exit.cpp core/os/libraries.cpp core/os/loader_state.cpp
  core/os/variables.cpp
  core/query/about.cpp core/query/audit.cpp core/query/devices.cpp core/query/fork.cpp core/query/hints.cpp core/query/pointers.cpp
  core/query/policies.cpp core/query/ranges.cpp core/query/roster.cpp core/query/shortcuts.cpp
  core/table/intervals.cpp core/track/releases.cpp core/track/track.cpp core/track/tracker.cpp core/table/tree.cpp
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
  add_subdirectory(testing/emulator)
endif()
