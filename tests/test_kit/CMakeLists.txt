ptrkind_add_test(testing_test SOURCES buffer_test.cpp emulation_test.cpp gtest_support_test.cpp
                 LIBRARIES ptrkind::testing)

target_sources(testing_test PRIVATE vendor_abi_check.cpp)
set_source_files_properties(vendor_abi_check.cpp PROPERTIES
  COMPILE_DEFINITIONS __HIP_PLATFORM_AMD__ INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR}/src)
if(PTRKIND_CUDA_HEADER_DIR)
  target_include_directories(testing_test SYSTEM PRIVATE ${PTRKIND_CUDA_HEADER_DIR})
endif()
