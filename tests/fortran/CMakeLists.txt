if(NOT ISOSHMEM_FORTRAN)
    add_test(NAME fortran COMMAND ${CMAKE_COMMAND} -E echo "Skipped: there is no Fortran compiler.")
    set_tests_properties(fortran PROPERTIES SKIP_REGULAR_EXPRESSION "Skipped: ")
    return()
endif()

isoshmem_add_fortran_program(fortran_routines routines.f90)
add_job_tests(fortran.routines LAYOUTS direct-3 am-3on2 rma-2on2 mixed-3on2 LABELS fortran COMMAND fortran_routines)
# Unshared static data takes the cma route.
add_job_tests(fortran.routines.cma LAYOUTS direct-3 LABELS fortran ENVIRONMENT SHMEM_SHARE_STATIC_DATA=off
    COMMAND fortran_routines)
if(ISOSHMEM_EXAMPLES)
    add_job_tests(example.pi LAYOUTS direct-3 am-2on2 LABELS fortran MAY_PRINT COMMAND pi)
endif()

add_test(NAME fortran.kinds COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/kinds.sh ${PROJECT_BINARY_DIR})
set_tests_properties(fortran.kinds PROPERTIES LABELS fortran TIMEOUT 240 SKIP_RETURN_CODE 77)
