add_executable(oshinfo main.cpp)
target_link_libraries(oshinfo PRIVATE isoshmem_core CLI11::CLI11 PkgConfig::PMIX PkgConfig::HWLOC)
# It runs once and briefly, and optimising CLI11 takes long.
target_compile_options(oshinfo PRIVATE -O0)
set_target_properties(oshinfo PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${ISOSHMEM_BIN_DIR})
install(TARGETS oshinfo RUNTIME DESTINATION bin)
