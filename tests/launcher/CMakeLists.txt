add_executable(launcher_pmix_client pmix_client.cpp)
target_link_libraries(launcher_pmix_client PRIVATE PkgConfig::PMIX Threads::Threads)

add_executable(launcher_rank_client rank_client.cpp)
target_link_libraries(launcher_rank_client PRIVATE isoshmem_core)

add_executable(launcher_tests policy_test.cpp job_test.cpp rank_test.cpp wrapper_test.cpp)
target_link_libraries(launcher_tests PRIVATE oshrun_policy isoshmem_core test_command test_plain_main)
target_compile_definitions(launcher_tests PRIVATE
    BUILD_DIR="${PROJECT_BINARY_DIR}"
    FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}"
    RANK_CLIENT="$<TARGET_FILE:launcher_rank_client>"
    PMIX_CLIENT="$<TARGET_FILE:launcher_pmix_client>")
add_dependencies(launcher_tests launcher_pmix_client launcher_rank_client oshrun)

foreach(tag policy start output failure signals scale hand-over terminal user mpi wrappers claim pmi)
    add_test(NAME launcher.${tag} COMMAND launcher_tests [${tag}])
    set_tests_properties(launcher.${tag} PROPERTIES LABELS launcher TIMEOUT 240 SKIP_REGULAR_EXPRESSION "Skipped: ")
endforeach()
set_property(TEST launcher.policy APPEND PROPERTY LABELS pure)
