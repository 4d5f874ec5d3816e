add_subdirectory(oshcc)
add_subdirectory(oshrun)
