add_executable(oshinfo main.cpp)
target_link_libraries(oshinfo PRIVATE isoshmem_core CLI11::CLI11 PkgConfig::PMIX PkgConfig::HWLOC)
# It runs once and briefly, and optimising CLI11 takes long.
target_compile_options(oshinfo PRIVATE -O0)
isoshmem_add_tool(oshinfo)
