add_executable(copy_benchmark copy_benchmark.cpp)
ptrkind_configure_target(copy_benchmark)
target_link_libraries(copy_benchmark PRIVATE
  ptrkind::transfer ptrkind::testing benchmark::benchmark_main)

add_executable(gpu_copy_benchmark gpu_copy_benchmark.cpp)
ptrkind_configure_target(gpu_copy_benchmark)
target_link_libraries(gpu_copy_benchmark PRIVATE ptrkind::transfer ptrkind::testing)

include(PtrkindMpich)
if(PTRKIND_MPICH_FOUND)
  add_executable(ping_pong ping_pong.cpp)
  ptrkind_configure_target(ping_pong)
  target_link_libraries(ping_pong PRIVATE ptrkind::ptrkind ptrkind::testing PkgConfig::ptrkind_mpich)
  add_custom_target(run_ping_pong USES_TERMINAL
    COMMAND ${PTRKIND_MPIEXEC} -bind-to core $<TARGET_FILE:ping_pong> host
    COMMAND ${PTRKIND_MPIEXEC} -bind-to core $<TARGET_FILE:ping_pong> cuda)
else()
  message(STATUS "Skipping the ping-pong benchmark: it needs MPICH")
endif()
