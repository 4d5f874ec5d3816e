# libFuzzer targets, which scripts/fuzz builds with Clang and runs. Here they are only compiled, so that they
# keep up with the code and are in the compile database.
add_library(fuzz_targets OBJECT am.cpp am_model.cpp hosts.cpp settings.cpp sockets.cpp)
target_include_directories(fuzz_targets PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(fuzz_targets PRIVATE oshrun_policy PkgConfig::SODIUM)
target_compile_options(fuzz_targets PRIVATE -O0)
set_source_files_properties(am.cpp hosts.cpp settings.cpp sockets.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON) # each is a program
