# Wrong programs and their diagnoses, and right ones that must raise no alarm.

# Optimised, so that calls go through the inline forms; a call at a function's end must still be a call.
add_executable(wrong wrong.c)
target_compile_options(wrong PRIVATE -O2 -g -fno-optimize-sibling-calls)
add_executable(wrong_plain wrong.c)
target_compile_options(wrong_plain PRIVATE -O0 -g0)
foreach(target wrong wrong_plain)
    target_link_libraries(${target} PRIVATE shmem)
endforeach()

add_executable(diagnoses diagnoses.cpp)
target_link_libraries(diagnoses PRIVATE test_jobs)
target_compile_definitions(diagnoses PRIVATE
    WRONG_SOURCE="${CMAKE_CURRENT_SOURCE_DIR}/wrong.c"
    WRONG_PROGRAM="$<TARGET_FILE:wrong>"
    WRONG_PLAIN_PROGRAM="$<TARGET_FILE:wrong_plain>")
add_dependencies(diagnoses wrong wrong_plain)

foreach(tag check crash deadlock late stuck)
    add_test(NAME diagnostics.${tag} COMMAND diagnoses [${tag}])
    set_tests_properties(diagnostics.${tag} PROPERTIES LABELS diagnostics TIMEOUT 300)
endforeach()

if(ISOSHMEM_SANITIZE)
    set_tests_properties(diagnostics.crash PROPERTIES DISABLED ON) # a sanitizer handles these signals itself
endif()

# A part of what `scripts/test --diagnosed` runs.
set(both LAYOUTS direct-3 auto-4on2 rma-2on2 LABELS diagnostics ENVIRONMENT SHMEM_CHECK=1 SHMEM_LATE_DELIVERY=1)
add_job_tests(diagnostics.model ${both} COMMAND random_program 1 4)
add_job_tests(diagnostics.api ${both} COMMAND api_tests [memory],[waiting],[contexts],[teams],[windows],[threads])
if(ISOSHMEM_EXAMPLES)
    add_job_tests(diagnostics.heat_stencil ${both} MAY_PRINT COMMAND heat_stencil 61 40)
    add_job_tests(diagnostics.bucket_sort ${both} MAY_PRINT COMMAND bucket_sort 20000)
endif()

include(profile.cmake)
