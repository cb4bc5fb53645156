set(backends ${PROJECT_SOURCE_DIR}/backends)

ptrkind_add_library(ptrkind-transfer transfer
  bounce.cpp buffer.cpp copy.cpp view.cpp ${backends}/transfer_vendors.cpp)
target_link_libraries(ptrkind-transfer PUBLIC ptrkind)

foreach(vendor cuda hip ze)
  string(TOUPPER PTRKIND_WITH_${vendor} option)
  target_compile_definitions(ptrkind-transfer PRIVATE ${option}=$<BOOL:${${option}}>)
  if(${option})
    target_sources(ptrkind-transfer PRIVATE ${backends}/${vendor}/transfer.cpp)
  endif()
endforeach()
