ptrkind_add_test(emulator_test LIBRARIES ptrkind::testing LABEL core
  SOURCES cuda_test.cpp emulator_test.cpp level_zero_test.cpp stream_test.cpp)

set(list_entry_points ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DEMULATORS=${PTRKIND_EMULATOR_DIR}
  -DPAGE=${PROJECT_SOURCE_DIR}/src/testing/emulator/entry-points.md)
set(script ${CMAKE_CURRENT_SOURCE_DIR}/entry_points.cmake)
add_custom_target(update-entry-points COMMAND ${list_entry_points} -DUPDATE=ON -P ${script})
add_dependencies(update-entry-points ptrkind-emulators)

# Those that are missing make other tests skip.
foreach(library ${PTRKIND_REAL_CUDA}/../lib64/libcudart.so.13 ${PTRKIND_REAL_CUDA_DRIVER}
        ${PTRKIND_REAL_HIP5_RUNTIME} ${PTRKIND_REAL_HIP6_RUNTIME} ${PTRKIND_REAL_ZE_LOADER}
        ${PTRKIND_DEPS_DIR}/rocm-6.3/lib/libhsa-runtime64.so.1)
  if(EXISTS ${library} AND NOT CMAKE_CROSSCOMPILING)
    list(APPEND originals ${library})
  endif()
endforeach()
add_test(NAME emulator_entry_points
  COMMAND ${list_entry_points} "-DORIGINALS=${originals}" -P ${script})

add_subdirectory(h100)
add_subdirectory(programs)
