# The programs are compiled by the tests, with oshcc, as a user would.
foreach(neighbour mpi mpich communicators openmp python gdb valgrind asan tsan global_exit fortran_units ipv6_hosts)
    add_test(NAME neighbours.${neighbour} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run ${PROJECT_BINARY_DIR} ${neighbour})
    set_tests_properties(neighbours.${neighbour} PROPERTIES LABELS neighbours TIMEOUT 600 SKIP_RETURN_CODE 77)
endforeach()
set_property(TEST neighbours.tsan neighbours.valgrind APPEND PROPERTY LABELS slow)
