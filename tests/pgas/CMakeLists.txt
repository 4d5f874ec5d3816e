# The C++ interface.

set(every_route direct-1 direct-2 direct-5 direct-8 am-2on2 am-7on3 rma-3on2 mixed-4on2)

add_executable(pgas_tests aggregator.cpp containers.cpp extensions.cpp foundations.cpp hash_tables.cpp)
target_link_libraries(pgas_tests PRIVATE test_pe_main isoshmem_pgas)
set(tags [foundations],[extensions],[aggregator],[array],[queue],[bloom],[map],[batch])
add_job_tests(pgas.all LAYOUTS ${every_route} LABELS pgas COMMAND pgas_tests ${tags})
# Late delivery exposes a missing fence or quiet that the routes here would forgive.
add_job_tests(pgas.diagnosed LAYOUTS direct-3 LABELS pgas ENVIRONMENT SHMEM_CHECK=1 SHMEM_LATE_DELIVERY=1
    COMMAND pgas_tests ${tags})
add_job_tests(pgas.bloom-rate LAYOUTS direct-2 LABELS pgas COMMAND pgas_tests [bloom-rate])
add_job_tests(pgas.relays LAYOUTS am-37on5 LABELS pgas COMMAND pgas_tests [relays])

add_executable(pgas_owner_tests array2d.cpp files.cpp limits.cpp references.cpp rpc.cpp values.cpp)
target_link_libraries(pgas_owner_tests PRIVATE test_pe_main isoshmem_pgas cereal::cereal)
target_compile_definitions(pgas_owner_tests PRIVATE VERSION1_FILES="${CMAKE_CURRENT_SOURCE_DIR}/version1")
target_compile_options(pgas_owner_tests PRIVATE -Wno-psabi) # a future holds an over-aligned value
add_job_tests(pgas.owner LAYOUTS ${every_route} LABELS pgas COMMAND pgas_owner_tests)
add_job_tests(pgas.owner-diagnosed LAYOUTS direct-3 LABELS pgas ENVIRONMENT SHMEM_CHECK=1 SHMEM_LATE_DELIVERY=1
    COMMAND pgas_owner_tests ~[long])

add_executable(pgas_job_tests patches.cpp sequences.cpp text_files.cpp)
target_link_libraries(pgas_job_tests PRIVATE test_pe_main isoshmem_pgas cereal::cereal)
# Debian's NumPy is for its own Python, which may not be the first in PATH.
find_program(ISOSHMEM_NUMPY_PYTHON python3 HINTS /usr/bin DOC "A Python that has NumPy, for the tests")
target_compile_definitions(pgas_job_tests PRIVATE NUMPY_PYTHON="${ISOSHMEM_NUMPY_PYTHON}")
add_job_tests(pgas.jobs LAYOUTS direct-1 direct-5 am-2on2 am-7on3 rma-3on2 mixed-4on2 LABELS pgas COMMAND pgas_job_tests)
add_job_tests(pgas.jobs-diagnosed LAYOUTS direct-3 LABELS pgas ENVIRONMENT SHMEM_CHECK=1 SHMEM_LATE_DELIVERY=1
    COMMAND pgas_job_tests ~[long]~[numpy])
add_job_tests(pgas.numpy LAYOUTS direct-1 am-5on2 rma-2on2 LABELS pgas COMMAND pgas_job_tests [numpy])

add_executable(pgas_failures failures.cpp)
target_link_libraries(pgas_failures PRIVATE test_pe isoshmem_pgas)
target_compile_options(pgas_failures PRIVATE -O0 -g1)
set(layouts direct-3 am-2on2 rma-2on2 mixed-2on2)
foreach(name outlive_finalize caught_on_all caught_on_a_team sort_without_room different_functions)
    add_job_tests(pgas.${name} LAYOUTS ${layouts} LABELS pgas COMMAND pgas_failures ${name})
endforeach()
# The library prints a hint when memory runs out.
add_job_tests(pgas.exhaustion LAYOUTS ${layouts} LABELS pgas MAY_PRINT ENVIRONMENT SHMEM_LOCAL_SIZE=16M
    COMMAND pgas_failures exhaustion)
add_job_tests(pgas.visits_without_room LAYOUTS ${layouts} LABELS pgas MAY_PRINT ENVIRONMENT SHMEM_LOCAL_SIZE=16M
    COMMAND pgas_failures visits_without_room)
foreach(name table_cannot_grow completely_full gives_up_without_room)
    add_job_tests(pgas.${name} LAYOUTS ${layouts} LABELS pgas MAY_PRINT ENVIRONMENT SHMEM_LOCAL_SIZE=4M
        COMMAND pgas_failures ${name})
endforeach()

add_executable(pgas_outside arithmetic.cpp whole_jobs.cpp)
target_include_directories(pgas_outside PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(pgas_outside PRIVATE test_jobs shmem_pgas)
target_compile_definitions(pgas_outside PRIVATE
    EXAMPLES="${PROJECT_BINARY_DIR}/examples"
    FAILURES_PROGRAM="$<TARGET_FILE:pgas_failures>")
add_dependencies(pgas_outside pgas_failures)
set(tags arithmetic exceptions)
if(ISOSHMEM_EXAMPLES)
    list(APPEND tags examples)
endif()
foreach(tag IN LISTS tags)
    add_test(NAME pgas.${tag} COMMAND pgas_outside [${tag}])
    set_tests_properties(pgas.${tag} PROPERTIES LABELS pgas TIMEOUT 600)
endforeach()

set_property(TEST pgas.arithmetic APPEND PROPERTY LABELS pure)

add_test(NAME pgas.misuse COMMAND ${CMAKE_COMMAND} -DCOMPILER=${CMAKE_CXX_COMPILER}
    -DINCLUDE=${PROJECT_SOURCE_DIR}/include -DSOURCE=${CMAKE_CURRENT_SOURCE_DIR}/misuse.cxx
    -P ${CMAKE_CURRENT_SOURCE_DIR}/misuse.cmake)
set_tests_properties(pgas.misuse PROPERTIES LABELS pgas TIMEOUT 120)

add_test(NAME pgas.standard COMMAND ${CMAKE_COMMAND} -DCOMPILER=${CMAKE_CXX_COMPILER}
    -DINCLUDE=${PROJECT_SOURCE_DIR}/include -P ${CMAKE_CURRENT_SOURCE_DIR}/standard.cmake)
set_tests_properties(pgas.standard PROPERTIES LABELS pgas TIMEOUT 120)
