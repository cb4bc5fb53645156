include(PtrkindTests)

# One folder for each topic.
