# Always static: it is C++ that lives in a test program, and makes no promise about its ABI.
add_library(ptrkind-testing STATIC
  buffer.cpp cuda.cpp cuda_disowned.cpp cuda_like.cpp driver.cpp emulation.cpp exporter.cpp
  hip.cpp hsa.cpp memory.cpp plain.cpp process.cpp ze.cpp)
add_library(ptrkind::testing ALIAS ptrkind-testing)
ptrkind_configure_target(ptrkind-testing)
ptrkind_compile_as_one(ptrkind-testing)
# These two use the vendors' names, which clash, unqualified.
set_source_files_properties(hsa.cpp ze.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
set_target_properties(ptrkind-testing PROPERTIES
  EXPORT_NAME testing ARCHIVE_OUTPUT_DIRECTORY ${PTRKIND_LIBRARY_DIR})
target_compile_features(ptrkind-testing PUBLIC cxx_std_17)
target_link_libraries(ptrkind-testing
  PUBLIC ptrkind ptrkind-emulator
  PRIVATE ${CMAKE_THREAD_LIBS_INIT} ${CMAKE_DL_LIBS})
add_dependencies(ptrkind-testing ptrkind-emulators)
