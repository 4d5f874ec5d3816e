add_subdirectory(oshcc)
add_subdirectory(oshrun)
add_subdirectory(oshinfo)
