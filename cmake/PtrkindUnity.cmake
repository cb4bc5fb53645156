# For code in full C++, where the standard headers take most of a file's time. Editors that read
# the compile commands need each file apart; CI's clang-tidy sets PTRKIND_UNITY_BUILD.
function(ptrkind_compile_as_one target)
  if(PTRKIND_UNITY_BUILD OR NOT CMAKE_EXPORT_COMPILE_COMMANDS)
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  endif()
endfunction()
