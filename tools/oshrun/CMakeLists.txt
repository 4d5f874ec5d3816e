# What oshrun decides, apart from what it does: this part needs neither PMIx nor hwloc.
add_library(oshrun_policy STATIC
    command.cpp environment.cpp path_search.cpp
    cli/foreign.cpp cli/job_size.cpp cli/options.cpp
    cluster/allocation.cpp cluster/hand_over.cpp cluster/launcher_options.cpp cluster/hosts.cpp
    cluster/host_aliases.cpp cluster/placement.cpp
    local/binding.cpp local/job_outcome.cpp local/lines.cpp local/status_query.cpp)
target_include_directories(oshrun_policy PUBLIC ${PROJECT_SOURCE_DIR}/tools)
target_link_libraries(oshrun_policy PUBLIC isoshmem_base PRIVATE CLI11::CLI11)

add_executable(oshrun main.cpp
    local/guard.cpp local/job.cpp local/output.cpp local/pmix_server.cpp local/process_tree.cpp local/processes.cpp
    local/topology.cpp)
target_link_libraries(oshrun PRIVATE oshrun_policy PkgConfig::PMIX PkgConfig::HWLOC Threads::Threads)
isoshmem_add_tool(oshrun ALIASES shmemrun)
isoshmem_add_script(cluster/isoshmem-ssh)
