# Tests of the public interface that run inside a job. Each PE checks its own results and its routes.

set(one_node direct-1 direct-2 direct-3 direct-8)
set(networks am-2on2 rma-2on2 auto-4on2 mixed-3on2)
set(uneven am-7on3 am-5on5 rma-3on2 am-5on2rr)

add_executable(api_tests algorithms.cpp collectives.cpp contexts.cpp indexed.cpp local.cpp long_collectives.cpp memory.cpp
    min_max.cpp ordering.cpp packets.cpp patches.cpp requests.cpp routes.cpp teams.cpp threads.cpp uneven_collectives.cpp waiting.cpp windows.cpp)
target_link_libraries(api_tests PRIVATE test_pe_main shmem_local library_global ${CMAKE_DL_LIBS})

add_job_tests(api.memory LAYOUTS ${one_node} ${networks} COMMAND api_tests [memory])
add_job_tests(api.ordering LAYOUTS ${one_node} ${networks} rma-4on2 COMMAND api_tests [ordering])
add_job_tests(api.waiting LAYOUTS ${one_node} ${networks} rma-4on2 COMMAND api_tests [waiting])
add_job_tests(api.contexts LAYOUTS ${one_node} ${networks} COMMAND api_tests [contexts])
add_job_tests(api.batching LAYOUTS am-2on2 auto-4on2 NEVER_LATE COMMAND api_tests [batching])
add_job_tests(api.teams LAYOUTS ${one_node} ${networks} ${uneven} COMMAND api_tests [teams])
add_job_tests(api.team-limits LAYOUTS direct-1 direct-3 am-2on2 COMMAND api_tests [team-limits])
# Beyond 32 PEs, those of a node meet through a leader.
add_job_tests(api.collectives LAYOUTS direct-34 ${one_node} ${networks} ${uneven} COMMAND api_tests [collectives])
add_job_tests(api.long-collectives LAYOUTS direct-3 rma-2on2 am-5on2rr am-7on3 COMMAND api_tests [long])
# Each algorithm is forced, on layouts where it can run.
function(add_algorithm_tests algorithm)
    add_job_tests(api.algorithm-${algorithm} LAYOUTS ${ARGN} ENVIRONMENT SHMEM_COLLECTIVE_ALGORITHM=${algorithm}
        COMMAND api_tests [algorithms])
endfunction()
add_algorithm_tests(auto direct-3 am-5on2rr)
add_algorithm_tests(flat direct-1 direct-4)
add_algorithm_tests(direct direct-1 direct-4)
foreach(algorithm leaders pipeline circulant allreduce allgather)
    add_algorithm_tests(${algorithm} direct-3 am-5on3)
endforeach()
add_algorithm_tests(pairwise direct-3 am-5on2rr)
add_algorithm_tests(scatter rma-2on2 am-5on3 am-5on2rr)
add_algorithm_tests(bruck rma-2on2 am-5on3 am-5on2rr)
add_job_tests(api.forced-traffic LAYOUTS am-4on2 ENVIRONMENT SHMEM_COLLECTIVE_ALGORITHM=pairwise COMMAND api_tests [forced-pairwise])
add_job_tests(api.collective-traffic LAYOUTS am-4on2 am-6on2rr COMMAND api_tests [traffic])
add_job_tests(api.uneven LAYOUTS direct-1 direct-3 direct-34 rma-2on2 ${uneven} COMMAND api_tests [uneven])
add_job_tests(api.min-max LAYOUTS direct-3 am-4on2 rma-3on2 mixed-3on2 am-5on2rr COMMAND api_tests [min-max])
add_job_tests(api.requests LAYOUTS ${one_node} ${networks} am-7on3 am-5on2rr COMMAND api_tests [requests],[asleep])
add_job_tests(api.indexed LAYOUTS direct-1 direct-3 ${networks} COMMAND api_tests [indexed])
add_job_tests(api.patches LAYOUTS direct-1 direct-3 ${networks} COMMAND api_tests [patches])
add_job_tests(api.threads LAYOUTS ${one_node} ${networks} LABELS threads COMMAND api_tests [threads])

