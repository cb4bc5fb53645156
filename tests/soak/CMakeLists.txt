add_executable(soak soak.cpp)
ptrkind_configure_target(soak)
target_link_libraries(soak PRIVATE ptrkind::testing ptrkind::transfer watched_allocator)
target_compile_definitions(soak PRIVATE PLUGIN="$<TARGET_FILE:plain_plugin>")
add_dependencies(soak plain_plugin)

add_test(NAME Soak.HoldsForFiveSeconds COMMAND soak 5 1)
