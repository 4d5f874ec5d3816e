# The race detector, and the diagnostics of programs on the C++ layer.

# Builds a program as a user would, with the wrapper and --races.
function(add_instrumented name wrapper)
    cmake_parse_arguments(PARSE_ARGV 2 program "" "" "SOURCES;OPTIONS")
    list(TRANSFORM program_SOURCES PREPEND ${PROJECT_SOURCE_DIR}/)
    set(objects)
    foreach(source IN LISTS program_SOURCES)
        cmake_path(GET source STEM stem)
        set(object ${name}-${stem}.o)
        add_custom_command(OUTPUT ${object}
            COMMAND ${ISOSHMEM_BIN_DIR}/${wrapper} --races ${program_OPTIONS} -MD -MF ${object}.d -c ${source} -o ${object}
            DEPENDS ${source} ${ISOSHMEM_BIN_DIR}/isoshmem-cc
            DEPFILE ${object}.d)
        list(APPEND objects ${object})
    endforeach()
    add_custom_command(OUTPUT ${name}
        COMMAND ${ISOSHMEM_BIN_DIR}/${wrapper} --races ${objects} -o ${name}
        DEPENDS ${objects} shmem shmem_pgas shmem_local shmem_old_names shmem_races)
    add_custom_target(build_${name} DEPENDS ${name})
    add_dependencies(race_tests build_${name})
endfunction()

set(corpus corpus_main.c corpus_accesses.c corpus_calls.c corpus_collectives.c corpus_idioms.c)
add_executable(corpus_plain ${corpus})
target_compile_options(corpus_plain PRIVATE -O0 -g)
target_link_libraries(corpus_plain PRIVATE shmem)

# Not optimised, so that the user's frame is many calls away. The instrumented one has them inlined.
add_executable(containers_plain containers.cpp)
target_compile_options(containers_plain PRIVATE -O0 -g)
target_link_libraries(containers_plain PRIVATE isoshmem_pgas)

add_executable(race_tests container_runs.cpp corpus_runs.cpp order_test.cpp)
target_link_libraries(race_tests PRIVATE test_jobs isoshmem_core nlohmann_json::nlohmann_json)
target_compile_definitions(race_tests PRIVATE
    SOURCE_DIRECTORY="${CMAKE_CURRENT_SOURCE_DIR}"
    PROGRAM_DIRECTORY="${CMAKE_CURRENT_BINARY_DIR}"
    OSHCC="${ISOSHMEM_BIN_DIR}/oshcc")
add_dependencies(race_tests corpus_plain containers_plain)

set(tags order plain lines polling)
set(instrumented_tags instrumented wrapper)
if(NOT ISOSHMEM_SANITIZE)
    list(TRANSFORM corpus PREPEND tests/races/)
    add_instrumented(corpus_instrumented oshcc SOURCES ${corpus} OPTIONS -O2)
    add_instrumented(containers_instrumented oshc++ SOURCES tests/races/containers.cpp OPTIONS -std=c++20 -O1)
    add_instrumented(limits_instrumented oshcc SOURCES tests/races/limits.c OPTIONS -O2)
    add_instrumented(stencil_instrumented oshcc SOURCES examples/heat_stencil.c OPTIONS -O2)
endif()
foreach(tag IN LISTS tags instrumented_tags)
    add_test(NAME races.${tag} COMMAND race_tests [${tag}])
    set_tests_properties(races.${tag} PROPERTIES LABELS diagnostics TIMEOUT 300)
    if(ISOSHMEM_SANITIZE AND tag IN_LIST instrumented_tags)
        set_tests_properties(races.${tag} PROPERTIES DISABLED ON) # oshcc --races does not go with a sanitizer
    endif()
endforeach()

set_tests_properties(races.wrapper PROPERTIES SKIP_REGULAR_EXPRESSION "Skipped: .*All tests passed")

# Correct programs raise no alarm.
set(no_alarm LAYOUTS direct-3 auto-4on2 LABELS diagnostics ENVIRONMENT SHMEM_RACES=1)
add_job_tests(races.model ${no_alarm} MAY_PRINT COMMAND random_program 1 2)
if(ISOSHMEM_EXAMPLES)
    add_job_tests(races.heat_stencil ${no_alarm} MAY_PRINT COMMAND heat_stencil 61 40)
    add_job_tests(races.bucket_sort ${no_alarm} MAY_PRINT COMMAND bucket_sort 20000)
    add_job_tests(races.gups ${no_alarm} MAY_PRINT COMMAND gups 12 100000)
endif()
