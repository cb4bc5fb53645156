include(PtrkindTests)

# One folder for each topic.
add_subdirectory(fuzz)
add_subdirectory(pure)
