# The folders are listed from the bottom up. Each includes only from those before it.

add_library(isoshmem_base STATIC
    base/backoff.cpp
    base/bytes.cpp
    base/copy.cpp
    base/error.cpp
    base/settings.cpp)
target_include_directories(isoshmem_base PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(isoshmem_base PUBLIC ISOSHMEM_VERSION="${PROJECT_VERSION}")
target_link_libraries(isoshmem_base PUBLIC fmt::fmt Threads::Threads)

# A library of its own, so that unit tests can reach what libshmem.so hides.
add_library(isoshmem_core STATIC
    job/launcher.cpp
    job/layout.cpp
    job/machine.cpp
    job/topology.cpp
    heap/allocator.cpp
    heap/executable.cpp
    heap/heap_pages.cpp
    heap/mapping.cpp
    heap/memory_file.cpp
    heap/node_memory.cpp
    heap/segments.cpp
    heap/static_data.cpp
    transport/agent.cpp
    transport/am_protocol.cpp
    transport/am_sender.cpp
    transport/am_server.cpp
    transport/channel.cpp
    transport/fabric.cpp
    transport/link.cpp
    transport/messages.cpp
    transport/network.cpp
    transport/outbox.cpp
    transport/rma_sender.cpp
    transport/routes.cpp
    transport/ucx.cpp
    context/context.cpp
    context/waiting.cpp
    rma/transfer.cpp
    atomics/atomic.cpp
    sync/lock.cpp
    sync/signal.cpp
    collectives/active_sets.cpp
    collectives/alltoall.cpp
    collectives/board.cpp
    collectives/broadcast.cpp
    collectives/collect.cpp
    collectives/group.cpp
    collectives/leaders.cpp
    collectives/reduce.cpp
    collectives/scan.cpp
    collectives/schedule.cpp
    collectives/sync.cpp
    collectives/team.cpp)
target_include_directories(isoshmem_core SYSTEM PUBLIC ${UCX_INCLUDE_DIRS})
target_compile_definitions(isoshmem_core PRIVATE ISOSHMEM_UCX_LIBRARY_DIR="${UCX_LIBDIR}")
target_link_libraries(isoshmem_core PUBLIC isoshmem_base PRIVATE PkgConfig::PMIX PkgConfig::HWLOC ${CMAKE_DL_LIBS})
# Without contraction, reductions give the same bits whichever instructions a CPU has.
target_compile_options(isoshmem_core PUBLIC -fopenmp-simd -ffp-contract=off)

add_library(shmem SHARED
    runtime/departure.cpp
    runtime/inline_table.cpp
    runtime/interposition.cpp
    runtime/job.cpp
    runtime/life_cycle.cpp
    runtime/runtime.cpp
    runtime/summary.cpp
    runtime/symmetric_heap.cpp
    api/atomics.cpp
    api/collectives.cpp
    api/contexts.cpp
    api/memory.cpp
    api/rma.cpp
    api/setup.cpp
    api/signals.cpp
    api/sync.cpp
    api/teams.cpp)
target_include_directories(shmem PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_link_libraries(shmem PRIVATE isoshmem_core INTERFACE Threads::Threads)
# Exit and fork handlers point into the library, so dlclose must not unload it.
target_link_options(shmem PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-z,nodelete)
set_target_properties(shmem PROPERTIES
    VERSION ${PROJECT_VERSION}
    SOVERSION 1
    LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map
    LIBRARY_OUTPUT_DIRECTORY ${ISOSHMEM_LIB_DIR})

set_target_properties(isoshmem_base isoshmem_core shmem PROPERTIES
    POSITION_INDEPENDENT_CODE ON
    CXX_VISIBILITY_PRESET hidden
    VISIBILITY_INLINES_HIDDEN ON)

install(TARGETS shmem LIBRARY DESTINATION lib)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/ DESTINATION include)
