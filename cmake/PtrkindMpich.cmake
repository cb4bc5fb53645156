# MPICH, for the example and the ping-pong: it has no GPU support, and runs on the loopback device.
# Sets PTRKIND_MPICH_FOUND, the target PkgConfig::ptrkind_mpich, and PTRKIND_MPIEXEC for two ranks.

set(PTRKIND_MPICH_FOUND OFF)
find_package(PkgConfig QUIET)
find_program(PTRKIND_MPICH_LAUNCHER NAMES mpiexec.mpich mpiexec.hydra)
if(PKG_CONFIG_FOUND AND PTRKIND_MPICH_LAUNCHER AND NOT CMAKE_CROSSCOMPILING)
  pkg_check_modules(ptrkind_mpich QUIET IMPORTED_TARGET mpich)
endif()
if(TARGET PkgConfig::ptrkind_mpich)
  set(PTRKIND_MPICH_FOUND ON)
  # Its pkg-config file can carry the flags that it was itself built with, such as -flto.
  set_target_properties(PkgConfig::ptrkind_mpich PROPERTIES
    INTERFACE_COMPILE_OPTIONS "" INTERFACE_LINK_OPTIONS ""
    INTERFACE_COMPILE_DEFINITIONS MPICH_SKIP_MPICXX)
  set(PTRKIND_MPIEXEC ${CMAKE_COMMAND} -E env UCX_TLS=self,sm FI_PROVIDER=shm
      ${PTRKIND_MPICH_LAUNCHER} -launcher fork -hosts 127.0.0.1 -localhost 127.0.0.1 -iface lo -n 2)
endif()
