ptrkind_add_test(exports_test LABEL core SOURCES exports_test.cpp)
target_compile_definitions(exports_test PRIVATE PROJECT_VERSION="${PROJECT_VERSION}")

# The examples load the shared library into programs that are not instrumented.
if(CMAKE_CROSSCOMPILING OR NOT PTRKIND_TEST_EXTERNAL OR NOT BUILD_SHARED_LIBS)
  return()
endif()

set(examples ${PROJECT_SOURCE_DIR}/examples)
set(environment LD_LIBRARY_PATH=${PTRKIND_LIBRARY_DIR}:${PTRKIND_EMULATOR_DIR}
                PYTHONPATH=${examples}/python PYTHONDONTWRITEBYTECODE=1)

function(add_language_tests language example test)
  add_test(NAME ${language}_example COMMAND ${example})
  add_test(NAME ${language}_on_emulated_cuda COMMAND ${test})
  set_tests_properties(${language}_example ${language}_on_emulated_cuda PROPERTIES
    LABELS external ENVIRONMENT "${environment}")
  set_tests_properties(${language}_example PROPERTIES
    PASS_REGULAR_EXPRESSION "^ptrkind ${PROJECT_VERSION}: host memory\n$")
endfunction()

find_program(PTRKIND_PYTHON python3 HINTS ${PTRKIND_DEPS_DIR}/python/bin)
execute_process(COMMAND ${PTRKIND_PYTHON} -c "import numpy" RESULT_VARIABLE lacks_numpy ERROR_QUIET)
if(lacks_numpy)
  ptrkind_skip_test(python_example "Python with NumPy")
else()
  add_language_tests(python "${PTRKIND_PYTHON};${examples}/python/classify.py"
                     "${PTRKIND_PYTHON};${CMAKE_CURRENT_SOURCE_DIR}/python_test.py")
endif()

include(CheckLanguage)
check_language(Fortran)
if(NOT CMAKE_Fortran_COMPILER)
  ptrkind_skip_test(fortran_example "a Fortran compiler")
  return()
endif()
enable_language(Fortran)
add_library(fortran_module OBJECT ${examples}/fortran/ptrkind.f90)
set(strict -std=f2018 -Wall -Wextra -pedantic $<$<BOOL:${PTRKIND_WERROR}>:-Werror>)
target_compile_options(fortran_module PUBLIC "$<$<COMPILE_LANG_AND_ID:Fortran,GNU>:${strict}>")
target_link_libraries(fortran_module PUBLIC ptrkind::ptrkind ${CMAKE_DL_LIBS})
add_executable(fortran_example ${examples}/fortran/classify.f90)
add_executable(fortran_test fortran_test.f90 ../packaging/consumer/device_memory.c)
target_link_libraries(fortran_example PRIVATE fortran_module)
target_link_libraries(fortran_test PRIVATE fortran_module)
add_dependencies(fortran_test ptrkind-emulators)
add_language_tests(fortran fortran_example fortran_test)
