include(PtrkindTests)

# One folder for each topic.
add_subdirectory(cli)
add_subdirectory(fuzz)
add_subdirectory(pure)
add_subdirectory(cxx)
add_subdirectory(hints)
add_subdirectory(interop)
add_subdirectory(testing)
add_subdirectory(track)
add_subdirectory(transfer)
add_subdirectory(packaging)
