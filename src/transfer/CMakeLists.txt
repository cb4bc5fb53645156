set(backends ${PROJECT_SOURCE_DIR}/backends)

ptrkind_add_library(ptrkind-transfer transfer
  bounce.cpp buffer.cpp copy.cpp ordering.cpp path.cpp progress.cpp request.cpp runtimes.cpp
  trim.cpp view.cpp ${backends}/transfer_vendors.cpp)
target_link_libraries(ptrkind-transfer PUBLIC ptrkind)
target_sources(ptrkind-transfer PRIVATE ${PTRKIND_VENDOR_TRANSFER_SOURCES})

# A short host copy is some forty instructions. Intel's Skylake family would decode a jump among them
# anew each time if it crossed a 32-byte boundary.
set(short_copy_options -fno-plt -falign-functions=64)
if(CMAKE_CXX_COMPILER_ID MATCHES Clang)
  set(jump_option -mbranches-within-32B-boundaries)
else()
  set(jump_option -Wa,-mbranches-within-32B-boundaries)
endif()
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  include(CheckCXXCompilerFlag)
  check_cxx_compiler_flag(${jump_option} PTRKIND_CAN_ALIGN_JUMPS)
  list(APPEND short_copy_options $<$<BOOL:${PTRKIND_CAN_ALIGN_JUMPS}>:${jump_option}>)
endif()
set_source_files_properties(copy.cpp PROPERTIES COMPILE_OPTIONS "${short_copy_options}")
