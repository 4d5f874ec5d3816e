# The profiler: programs whose profiles are known, and its bounds.

add_executable(profile_subject profile_subject.c)
target_compile_options(profile_subject PRIVATE -O2 -g -fno-optimize-sibling-calls)
target_link_libraries(profile_subject PRIVATE shmem test_leak_check)

find_program(ISOSHMEM_BROWSER NAMES chromium chromium-browser google-chrome DOC "For the test of the profiler's page")

add_executable(profile_tests profile_bounds.cpp profile_runs.cpp)
target_link_libraries(profile_tests PRIVATE test_jobs isoshmem_core nlohmann_json::nlohmann_json)
target_compile_definitions(profile_tests PRIVATE
    BROWSER="${ISOSHMEM_BROWSER}"
    SAMPLE_V1="${CMAKE_CURRENT_LIST_DIR}/profile_v1.json"
    SUBJECT_SOURCE="${CMAKE_CURRENT_LIST_DIR}/profile_subject.c"
    SUBJECT_PROGRAM="$<TARGET_FILE:profile_subject>")
add_dependencies(profile_tests profile_subject)

set(seconds 300)
if(ISOSHMEM_SANITIZE)
    set(seconds 600) # reading a long trace is slow there
endif()
foreach(tag profile profile_format profile_bounds browser)
    add_test(NAME diagnostics.${tag} COMMAND profile_tests [${tag}])
    set_tests_properties(diagnostics.${tag} PROPERTIES LABELS diagnostics TIMEOUT ${seconds})
endforeach()
set_tests_properties(diagnostics.profile PROPERTIES LABELS "diagnostics;threads")
set_tests_properties(diagnostics.profile_format PROPERTIES LABELS "diagnostics;compatibility")
if(NOT ISOSHMEM_BROWSER)
    set_tests_properties(diagnostics.browser PROPERTIES DISABLED ON)
endif()
