# What oshrun decides, apart from what it does: this part needs neither PMIx nor hwloc.
add_library(oshrun_policy STATIC
    binding.cpp command.cpp environment.cpp foreign.cpp hand_over.cpp hosts.cpp job_size.cpp lines.cpp
    options.cpp path_search.cpp placement.cpp roll_call.cpp verdict.cpp)
target_include_directories(oshrun_policy PUBLIC ${PROJECT_SOURCE_DIR}/tools)
target_link_libraries(oshrun_policy PUBLIC isoshmem_base PRIVATE CLI11::CLI11)

add_executable(oshrun
    guard.cpp job.cpp main.cpp output.cpp pmix_server.cpp process_tree.cpp processes.cpp topology.cpp)
target_link_libraries(oshrun PRIVATE oshrun_policy PkgConfig::PMIX PkgConfig::HWLOC Threads::Threads)
isoshmem_add_tool(oshrun ALIASES shmemrun)