add_job_tests(api.routes LAYOUTS direct-2 ${networks} rma-4on2rr NEVER_LATE COMMAND api_tests [routes])
add_job_tests(api.on-ucx LAYOUTS auto-3on2 ENVIRONMENT SHMEM_NETWORK=ucx
    COMMAND api_tests [memory],[ordering],[waiting],[contexts],[collectives],[long],[windows],[threads],[requests],[indexed])
add_job_tests(api.routes-on-ucx LAYOUTS auto-4on2 ENVIRONMENT SHMEM_NETWORK=ucx NEVER_LATE COMMAND api_tests [routes])
if(ISOSHMEM_LIBFABRIC_FOUND)
    set(on_ofi LABELS ofi ENVIRONMENT SHMEM_NETWORK=ofi FI_PROVIDER=ofi_rxm,tcp)
    add_job_tests(api.on-ofi LAYOUTS auto-3on2 rma-2on2 ${on_ofi}
        COMMAND api_tests [memory],[ordering],[waiting],[contexts],[collectives],[long],[windows],[threads],[requests],[indexed],[local],[patches])
    add_job_tests(api.routes-on-ofi LAYOUTS auto-4on2 mixed-3on2 ${on_ofi} NEVER_LATE COMMAND api_tests [routes],[ordering])
endif()
add_job_tests(api.hot-path LAYOUTS direct-2 am-2on2 auto-4on2 NEVER_LATE COMMAND api_tests [hot-path])
add_job_tests(api.default-thread-level LAYOUTS direct-3 ${networks} ENVIRONMENT TEST_DEFAULT_THREAD_LEVEL=1
    COMMAND api_tests [memory],[ordering],[waiting],[contexts],[teams],[collectives],[windows],[local],[routes],[requests],[asleep])

add_job_tests(api.windows LAYOUTS direct-34 ${one_node} ${networks} ${uneven} COMMAND api_tests [windows])
add_job_tests(api.window-limits LAYOUTS direct-2 rma-2on2 COMMAND api_tests [window-limits])
add_job_tests(api.local LAYOUTS ${one_node} ${networks} COMMAND api_tests [local])
add_job_tests(api.packets LAYOUTS direct-3 ${networks} COMMAND api_tests [packets]
    ENVIRONMENT SHMEM_INLINE_LIMIT=100 SHMEM_PACKET_LIMIT=3000 SHMEM_PACKET_SIZE=4K SHMEM_PACKET_COUNT=8)

add_executable(api_routines routines/main.cpp routines/inlined.c routines/generic.c routines/overloaded.cpp)
target_link_libraries(api_routines PRIVATE test_pe)
set_source_files_properties(routines/main.cpp routines/generic.c routines/overloaded.cpp
    PROPERTIES COMPILE_OPTIONS -O0)
set_source_files_properties(routines/inlined.c PROPERTIES COMPILE_OPTIONS -O2)
add_job_tests(api.routines LAYOUTS ${one_node} ${networks} COMMAND api_routines exported inlined)
# These spellings only choose a routine, which no route can affect.
add_job_tests(api.spellings LAYOUTS direct-3 COMMAND api_routines twin generic overloaded)

# Where the kernel does not copy for them, windows within a node go through the mailboxes.
set(by_mailbox LAYOUTS direct-3 auto-4on2 rma-3on2 ENVIRONMENT SHMEM_CROSS_MEMORY=off)
add_job_tests(api.by-mailbox ${by_mailbox} COMMAND api_tests [windows],[ordering],[waiting],[collectives],[routes],[requests],[indexed],[patches])
add_job_tests(api.routines-by-mailbox ${by_mailbox} COMMAND api_routines exported)
