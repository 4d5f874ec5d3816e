add_executable(launcher_pmix_client pmix_client.cpp)
target_link_libraries(launcher_pmix_client PRIVATE PkgConfig::PMIX Threads::Threads)

add_executable(launcher_tests policy_test.cpp job_test.cpp wrapper_test.cpp)
target_link_libraries(launcher_tests PRIVATE oshrun_policy test_command test_plain_main)
target_compile_definitions(launcher_tests PRIVATE
    BUILD_DIR="${PROJECT_BINARY_DIR}"
    FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}"
    PMIX_CLIENT="$<TARGET_FILE:launcher_pmix_client>")
add_dependencies(launcher_tests launcher_pmix_client oshrun)

foreach(tag policy start output failure signals scale hand-over terminal user mpi wrappers)
    add_test(NAME launcher.${tag} COMMAND launcher_tests [${tag}])
    set_tests_properties(launcher.${tag} PROPERTIES LABELS launcher TIMEOUT 240 SKIP_REGULAR_EXPRESSION "Skipped: ")
endforeach()
set_property(TEST launcher.policy APPEND PROPERTY LABELS pure)
